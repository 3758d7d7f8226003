"""What a user can say in place of each guess."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Task: TypeAlias = Literal["classification", "regression"]
DateOrder: TypeAlias = Literal["day-first", "month-first", "year-first"]


@dataclass(frozen=True)
class ReadOptions:
    """How a file becomes cells. Whatever is None is guessed.

    Attributes
    ----------
    encoding, separator
        Of a text file. A space as the separator stands for any run of spaces.
    decimal
        The decimal mark, which settles what 1,234 and 1.234 mean.
    header_row
        The line or sheet row of the column names, from 1. With 0 there are none.
    sheet
        The name of a workbook's sheet, or its number from 1.
    missing, not_missing
        More spellings of a missing cell, and spellings that are real values.
    date_order
        What 01/02/03 means.
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header_row: int | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    date_order: DateOrder | None = None


@dataclass(frozen=True)
class ColumnOptions:
    """What the columns are for. Names forgive letter case.

    Attributes
    ----------
    target, task
        The column to predict, and whether it holds classes or numbers.
    group
        A column whose equal values mark rows that belong together. It is not a feature.
    drop, keep
        Columns to leave out, and columns to use although they look like ids or free text.
    numbers, categories, dates
        Columns to read as such, whatever they look like.
    """

    target: str | None = None
    task: Task | None = None
    group: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
