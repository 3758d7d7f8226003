"""CSV, TSV and their kin."""

import itertools
import re
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from pared.table._layout import HEAD_ROWS, Layout, Row, find_layout, find_separator, split_rows
from pared.table._numbers import decimal_mark
from pared.table._options import ReadOptions
from pared.table._table import Source, TableError
from pared.table._text_file import TextFile

_JUDGED_CELLS = 20_000
_JSON = re.compile(r'\s*\[?\s*\{\s*"')
_MARKUP = re.compile(r"\s*<[!?a-zA-Z][^>]*>\s*<")


def delimited_layout(file: TextFile, reading: ReadOptions, expected: Collection[str]) -> Layout:
    above = reading.header_row or 0
    lines = file.head(above + HEAD_ROWS, at_least=above + 8)
    separator = reading.separator
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's hint.
        separator, lines[0] = separator or declared[1], "\n"
    separator = separator or find_separator(lines[max(0, above - 1) :], expected)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise TableError(f"The separator cannot be {separator!r}. Give one such as ; or tab.")

    rows = split_rows(lines, separator)
    _refuse_other_formats(file.name, "".join(lines[:3])[:1000], rows[:3])
    if not rows and lines:
        raise TableError(
            f"{file.name}, line 1: there seems to be one endless cell. Pass the right --separator."
        )
    kind = "TSV" if separator == "\t" else "CSV"
    source = Source(file.name, kind, encoding=file.encoding, separator=separator)
    names, first_line, source = find_layout(rows, source, reading, expected)
    first_line = first_line or (source.header_line or 0) + 1
    decimal = reading.decimal or _decimal([row for row in rows if row.line >= first_line])
    return Layout(names, first_line, replace(source, decimal=decimal))


def _refuse_other_formats(name: str, start: str, rows: list[Row]) -> None:
    # A table's names and cells may hold tags too, but then its rows are even.
    is_even = len(rows) > 1 and all(len(row.cells) == len(rows[0].cells) > 1 for row in rows)
    if "\0" in start or _JSON.match(start) or (_MARKUP.match(start) and not is_even):
        found = "holds NUL bytes, so it is not plain text" if "\0" in start else "is JSON or markup"
        raise TableError(f"{name} {found}. Save it as CSV, TSV, xlsx, Parquet or ARFF.")


def _decimal(rows: list[Row]) -> str | None:
    cells = itertools.islice((cell for row in rows for cell in row.cells), _JUDGED_CELLS)
    return decimal_mark(pl.Series(list(set(cells)), dtype=pl.String))
