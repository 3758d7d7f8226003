"""Columns sorted by value, and the levels into which breaks divide them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from pared._numeric import Bools, Floats, Ints

_UNSTORED = -1


class Levels(NamedTuple):
    """The rows that share each value, or range of values, of some columns.

    Column j has levels `columns[j]` to `columns[j + 1]`, and level v holds
    `rows[starts[v]:starts[v + 1]]`. One level of each column goes without saying, and is left
    empty: in a sparse column, the one with the zeros.
    """

    columns: Ints
    starts: Ints
    rows: NDArray[np.int32]

    @classmethod
    def side_by_side(cls, parts: Sequence[Self]) -> Self:
        return cls(
            offsets_of(np.concatenate([np.diff(part.columns) for part in parts])),
            offsets_of(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.rows for part in parts]),
        )


def offsets_of(sizes: NDArray[Any]) -> Ints:
    """Return where each of some consecutive runs starts, and where the last one stops."""
    return np.concatenate([[0], sizes.cumsum()])


class SortedColumns(NamedTuple):
    """Column j is entries `starts[j]` to `starts[j + 1]`, in rising order with missing cells last.

    An entry is one cell, or all the zeros of one class that a sparse column does not store.
    Breaks, which the methods take and give, mark each entry that starts a level.
    """

    starts: Ints
    values: Floats
    rows: Ints
    classes: Ints
    weights: Ints

    @classmethod
    def of(cls, block: Any, classes: Ints) -> Self:
        if issparse(block):
            return cls._of_sparse(block, classes)
        columns = np.ascontiguousarray(block.T, np.float64)
        rows = columns.argsort(axis=1)
        values, rows = np.take_along_axis(columns, rows, axis=1).ravel(), rows.ravel()
        starts = np.arange(len(columns) + 1) * len(classes)
        return cls(starts, values, rows, classes[rows], np.ones(len(rows), np.int64))

    @classmethod
    def _of_sparse(cls, block: Any, classes: Ints) -> Self:
        totals, n_columns = np.bincount(classes), block.shape[1]
        owners = np.repeat(np.arange(n_columns), np.diff(block.indptr))
        cells = owners * len(totals) + classes[block.indices]
        stored = np.bincount(cells, minlength=n_columns * len(totals))
        unstored = totals - stored.reshape(n_columns, -1)
        zero_owners, zero_classes = unstored.nonzero()

        owners = np.append(owners, zero_owners)
        values = np.append(block.data, np.zeros(len(zero_owners)))
        order = np.lexsort((values, owners))
        return cls(
            offsets_of(np.bincount(owners)),
            values[order],
            np.append(block.indices, np.full(len(zero_owners), _UNSTORED))[order],
            np.append(classes[block.indices], zero_classes)[order],
            np.append(np.ones(block.nnz, np.int64), unstored[zero_owners, zero_classes])[order],
        )

    def tally(self, marks: Bools) -> Ints:
        """Count the marked entries of each column."""
        return np.add.reduceat(marks, self.starts[:-1], dtype=np.int64)

    def spread(self, column_values: NDArray[Any]) -> NDArray[Any]:
        """Repeat each column's value for each of its entries."""
        return np.repeat(column_values, np.diff(self.starts))

    def are_whole(self) -> Bools:
        """Say which columns hold whole numbers alone."""
        return np.asarray(self.tally(np.floor(self.values) < self.values) == 0)

    def missing_breaks(self) -> Bools:
        """Break only between a column's present and missing cells."""
        return self._breaks_where_changes(np.isnan(self.values))

    def category_breaks(self) -> Bools:
        """Break at each new value."""
        breaks = self._breaks_where_changes(self.values)
        breaks &= ~np.isnan(self.values)
        return breaks | self.missing_breaks()

    def _breaks_where_changes(self, keys: NDArray[Any]) -> Bools:
        breaks = np.empty(len(keys), bool)
        np.not_equal(keys[1:], keys[:-1], out=breaks[1:])
        breaks[self.starts[:-1]] = True
        return breaks

    def levels(self, breaks: Bools) -> Levels:
        """Return the levels that start at the breaks."""
        firsts, columns = np.flatnonzero(breaks), offsets_of(self.tally(breaks))
        sizes = np.diff(firsts, append=len(breaks))
        unsaid = np.logical_or.reduceat(self.rows == _UNSTORED, firsts)
        unsaid[columns[:-1]] |= ~np.logical_or.reduceat(unsaid, columns[:-1])
        rows = self.rows[np.repeat(~unsaid, sizes)].astype(np.int32)
        return Levels(columns, offsets_of(np.where(unsaid, 0, sizes)), rows)
