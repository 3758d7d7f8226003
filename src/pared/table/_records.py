"""Splitting blocks of text into cells, with a line number for every row and none ragged."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from pared._numeric import Ints
from pared.table._layout import Layout
from pared.table._options import ReadOptions
from pared.table._stacks import stacked_text
from pared.table._table import Table, TableError
from pared.table._text_file import TextFile, count_of
from pared.table._wording import counted

_BLOCK_CHARACTERS = 2**22
_BLOCK_CHARACTERS_PER_COLUMN = 2**11  # Polars has a cost for each column of each block.


def read_records(
    file: TextFile,
    layout: Layout,
    reading: ReadOptions,
    to_csv: Callable[[bytes], bytes] = bytes,
) -> Iterator[Table]:
    """Yield the rows from the layout's first line on. `to_csv` must keep the number of lines."""
    splitter = _Splitter(file, layout)
    file.rewind(layout.first_line)
    size = max(_BLOCK_CHARACTERS, _BLOCK_CHARACTERS_PER_COLUMN * len(layout.names))
    while True:
        first_line = file.next_line
        if not (block := file.block(size)):
            return
        cells, lines = splitter.split(to_csv(block), first_line)
        yield Table(cells, lines, layout.source, reading)


class _Splitter:
    """Polars splits a block in which each line is a full row, and the csv module any other.

    Polars alone would pad a short row in silence, and names no line for a long one.
    """

    def __init__(self, file: TextFile, layout: Layout) -> None:
        self.file, self.names, self.source = file, layout.names, layout.source
        self.separator = self.source.separator or ","
        # Rows may stop before the nameless columns that a separator at the header's end makes.
        nameless = self.source.unnamed if self.source.has_header else ()
        spare = itertools.takewhile(lambda name: name in nameless, reversed(self.names))
        self.min_width = len(self.names) - len(list(spare))

    def split(self, block: bytes, first_line: int) -> tuple[pl.DataFrame, Ints]:
        if self.separator == " ":
            block = b"\n".join(map(bytes.strip, block.split(b"\n")))
        n_lines = self.file.next_line - first_line
        cells = self._split_regular(block, n_lines)
        if cells is None:
            return self._split_any(block.decode(), first_line, n_lines)
        return cells, np.arange(first_line, first_line + n_lines)

    def _split_regular(self, block: bytes, n_lines: int) -> pl.DataFrame | None:
        separator, width = self.separator, len(self.names)
        has_quotes = b'"' in block
        if has_quotes and (count_of('"', block) % 2 or _has_padded_quote(block, separator)):
            return None
        if width == 1 or (separator == " " and b"  " in block):
            return None
        try:
            cells = pl.read_csv(block, has_header=False, separator=separator, infer_schema=False)
        except pl.exceptions.PolarsError:
            return None
        if cells.height != n_lines or cells.width < self.min_width:
            return None
        surplus = count_of(separator, block) - n_lines * (cells.width - 1)
        if has_quotes:
            inside = stacked_text(cells.get_columns()).str.count_matches(separator, literal=True)
            surplus -= int(inside.sum())
        if surplus or any(extra.count() for extra in cells[:, width:]):
            return None
        padding = [pl.lit(None, pl.String).alias(f"_{j}") for j in range(cells.width, width)]
        cells = cells.with_columns(padding) if padding else cells
        cells = cells[:, :width] if cells.width > width else cells
        cells.columns = self.names
        return cells

    def _split_any(self, text: str, first_line: int, n_lines: int) -> tuple[pl.DataFrame, Ints]:
        width = len(self.names)
        if self.separator != " ":
            text = re.sub(f'" +(?=[\n{re.escape(self.separator)}])', '"', text)
        # A quoted cell may run on past the block.
        following = itertools.chain(io.StringIO(text), iter(self.file.readline, ""))
        reader = csv.reader(following, delimiter=self.separator, skipinitialspace=True, strict=True)
        cells: list[str] = []
        lines: list[int] = []
        while reader.line_num < n_lines:
            line = first_line + reader.line_num
            try:
                row = next(reader)
            except csv.Error as error:
                raise TableError(
                    f"{self.source.place(line)}: a quoted cell does not end properly ({error}). "
                    'Close it, and write any " inside it twice.'
                ) from error
            if len(row) != width:
                # A blank line is no row, except that it is how one column shows a missing cell.
                if not "".join(row).strip() and width > 1:
                    continue
                row = self._evened(row, line)
            cells += row
            lines.append(line)
        flat = pl.Series(cells, dtype=pl.String).replace("", None)
        columns = [flat.gather_every(width, j).alias(name) for j, name in enumerate(self.names)]
        return pl.DataFrame(columns), np.array(lines, dtype=np.int64)

    def _evened(self, row: list[str], line: int) -> list[str]:
        width = len(self.names)
        if row and (len(row) < self.min_width or "".join(row[width:]).strip()):
            model = "header" if self.source.has_header else "first row"
            remedy = (
                f"Quote any cell that holds {self.separator!r}"
                if len(row) > width
                else "Add the cells that are lacking, even if empty, or delete the line"
            )
            raise TableError(
                f"{self.source.place(line)}: the row has {counted(len(row), 'cell')}, but the "
                f"{model} has {width:,}. {remedy}; or pass another --separator or --header-row."
            )
        return (row + [""] * width)[:width]


def _has_padded_quote(block: bytes, separator: str) -> bool:
    """Say whether a space comes before a quoted cell, whose quotes Polars would then keep."""
    padded = rf'(?:^|[\n\x{ord(separator):02x}]) +"'
    return b' "' in block and bool(pl.Series([block.decode()]).str.contains(padded).item())
