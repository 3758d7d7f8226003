"""From a file to a table, whole or in batches. A file's first bytes tell its format."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from pared._numeric import Bools, Ints
from pared.table._arff import arff_layout, arff_to_csv, is_arff
from pared.table._column import Column
from pared.table._delimited import delimited_layout
from pared.table._limits import check_shape
from pared.table._names import locate
from pared.table._options import ReadOptions
from pared.table._records import read_records
from pared.table._stacks import stacked_text
from pared.table._table import Table, TableError
from pared.table._text_file import open_text
from pared.table._workbook import read_workbook

_GUESS_ALL = ReadOptions()
_EMPTY_ROWS_KEPT = (
    "Empty rows were read as missing cells, so that the answers line up with the rows."
)
_GAP_CELLS = 2**21
_PARQUET = b"PAR1\x15"  # The fifth byte tells it from a column named PAR1.


def read_table(path: str | os.PathLike[str], reading: ReadOptions = _GUESS_ALL) -> Table:
    """Read CSV or TSV (also gzipped), a workbook, ARFF or Parquet (also a folder of parts).

    Empty rows are left out.

    Raises
    ------
    TableError
        If the file is missing, empty, damaged, ragged or past a limit.
    """
    batches = [each.only(~_empty_rows(each)) for each in _batches(Path(path), reading, (), True)]
    if not any(batches):
        raise _no_rows(path)
    cells = pl.concat([batch.cells for batch in batches], rechunk=False)
    return replace(batches[0], cells=cells, lines=np.concatenate([each.lines for each in batches]))


def stream_table(
    path: str | os.PathLike[str], reading: ReadOptions, columns: Sequence[Column]
) -> Iterator[Table]:
    """Yield the rows of a file that should hold these columns, in batches of bounded size.

    Only a workbook is read whole. A row of empty cells is a row like any other, so that answers
    line up with the sheet. Those that end the file are skipped, unless it has just these columns.
    """
    gap, n_rows = np.empty(0, dtype=np.int64), 0  # The lines of empty rows that may be the last.
    for batch in filter(None, _batches(Path(path), reading, columns, whole=False)):
        if not n_rows:
            locate(columns, batch.names, batch.source)
        empty = _empty_rows(batch) & (len(batch.names) > len(columns))
        if stop := np.flatnonzero(~empty).max(initial=-1) + 1:
            noted = replace(batch, source=batch.source.noting(_EMPTY_ROWS_KEPT))
            yield from _rows_of_nothing(noted, gap)
            yield (noted if empty[:stop].any() else batch).only(np.arange(len(batch)) < stop)
            gap, n_rows = gap[:0], n_rows + stop
        gap = np.concatenate([gap, batch.lines[stop:]])
    if not n_rows:
        raise _no_rows(path)


def _batches(
    path: Path, reading: ReadOptions, learned: Sequence[Column], whole: bool
) -> Iterator[Table]:
    signature, expected = _signature(path), [column.name for column in learned]
    if signature == _PARQUET:
        from pared.table._parquet import read_parquet  # Arrow is slow to load.

        yield from read_parquet(path, reading, learned, whole)
    elif signature.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        yield read_workbook(path, reading, expected)
    else:
        gzipped = signature.startswith(b"\x1f\x8b")
        code_page = learned[0].code_page if learned else None
        with open_text(path, gzipped, reading.encoding, code_page) as file:
            arff = is_arff(file)
            layout = arff_layout(file) if arff else delimited_layout(file, reading, expected)
            check_shape(file.name, file.n_lines * whole, len(layout.names))
            yield from read_records(file, layout, reading, arff_to_csv if arff else bytes)


def _signature(path: Path) -> bytes:
    try:
        if path.is_dir():
            return _PARQUET
        if path.exists() and not path.is_file():
            raise TableError(f"{path} is a pipe or a device. Give the path of a table's file.")
        with path.open("rb") as file:
            return file.read(5)
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}. Give the path of a table.") from error


def _empty_rows(table: Table) -> Bools:
    if table.source.format == "Parquet" or not table:
        return np.zeros(len(table), np.bool_)  # Nobody leaves a row of Parquet empty for its look.
    columns = table.cells.get_columns()
    # A few columns rule out nearly every row.
    empty = _all_blank([columns[0], columns[len(columns) // 2], columns[-1]])
    if len(rows := np.flatnonzero(empty)):
        empty[rows] = _all_blank(table.cells[rows].get_columns())
    return empty


def _rows_of_nothing(like: Table, lines: Ints) -> Iterator[Table]:
    step = _GAP_CELLS // len(like.names)
    for start in range(0, len(lines), step):
        part = lines[start : start + step]
        yield replace(like, cells=like.cells.clear(len(part)), lines=part)


def _all_blank(columns: Sequence[pl.Series]) -> Bools:
    blank = stacked_text(columns).str.strip_chars().fill_null("") == ""
    return np.asarray(blank.to_numpy().reshape(len(columns), -1).all(axis=0))


def _no_rows(path: object) -> TableError:
    return TableError(f"{path} has no rows of data. Give a table with a row for each example.")
