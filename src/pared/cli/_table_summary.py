"""Showing what was read, and how each column was understood."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

if TYPE_CHECKING:
    from pared.table import Column, Dataset, Table, Target

_SHOWN_COLUMNS = 100
_SHOWN_OF_MANY = 8
_SHOWN_CHARACTERS = 80
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_KINDS = {"number": "Numbers", "category": "Categories", "date": "Dates", "time": "Times"}


def plain(text: object) -> Text:
    """Return a user's text for rich to print as it is: never as markup or control codes."""
    return Text("".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text)))


def print_table_summary(table: Table, dataset: Dataset, console: Console | None = None) -> None:
    """Print how a table was read and understood, by default to standard error."""
    console = console or Console(stderr=True, highlight=False)
    n_columns = len(dataset.columns) + len(dataset.set_aside) + (dataset.target is not None)
    console.print(plain(describe_reading(table, n_columns)), soft_wrap=True)
    grid = Grid.grid(padding=(0, 2), pad_edge=True)
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for heading, text in _lines(dataset):
        grid.add_row(heading, plain(text))
    console.print(grid)
    for note in dataset.notes:
        console.print(plain(f"Note: {note}"), soft_wrap=True)


def describe_reading(table: Table, n_columns: int | None = None) -> str:
    """Return one sentence on how a file was read. With `n_columns` it gives the shape too."""
    source = table.source
    how = [source.format]
    if source.sheet:
        how.append(f"sheet {source.sheet}")
    if source.encoding:
        how.append(source.encoding)
    if source.separator and source.format != "ARFF":
        how.append(_SEPARATORS.get(source.separator, f"separated by {source.separator}"))
    if source.decimal == ",":
        how.append("decimal commas")
    if not source.has_header:
        how.append("no header")
    elif (source.header_line or 1) > 1:
        how.append(f"header on {'line' if source.encoding else 'row'} {source.header_line}")
    shape = "" if n_columns is None else f": {len(table):,} rows, {n_columns:,} columns"
    return f"Read {source.name} ({', '.join(how)}){shape}."


def _lines(dataset: Dataset) -> Iterator[tuple[str, str]]:
    import numpy as np

    if dataset.target:
        yield "Target", _target(dataset.target)
    for kind, heading in _KINDS.items():
        if columns := [column for column in dataset.columns if column.kind == kind]:
            yield f"{heading} ({len(columns):,})", _some([_column(each) for each in columns])
    by_reason = defaultdict(list)
    for name, reason in dataset.set_aside.items():
        by_reason[reason].append(_short(name))
    for place, (reason, names) in enumerate(by_reason.items()):
        yield (
            "" if place else f"Set aside ({len(dataset.set_aside):,})",
            f"{_some(names)}: {reason}",
        )
    gaps = np.count_nonzero(np.isnan(dataset.values), axis=0)
    if gaps.any():
        worst = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
        names = [f"{_short(dataset.columns[j].name)} ({gaps[j]:,})" for j in worst]
        yield "Missing cells", _some(names, at_most=_SHOWN_OF_MANY)


def _target(target: Target) -> str:
    if not target.classes:
        return f"{_short(target.name)}: a number (regression)"
    labels = _some([_short(str(label)) for label in target.classes], at_most=_SHOWN_OF_MANY)
    return f"{_short(target.name)}: {len(target.classes):,} classes ({labels})"


def _column(column: Column) -> str:
    detail = len(column.levels) or column.date_order or column.unit
    return _short(column.name) + (f" ({detail})" if detail else "")


def _short(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."


def _some(items: Sequence[str], at_most: int = _SHOWN_COLUMNS) -> str:
    if len(items) <= at_most:
        return ", ".join(items)
    return f"{', '.join(items[:_SHOWN_OF_MANY])} and {len(items) - _SHOWN_OF_MANY:,} more"
