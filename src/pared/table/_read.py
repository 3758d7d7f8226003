"""From a file to a table, whole or in batches. A file's first bytes tell its format."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from pared._numeric import Bools
from pared.table._arff import arff_layout, arff_to_csv, is_arff
from pared.table._column import Column
from pared.table._delimited import delimited_layout
from pared.table._frames import read_parquet
from pared.table._limits import check_shape
from pared.table._options import ReadOptions
from pared.table._records import read_records
from pared.table._stacks import stacked_text
from pared.table._table import Table, TableError
from pared.table._text_file import open_text
from pared.table._values import locate
from pared.table._workbook import read_workbook

_GUESS_ALL = ReadOptions()


def read_table(path: str | os.PathLike[str], reading: ReadOptions = _GUESS_ALL) -> Table:
    """Read CSV or TSV (also gzipped), a workbook, Parquet or ARFF, without its empty rows.

    Raises
    ------
    TableError
        If the file is missing, empty, damaged, ragged or past a limit.
    """
    batches = [_without_empty_rows(each) for each in _batches(Path(path), reading, (), whole=True)]
    if not any(batches):
        raise _no_rows(path)
    cells = pl.concat([batch.cells for batch in batches], rechunk=False)
    return replace(batches[0], cells=cells, lines=np.concatenate([each.lines for each in batches]))


def stream_table(
    path: str | os.PathLike[str], reading: ReadOptions, columns: Sequence[Column]
) -> Iterator[Table]:
    """Yield the rows of a file that should hold these columns, in batches of bounded size.

    Only a workbook is read whole. A row of empty cells is skipped, unless the file has just these
    columns: it is then a row like any other, in which everything is missing.
    """
    n_rows = 0
    for batch in _batches(Path(path), reading, [each.name for each in columns], whole=False):
        if batch and not n_rows:
            locate(batch, columns)
        if len(batch.names) > len(columns):
            batch = _without_empty_rows(batch)
        if batch:
            n_rows += len(batch)
            yield batch
    if not n_rows:
        raise _no_rows(path)


def _batches(
    path: Path, reading: ReadOptions, expected: Collection[str], whole: bool
) -> Iterator[Table]:
    signature = _signature(path)
    if signature == b"PAR1":
        yield from read_parquet(path, reading, whole)
    elif signature in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
        yield read_workbook(path, reading, expected)
    else:
        with open_text(path, signature.startswith(b"\x1f\x8b"), reading.encoding) as file:
            arff = is_arff(file)
            layout = arff_layout(file) if arff else delimited_layout(file, reading, expected)
            check_shape(file.name, file.n_lines * whole, len(layout.names))
            yield from read_records(file, layout, reading, arff_to_csv if arff else bytes)


def _signature(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise TableError(f"{path} is a folder or a pipe. Give the path of a table's file.")
        with path.open("rb") as file:
            return file.read(4)
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}. Give the path of a table.") from error


def _without_empty_rows(table: Table) -> Table:
    if table.source.format == "Parquet" or not table:
        return table  # Nobody leaves a row of Parquet empty for the look of it.
    columns = table.cells.get_columns()
    # A few columns rule out nearly every row.
    probes = [columns[0], columns[len(columns) // 2], columns[-1]]
    rows = np.flatnonzero(_all_blank(probes))
    kept = np.ones(len(table), dtype=np.bool_)
    if len(rows):
        kept[rows] = ~_all_blank(table.cells[rows].get_columns())
    return table.only(kept)


def _all_blank(columns: Sequence[pl.Series]) -> Bools:
    blank = stacked_text(columns).str.strip_chars().fill_null("") == ""
    return np.asarray(blank.to_numpy().reshape(len(columns), -1).all(axis=0))


def _no_rows(path: object) -> TableError:
    return TableError(f"{path} has no rows of data. Give a table with a row for each example.")
