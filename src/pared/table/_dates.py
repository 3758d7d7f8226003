"""Reading cells as dates, in days since 1970, or as times of day, in hours."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from pared._numeric import Floats, Ints
from pared.table._column import Kind
from pared.table._missing import Missing
from pared.table._options import DateOrder
from pared.table._stacks import factorize, stacked_text
from pared.table._table import Table

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH += r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"

# Quick, and generous. Dots alone need two digits each, or 1.2.10 would pass.
LOOKS_LIKE_MOMENT = re.compile(
    r"(?i)\d{1,4}([-/])\d\d?\1\d|\d{4}[-/年]\d\d?(?!\d)|\d\d?:\d\d"
    r"|\d\d\.\d\d\.\d\d|\d\d?\. ?\d\d?\. ?\d{4}|\d{4}\.\d\d?\.\d"
    rf"|(\d\d?[-/. ]+)?{_MONTH}[-/. ]+\d"
)

_CLOCK = (
    r"(?i)(?:^|[T ])(?<hours>\d\d?):(?<minutes>[0-5]\d)(?::(?<seconds>[0-6]\d(?:\.\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:Z|UTC|GMT)?"
    r" ?(?:(?<east>[+-])(?<east_hours>\d\d):?(?<east_minutes>\d\d)?)?$"
)
# The shape of a day whose parts are one space apart, and its format.
_PLAIN_DAYS = {
    r"\d{4} \d\d? \d\d?": "%Y %m %d",
    r"\d{8}": "%Y%m%d",
    r"\d\d? [a-z]{3} \d{4}": "%d %b %Y",
    r"\d\d? [a-z]{3} \d\d": "%d %b %y",
    r"[a-z]{3} \d\d? \d{4}": "%b %d %Y",
}
_ORDERED_DAYS: dict[DateOrder, dict[str, str]] = {
    "day-first": {r"\d\d? \d\d? \d{4}": "%d %m %Y", r"\d\d? \d\d? \d\d": "%d %m %y"},
    "month-first": {r"\d\d? \d\d? \d{4}": "%m %d %Y", r"\d\d? \d\d? \d\d": "%m %d %y"},
    "year-first": {r"\d\d \d\d? \d\d?": "%y %m %d"},
}


class Moments(NamedTuple):
    """One column read as dates or as times."""

    kind: Kind
    values: Floats
    unread_rows: Ints
    order: DateOrder | None = None  # None where no cell depends on it.
    ambiguous_row: int | None = None

    @property
    def present(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values)))


def read_moments(table: Table, name: str, kind: Kind, order: DateOrder | None = None) -> Moments:
    """Read a column as `kind`. Unless the user gave an order, use this one or else find one."""
    column, no_rows = table[name], np.empty(0, dtype=np.int64)
    if kind == "date" and isinstance(column.dtype, pl.Date | pl.Datetime):
        return Moments(kind, column.dt.epoch("ms").to_numpy() / 86_400_000, no_rows)
    words, codes = factorize(stacked_text([column]))
    words = words.str.strip_chars()
    absent = words.str.to_lowercase().is_in(Missing(table.reading).among_numbers).to_numpy()
    days, hours = _split(words, kind)
    if kind == "time":
        moments = Moments(kind, np.where((days == "").to_numpy(), hours, np.nan)[codes], no_rows)
    else:
        days, day_codes = factorize(days)
        moments = _read_days(days, day_codes[codes], table.reading.date_order or order)
        moments.values[:] += np.nan_to_num(hours)[codes] / 24
    moments.values[absent[codes]] = np.nan
    return moments._replace(unread_rows=np.flatnonzero(np.isnan(moments.values) & ~absent[codes]))


def require_moments(table: Table, name: str, moments: Moments, other_options: str = "") -> None:
    """Raise at the first cell that is neither one clear date or time nor missing."""
    for row in moments.unread_rows[:1]:
        problem = " ".join(filter(None, ["is not a", moments.order, moments.kind]))
        reorder = ", another --date-order" if moments.order else ""
        raise table.unreadable(name, row, problem, reorder + other_options)
    if moments.ambiguous_row is not None:
        problem = "could have the day or the month first"
        options = "--date-order day-first or --date-order month-first"
        raise table.bad_cell(name, moments.ambiguous_row, problem, options)


def _split(words: pl.Series, kind: Kind) -> tuple[pl.Series, Floats]:
    """Return the text before the clock, and the clock in hours, which for a date are UTC's."""
    before = "(^)" if kind == "time" else "( )"
    words = words.str.replace(before + r"(\d\d?)\.(\d\d)\.(\d\d)$", "$1$2:$3:$4")

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    hours = pl.col("hours").cast(pl.Float64, strict=False)
    afternoon = pl.col("half").str.to_lowercase() == "pm"
    hours = pl.when(afternoon.is_null()).then(hours).otherwise(hours % 12 + 12 * afternoon)
    hours += part("minutes") / 60 + part("seconds") / 3600
    if kind == "date":
        offset = part("east_hours") + part("east_minutes") / 60
        hours -= pl.when(pl.col("east") == "-").then(-offset).otherwise(offset)
    clock = words.str.extract_groups(_CLOCK).struct.unnest().select(hours)
    return words.str.replace(_CLOCK, ""), clock.to_series().to_numpy()


def _read_days(days: pl.Series, codes: Ints, order: DateOrder | None) -> Moments:
    spaced = (
        days.str.to_lowercase()
        .str.replace_all(r"[-/.,\s年月日]+", " ")
        .str.strip_chars()
        .str.replace(_MONTH + r"\b", "$1")
        .str.replace(r"^\d{4} \d\d?$", "$0 1")
        .str.replace(r"^[a-z]{3} \d{4}$", "1 $0")
    )
    plain, ambiguous_row = _parse(spaced, _PLAIN_DAYS), None
    if order is None and np.isnan(plain).any():
        day_first = _parse(spaced, _ORDERED_DAYS["day-first"])
        month_first = _parse(spaced, _ORDERED_DAYS["month-first"])
        lead = np.isnan(month_first).sum() - np.isnan(day_first).sum()
        differ = (day_first < month_first) | (day_first > month_first)
        # Nobody who puts the month first writes dots.
        differ &= ~days.str.contains(".", literal=True).to_numpy()
        order = "month-first" if lead < 0 else "day-first"
        if lead == 0 and differ.any():
            ambiguous_row = int(np.argmax(differ[codes]))
    ordered = _parse(spaced, _ORDERED_DAYS[order]) if order else np.full(len(days), np.nan)
    if np.isnan(ordered).all() and not spaced.str.contains(r"^\d\d? \d\d? \d+$").any():
        order = None
    values = np.where(np.isnan(plain), ordered, plain)[codes]
    return Moments("date", values, codes[:0], order, ambiguous_row)


def _parse(days: pl.Series, formats: dict[str, str]) -> Floats:
    day = pl.col("day")
    attempts = [
        pl.when(day.str.contains(f"^{shape}$")).then(day).str.to_date(form, strict=False)
        for shape, form in formats.items()
    ]
    parsed = days.to_frame("day").select(pl.coalesce(attempts).cast(pl.Int32).cast(pl.Float64))
    return parsed.to_series().to_numpy()
