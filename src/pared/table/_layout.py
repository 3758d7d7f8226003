"""Finding the separator, the header and the first row of data among a file's first rows."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from pared.table._dates import LOOKS_LIKE_MOMENT
from pared.table._limits import check_shape
from pared.table._missing import Missing
from pared.table._names import loose_name, name_columns
from pared.table._options import ReadOptions
from pared.table._table import Source, TableError
from pared.table._wording import counted, quoted

HEAD_ROWS = 200

_SEPARATORS = "\t;|,"  # A comma comes last, since cells hold commas for other reasons.
_JUDGED_COLUMNS = 100
_NUMBER = re.compile(r"(?i)[-+−(]?[$€£¥]?(?:[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?|inf)\s?[%$€£¥)]?")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return len(self.cells) - self.cells.count("")


class Layout(NamedTuple):
    names: list[str]
    first_line: int  # Of the data.
    source: Source


def split_rows(lines: Sequence[str], separator: str) -> list[Row]:
    """Return the rows of a file's first lines, as far as they can be made out."""
    if separator == " ":
        lines = [line.strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, list(map(str.strip, cells))))
            line = reader.line_num + 1
    except csv.Error:
        pass  # Either the separator is wrong, or reading the data will name the line.
    return rows


def find_separator(lines: Sequence[str], expected: Collection[str]) -> str:
    """Return the separator that best gives even rows, a header and numbers."""
    lines = [line for line in lines if line.strip()]
    if not lines:
        return ","
    decimal_commas = all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in lines[1:])
    if decimal_commas and "," not in lines[0] and any("," in line for line in lines):
        return ";"
    if _has_names(Row(1, [lines[0]]), expected):  # One column, whatever its cells hold.
        return ","
    splits = {each: _judge_split(lines, each) for each in _SEPARATORS}
    best = max(splits, key=lambda each: splits[each].score)
    if splits[best].score > 0:
        return best
    spaced = _judge_split(lines, " ") if " " in lines[0].strip() else _Split()
    return " " if spaced.even > 0.5 and spaced.numeric else ","


class _Split(NamedTuple):
    even: float = 0  # The share of rows that have the usual width.
    numeric: float = 0  # The share of characters that are in numbers.
    named: bool = False  # Whether the first row of that width could be a header.

    @property
    def score(self) -> float:
        return self.even * (1 + self.named / 2) + self.numeric


def _judge_split(lines: Sequence[str], separator: str) -> _Split:
    rows = split_rows(lines, separator) if any(separator in line for line in lines) else []
    if not rows or all(len(rows[place].cells) == 1 for place in (0, len(rows) // 2, -1)):
        return _Split()
    [(width, n_even)] = Counter(len(row.cells) for row in rows if len(row.cells) > 1).most_common(1)
    first = next(row for row in rows if len(row.cells) == width)
    cells = [cell for row in rows[-10:] for cell in row.cells[:_JUDGED_COLUMNS]]
    in_numbers = sum(len(cell) for cell in cells if _NUMBER.fullmatch(cell))
    return _Split(
        even=n_even / len(rows),
        numeric=in_numbers / max(1, sum(map(len, cells))),
        named=not any(cell[:1].isdigit() for cell in first.cells),
    )


def find_layout(
    rows: Sequence[Row], source: Source, reading: ReadOptions, expected: Collection[str]
) -> Layout:
    """Find the table among the first rows. `expected` are names that a header is known to have."""
    filled = [row for row in rows if row.n_filled]
    if not filled:
        raise TableError(f"{source.name} is empty. Give a table with a row for each example.")
    check_shape(source.name, 0, max(len(row.cells) for row in filled))
    start, has_header = _find_start(filled, source, reading, expected)
    first = filled[start]
    if start and not reading.header_row:
        title = quoted(next(filter(None, filled[0].cells)))
        skipped = f"Skipped {counted(start, 'row')} above the table, starting with {title}."
        source = source.noting(skipped)
    if not has_header:
        names, source = name_columns([""] * len(first.cells), source)
        source = source.noting("There is no header, so columns go by their place.")
        return Layout(names, first.line, replace(source, has_header=False))
    names, source = name_columns(first.cells, source)
    later = (row.line for row in rows if row.line > first.line)
    return Layout(names, next(later, 0), replace(source, header_line=first.line))


def _find_start(
    rows: Sequence[Row], source: Source, reading: ReadOptions, expected: Collection[str]
) -> tuple[int, bool]:
    """Return the place of the table's first row, and whether that is a header."""
    if reading.header_row:
        for place, row in enumerate(rows):
            if row.line == reading.header_row:
                return place, True
        raise TableError(
            f"{source.place(reading.header_row)}: there are no names here. Pass another "
            "--header-row."
        )
    start = _past_titles(rows)
    if reading.header_row is None:
        verdict = _has_names(rows[start], expected) or _is_header(rows[start:], Missing(reading))
        if verdict or (verdict is None and not _are_made_up(expected)):
            return start, True
        above = rows[start - 1]
        named = above.n_filled > 1 and not any(map(_is_value, above.cells))
        if start and (named or _has_names(above, expected)):
            return start - 1, True
    # Without a header to end them, only rows of another shape, or with no value, are titles.
    while start and len(rows[start - 1].cells) == len(rows[start].cells):
        if not any(map(_is_value, rows[start - 1].cells)):
            break
        start -= 1
    return start, False


def _past_titles(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda width: (width > 1, widths[width], width))
    # Not the fullest row of all, which may have remarks or totals beside the table.
    fills = sorted(row.n_filled for row in rows if len(row.cells) == width)
    full = fills[3 * len(fills) // 4]
    for place, row in enumerate(rows):
        # pandas and R leave the name of the index empty.
        over_index = len(row.cells) == width == row.n_filled + 1 and not row.cells[0]
        if over_index or row.n_filled >= min(full, max(2, full // 2) + 1):
            return place
    raise AssertionError("a full row is full enough")


def _has_names(row: Row, expected: Collection[str]) -> bool:
    wanted = set(map(loose_name, itertools.islice(expected, _JUDGED_COLUMNS)))
    return bool(wanted) and wanted <= set(map(loose_name, row.cells))


def _are_made_up(names: Collection[str]) -> bool:
    return bool(names) and all(re.fullmatch(r"column_\d+", name) for name in names)


def _is_header(rows: Sequence[Row], missing: Missing) -> bool | None:
    """Say whether the first row names the others. A row of new words above words gives None."""
    first, *body = (row.cells[:_JUDGED_COLUMNS] + row.cells[_JUDGED_COLUMNS:][-5:] for row in rows)
    n_values = n_recurring = n_words = 0
    for cell, *below in itertools.zip_longest(first, *body, fillvalue=""):
        if cell.lower() in missing.among_numbers:
            continue
        present = [each for each in below[:30] if each.lower() not in missing.among_numbers]
        is_word = not _is_value(cell)
        is_alike = _is_value if is_word else _NUMBER.fullmatch
        over_values = sum(1 for each in present if is_alike(each)) > 0.8 * len(present)
        if over_values and not is_alike(cell) and cell not in below:
            return True
        n_values += not is_word
        n_words += is_word
        n_recurring += is_word and cell in below
    if n_values:
        return bool(body) and _is_scale(first) and not _is_scale(body[0]) and not n_recurring
    return None if 2 * n_recurring <= n_words else False


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or LOOKS_LIKE_MOMENT.match(cell))


def _is_scale(cells: Sequence[str]) -> bool:
    """Say whether the numbers of a row could be names: 0, 1, 2, years, or wavelengths."""
    numbers = [float(cell) for cell in cells if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
    steps = [after - before for before, after in itertools.pairwise(numbers)]
    if set(steps) == {1}:
        return 1900 <= numbers[0] < 2100 or len(numbers) > (2 if numbers[0] == 0 else 4)
    return len(numbers) >= 10 and (min(steps) > 0 or max(steps) < 0)
