"""Reading cells as numbers, however they are spelled."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pared._numeric import Bools, Floats, Ints
from pared.table._missing import Missing
from pared.table._stacks import factorize, map_stacks, stacked_text
from pared.table._table import Table

# Squares and sums of anything larger would overflow.
LARGEST = 1e100
_NO_ROWS = np.empty(0, dtype=np.int64)


class Flaw(IntEnum):
    WORD = 1
    INFINITE = 2
    AMBIGUOUS = 3  # Another number with a decimal comma than with a decimal point.
    PERCENT = 4  # Sound in itself, but at odds with a bare number that means the same.


class Numbers(NamedTuple):
    """One column read as numbers. `values` is NaN where a cell is missing or unreadable."""

    values: Floats
    flaws: NDArray[np.int8] | None
    present: int
    low: float
    high: float
    whole: bool

    def rows_with(self, flaw: Flaw) -> Ints:
        return _NO_ROWS if self.flaws is None else np.flatnonzero(self.flaws == flaw)


def read_numbers(table: Table, names: Sequence[str]) -> dict[str, Numbers]:
    missing = Missing(table.reading)
    typed = {name: _is_numeric(table[name].dtype) for name in names}
    typed_names = [name for name in names if typed[name]]
    text_names = [name for name in names if not typed[name]]

    def read_typed(columns: Sequence[pl.Series]) -> list[Numbers]:
        values = np.array([_typed_values(column) for column in columns])
        return _summarize(values, np.zeros(values.shape, np.int8), missing)

    def read_text(columns: Sequence[pl.Series]) -> list[Numbers]:
        return _summarize(*_parse(columns, table, missing), missing)

    read = map_stacks(read_typed, [table[name] for name in typed_names])
    read += map_stacks(read_text, [table[name] for name in text_names])
    return dict(zip(typed_names + text_names, read, strict=True))


def require_numbers(table: Table, name: str, numbers: Numbers, other_options: str = "") -> None:
    """Raise at the first cell that is neither one clear number nor missing."""
    for row in numbers.rows_with(Flaw.WORD)[:1]:
        raise table.unreadable(name, row, "is not a number", other_options)
    for row in numbers.rows_with(Flaw.AMBIGUOUS)[:1]:
        problem = "could have either decimals or thousands"
        raise table.bad_cell(name, row, problem, "the decimal mark: --decimal . or --decimal ,")


def decimal_mark(cells: pl.Series) -> str | None:
    """Return the mark that most of these cells need in order to be numbers, if any needs one."""
    point, comma = _readings(cells)
    lead = np.isnan(comma).sum() - np.isnan(point).sum()
    return None if lead == 0 else "." if lead > 0 else ","


def _is_numeric(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or isinstance(dtype, pl.Boolean | pl.Duration)


def _typed_values(column: pl.Series) -> Floats:
    if isinstance(column.dtype, pl.Duration):
        column = column.dt.total_seconds(fractional=True)
    return column.cast(pl.Float64).to_numpy()


def _parse(
    columns: Sequence[pl.Series], table: Table, missing: Missing
) -> tuple[Floats, NDArray[np.int8]]:
    """Return values and flaws, (n_columns, n_rows). Only unusual cells meet a pattern."""
    text, shape = stacked_text(columns), (len(columns), len(table))
    # Spreadsheets separate with commas where the mark is a point, and else with semicolons.
    known = table.source.decimal or ("." if table.source.separator == "," else None)
    usual = known or ("," if table.source.separator == ";" else ".")
    plain = text
    if usual == ",":
        plain = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    plain = plain.cast(pl.Float64, strict=False)
    values, flaws = plain.to_numpy(writable=True).reshape(shape), np.zeros(shape, np.int8)
    in_doubt = np.zeros(len(columns), np.bool_) if known else _may_be_thousands(values)

    if plain.null_count() > text.null_count():
        cells = (plain.is_null() & text.is_not_null()).arg_true().to_numpy()
        words, codes = factorize(text.gather(cells))
        expected, other = _readings(words)[:: 1 if usual == "." else -1]
        absent = words.str.strip_chars().str.to_lowercase().is_in(missing.among_numbers).to_numpy()
        unread = np.isnan(expected) & np.isnan(other) & ~absent
        values.reshape(-1)[cells] = np.where(absent, np.nan, expected)[codes]
        percent = words.str.contains("[%％]").to_numpy() & ~absent
        flaws.reshape(-1)[cells] = np.where(unread, Flaw.WORD, percent * Flaw.PERCENT)[codes]
        doubtful = ~np.isnan(other) & ~absent & (np.isnan(expected) if known else expected != other)
        in_doubt[cells[doubtful[codes]] // len(table)] = True

    for j in np.flatnonzero(in_doubt).tolist():
        values[j], ambiguous = _by_own_mark(text.slice(j * len(table), len(table)), table)
        flaws[j, ambiguous] = Flaw.AMBIGUOUS
    return values, flaws


def _may_be_thousands(values: Floats) -> Bools:
    """Mark the columns that read like 950, 1.020, 1.235: whole hundreds among small fractions."""
    hundreds = (values >= 100) & (np.rint(values) == values)
    fractions = np.floor(values) < values
    return np.asarray(hundreds.any(axis=1) & fractions.any(axis=1))


def _by_own_mark(text: pl.Series, table: Table) -> tuple[Floats, Ints]:
    """Read a column whose decimal mark may not be the table's. Also return its ambiguous rows."""
    words, codes = factorize(text)
    point, comma = _readings(words)
    needs_point = (np.isnan(comma) & ~np.isnan(point)).any()
    needs_comma = (np.isnan(point) & ~np.isnan(comma)).any()
    mark = table.reading.decimal if needs_point == needs_comma else "." if needs_point else ","
    first, second = (comma, point) if mark == "," else (point, comma)
    ambiguous = ((point < comma) | (point > comma)) & (mark is None)
    return np.where(np.isnan(first), second, first)[codes], np.flatnonzero(ambiguous[codes])


def _readings(text: pl.Series) -> tuple[Floats, Floats]:
    """Return what each text is worth with a decimal point, and with a decimal comma."""
    signed = (
        pl.col("text")
        .str.normalize("NFKC")
        .str.replace("[−–]", "-")
        .str.replace(r"(?:US|R)?\p{Sc}\s*", "")
        .str.strip_chars()
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")  # As accountants write a loss.
    )
    bare = pl.col("text").str.strip_suffix("%").str.strip_chars_end()
    divisor = pl.when(pl.col("text").str.ends_with("%")).then(100.0).otherwise(1.0)
    readings = (
        text.to_frame("text")
        .select(signed)
        .select(bare, divisor=divisor)
        .select(point=_reading(".", ","), comma=_reading(",", "."))
    )
    return readings["point"].to_numpy(), readings["comma"].to_numpy()


def _reading(mark: str, thousands: str) -> pl.Expr:
    gap = f"[{thousands} '’]"
    lakhs = f"[1-9][0-9]?(?:{gap}[0-9]{{2}})+"
    grouped = f"(?:[1-9][0-9]{{0,2}}|{lakhs})(?:{gap}[0-9]{{3}})+"
    number = f"(?i)^[+-]?(?:(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:e[+-]?[0-9]+)?|inf|infinity)$"
    text = pl.col("text").str.replace("∞", "inf", literal=True)
    digits = text.str.replace_all(gap, "").str.replace(mark, ".", literal=True)
    value = pl.when(text.str.contains(number)).then(digits).cast(pl.Float64, strict=False)
    return value / pl.col("divisor")


def _summarize(values: Floats, flaws: NDArray[np.int8], missing: Missing) -> list[Numbers]:
    for number in missing.numbers:
        values[values == number] = np.nan
    infinite = np.abs(values) > LARGEST
    if infinite.any():
        flaws[infinite], values[infinite] = Flaw.INFINITE, np.nan
    absent = np.isnan(values)
    summaries = zip(
        values,
        [each if each.any() else None for each in flaws],
        (values.shape[1] - np.count_nonzero(absent, axis=1)).tolist(),
        np.fmin.reduce(values, axis=1, initial=np.inf).tolist(),
        np.fmax.reduce(values, axis=1, initial=-np.inf).tolist(),
        ((np.rint(values) == values) | absent).all(axis=1).tolist(),
        strict=True,
    )
    return [Numbers(*summary) for summary in summaries]
