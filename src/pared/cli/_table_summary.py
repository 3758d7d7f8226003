"""Showing what was read, and how each column was understood."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

if TYPE_CHECKING:
    from pared.table import Dataset, Table


def plain(text: object) -> Text:
    """Return a user's text for rich to print as it is: never as markup or control codes."""
    return Text("".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text)))


def print_table_summary(table: Table, dataset: Dataset, console: Console | None = None) -> None:
    """Print how a table was read and understood, by default to standard error."""
    from pared.table._description import describe_columns

    console = console or Console(stderr=True, highlight=False)
    n_columns = len(dataset.columns) + len(dataset.set_aside) + (dataset.target is not None)
    console.print(plain(describe_reading(table, n_columns)), soft_wrap=True)
    grid = Grid.grid(padding=(0, 2), pad_edge=True)
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for heading, text in describe_columns(dataset):
        grid.add_row(heading, plain(text))
    console.print(grid)
    for note in dataset.notes:
        console.print(plain(f"Note: {note}"), soft_wrap=True)


def describe_reading(table: Table, n_columns: int | None = None) -> str:
    """Return one sentence on how a file was read. With `n_columns` it gives the shape too."""
    from pared.table._description import describe_format

    shape = "" if n_columns is None else f": {len(table):,} rows, {n_columns:,} columns"
    return f"Read {table.source.name} ({describe_format(table.source)}){shape}."
