"""The information gain of columns, one by one or taken together."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from pared._numeric import Bools, Floats, Ints
from pared.selection._column_keys import ColumnKeys
from pared.selection._gain._cuts import best_cut
from pared.selection._gain._histogram import gains_of_codes, n_log_n
from pared.selection._gain._partition import Grouping, Measure, Partition, Terms
from pared.selection._gain._sorted import Levels, SortedColumns
from pared.selection._gain._table import Table, read_table


def information_gain(
    X: Any,
    y: Any,
    *,
    subset: Any = None,
    categorical_features: Any = "auto",
    task: str = "auto",
    n_jobs: int | None = None,
) -> Any:
    """Return how many bits of the target's entropy each column, or a subset, accounts for.

    The columns split the rows into groups that agree on them all. The gain is the entropy of y
    less its mean entropy within the groups. It is the plain figure, which is highest for a column
    of ids: to choose columns, use `SubsetSearch`.

    A continuous column is first cut in two, where its own gain is highest. Rows with a missing
    cell are left out, and the gain is multiplied by the share of rows that remain.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_samples, n_features)
        It may hold text and missing cells.
    y : array of shape (n_samples,)
        Classes, or numbers, which are cut at their quartiles.
    subset : list of places or of names, or a mask, optional
        Columns to take together.
    categorical_features : "auto", "all", array-like or None, default="auto"
        Columns whose numbers stand for categories: a mask, places or names. "auto" is every column
        of whole numbers. Text, and a frame's categorical columns, are always categories.
    task : {"auto", "classification", "regression"}, default="auto"
        Whether y holds classes or numbers, decided as in `ReliefF`.
    n_jobs : int, optional
        The number of threads; by default every core.

    Returns
    -------
    ndarray of shape (n_features,), or a float for a subset

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> information_gain(X, y)
    array([0., 0.])
    >>> information_gain(X, y, subset=[0, 1])
    1.0
    """
    table = read_table(X, y, categorical_features, task)
    if subset is not None:
        places = ColumnKeys(X, len(table.declared)).places(subset, "subset")
        return _Gain(table, n_jobs).of_all(places)
    gains = _counted_gains(table, n_jobs)
    if len(rest := np.flatnonzero(np.isnan(gains))):
        gains[rest] = _Gain(table, n_jobs).of_each(rest)
    return gains


def _counted_gains(table: Table, n_jobs: int | None) -> Floats:
    """Return the gain of each column that needs no sorting, and NaN for the others."""
    may_be_codes = table.declared | table.guess
    if issparse(table.values) or not may_be_codes.any():
        return np.full(len(may_be_codes), np.nan)
    return np.where(may_be_codes, gains_of_codes(table.values, table.classes, n_jobs), np.nan)


class _Gain:
    """Missing cells first count as one more value. What that value alone tells is then taken off,
    which by the chain rule leaves the gain among the other rows, times their share.
    """

    def __init__(self, table: Table, n_jobs: int | None) -> None:
        self._table, self._n_jobs, self._n_rows = table, n_jobs, len(table.classes)
        self._n_log_n = n_log_n(np.arange(self._n_rows + 1))
        terms = Terms(self._n_log_n.reshape(-1, 1), np.zeros(self._n_rows, np.int64))
        self._measure = Measure(terms, terms)
        self._undivided = Grouping.undivided(table.classes)
        self._entropy = self._entropy_within(self._undivided)

    def of_each(self, columns: Ints) -> Floats:
        def measure(block: SortedColumns, columns: Ints) -> Floats:
            gains = self._of_breaks(block, self._breaks(block, columns))
            if np.isnan(block.values).any():
                gains -= self._of_breaks(block, block.missing_breaks())
            return gains

        gains = np.concatenate(self._table.map_sorted(measure, columns, self._n_jobs))
        return gains.clip(0, self._entropy)

    def of_all(self, subset: Ints) -> float:
        incomplete = np.zeros(self._n_rows, bool)

        def levels_of(block: SortedColumns, columns: Ints) -> Levels:
            incomplete[block.rows[np.isnan(block.values)]] = True
            return block.levels(self._breaks(block, columns))

        groups = self._undivided.groups
        for levels in self._table.map_sorted(levels_of, subset, self._n_jobs):
            groups = groups.split(levels, np.arange(len(levels.columns) - 1))
        before = self._entropy_within(self._grouping(incomplete.astype(np.int64)))
        after = self._entropy_within(self._grouping(np.where(incomplete, -1, groups.labels)))
        return float(np.clip(before - after, 0, self._entropy))

    def _breaks(self, block: SortedColumns, columns: Ints) -> Bools:
        categorical = self._table.declared[columns] | (self._table.guess & block.are_whole())
        if categorical.all():
            return block.category_breaks()
        categories = block.spread(categorical) & block.category_breaks()
        return np.asarray(categories | best_cut(block, self._n_log_n))

    def _of_breaks(self, block: SortedColumns, breaks: Bools) -> Floats:
        columns = np.arange(len(block.starts) - 1)
        bits = self._undivided.changes(self._measure, block.levels(breaks), columns)
        return bits[:, 0] / self._n_rows

    def _grouping(self, labels: Ints) -> Grouping:
        keys = labels * self._n_rows + self._table.classes, labels
        return Grouping(*(Partition.of(np.unique(key, return_inverse=True)[1]) for key in keys))

    def _entropy_within(self, grouping: Grouping) -> float:
        return -float(grouping.sums(self._measure)[0]) / self._n_rows
