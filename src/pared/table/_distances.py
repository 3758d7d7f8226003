"""Reading a table as the distances between named things."""

from typing import NamedTuple

import msgspec
import numpy as np

from pared._numeric import Floats, Ints
from pared.table._column import Column
from pared.table._names import loose_name, tidy_name
from pared.table._stacks import stacked_text
from pared.table._table import Table, TableError
from pared.table._values import read_values
from pared.table._wording import counted, quoted

# Of the largest distance: more than printing a number to seven digits would explain.
_ASYMMETRY = 1e-6


class Distances(NamedTuple):
    """A symmetric matrix, whose rows are in the order of its columns."""

    columns: tuple[Column, ...]
    matrix: Floats


def read_distances(table: Table) -> Distances:
    """Read a square matrix, with or without a column of labels. One triangle may be empty.

    Raises
    ------
    TableError
        If it is not square, symmetric and non-negative with a zero diagonal.

    Examples
    --------
    >>> from pared.table import table_from_frame
    >>> towns = {"town": ["Ayr", "Bath"], "Ayr": [0, 390], "Bath": [None, 0]}
    >>> read_distances(table_from_frame(towns)).matrix
    array([[  0., 390.],
           [390.,   0.]])
    """
    columns, rows = _square_of(table)
    names = [column.name for column in columns]
    given = read_values(table, columns).values[rows]
    matrix = np.where(np.isnan(given), given.T, given)
    np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal()))

    tolerance = _ASYMMETRY * np.nanmax(matrix)
    for flawed, problem in [
        (np.isnan(matrix), "is missing"),
        (given < 0, "is negative"),
        (np.diag(matrix.diagonal() > tolerance), "is not 0"),
        (abs(matrix - matrix.T) > tolerance, "is not the same both ways: it must be symmetric"),
    ]:
        for i, j in np.argwhere(flawed)[:1]:
            raise TableError(
                f"{table.source.place(table.lines[rows[i]])}: the distance from {quoted(names[i])} "
                f"to {quoted(names[j])} {problem}. Correct the cell."
            )
    distances = (msgspec.structs.replace(column, kind="distance") for column in columns)
    return Distances(tuple(distances), (matrix + matrix.T) / 2)


def _square_of(table: Table) -> tuple[list[Column], Ints]:
    """Return the columns that hold distances, and the row that goes with each."""
    size, names, source = len(table), list(table.names), table.source
    nameless = source.unnamed if source.has_header else ()
    while len(names) > size and names[-1] in nameless and not table[names[-1]].count():
        names.pop()  # A separator ends each line.
    first, last = _labels(table, names[0]), _labels(table, names[-1])
    is_labelled = bool(set(first) & set(names[1:]) - {"0"})
    if len(names) == size + 1:
        is_last = set(last) == set(names[:-1]) != set(first)  # As pandas saves its index.
        names, labels = (names[:-1], last) if is_last else (names[1:], first)
        rows = _rows_of(table, names, labels)
    elif len(names) == size and not is_labelled:
        rows = np.arange(size)
    else:
        across = counted(len(names) - is_labelled, "column") + " beside the labels" * is_labelled
        raise TableError(
            f"{source.name} has {counted(size, 'row')} and {across}, so it is not a square matrix. "
            "Give a row and a column for each thing, with its label in the header and in the "
            "first column."
        )
    start, width = table.names.index(names[0]), len(table.names)
    return [Column(name, "number", j, width) for j, name in enumerate(names, start)], rows


def _labels(table: Table, name: str) -> list[str]:
    return [tidy_name(label or "") for label in stacked_text([table[name]])]


def _rows_of(table: Table, names: list[str], labels: list[str]) -> Ints:
    """Return the row that is labelled with each column's name."""
    are_distinct = len(set(map(loose_name, names))) == len(names)
    key = loose_name if are_distinct else tidy_name
    row_of = {key(label): row for row, label in enumerate(labels)}
    absent = [name for name in names if key(name) not in row_of]
    if len(absent) == len(names):  # Rows are labelled another way, so they go by their place.
        return np.arange(len(names))
    if absent:
        raise TableError(
            f"{table.source.name}: no row is labelled {quoted(absent[0])}, as a column is. Give "
            "rows and columns the same labels."
        )
    return np.array([row_of[key(name)] for name in names])
