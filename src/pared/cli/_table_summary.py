"""Showing what was read, and how each column was understood."""

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from pared.cli._notes import print_notes, printable, tell
from pared.table import Dataset, Table, describe_columns, describe_reading


def plain(text: str) -> Text:
    """Return a user's text for rich to print as it is: never as markup or control codes."""
    return Text(printable(text))


def print_table_summary(table: Table, dataset: Dataset) -> None:
    n_columns = len(dataset.columns) + len(dataset.set_aside) + (dataset.target is not None)
    tell(describe_reading(table, n_columns))
    grid = Grid.grid(padding=(0, 2), pad_edge=True)
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for heading, text in describe_columns(dataset):
        grid.add_row(heading, plain(text))
    Console(stderr=True).print(grid)
    print_notes(dataset.notes)
