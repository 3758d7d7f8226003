"""Dealing rows into folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._errors import InputError
from pared._numeric import Ints
from pared.table import Dataset

N_FOLDS = 5
MIN_FOLDS = 3  # One to fit, one to choose and one to score.
MIN_ROWS = 8
# With fewer distinct rows than this, repeats are the design of the table and not copies.
_MIN_DISTINCT_ROWS = 15


@dataclass(frozen=True)
class Folds:
    """Every row of a data set, shuffled, with its fold."""

    rows: Ints
    fold_of_row: Ints  # In the data set's order.
    count: int
    n_groups: int
    n_copies: int  # Rows that were kept with an earlier row because they repeat it.

    def inside(self, fold: int) -> Ints:
        return self.rows[np.equal(self.fold_of_row[self.rows], fold)]

    def outside(self, *folds: int) -> Ints:
        return self.rows[np.isin(self.fold_of_row[self.rows], folds, invert=True)]


def deal(dataset: Dataset, seed: int) -> Folds:
    """Spread each class evenly over the folds, and keep each group in one."""
    n_rows = len(dataset.y)
    if n_rows < MIN_ROWS:
        raise InputError(
            f"Only {n_rows} rows have a target, and scoring a model on rows that it has not seen "
            f"takes at least {MIN_ROWS}. Add rows."
        )
    groups = _copies_as_groups(dataset) if dataset.groups is None else dataset.groups
    _, first_rows, groups, sizes = np.unique_all(groups)
    if len(sizes) < MIN_FOLDS:
        raise InputError(
            f"The --group column has only {len(sizes)} distinct values, and scoring a model on "
            f"groups that it has not seen takes at least {MIN_FOLDS}. Leave out --group."
        )
    rng = np.random.default_rng(seed)
    classes = dataset.y[first_rows] if dataset.n_classes else np.zeros(len(sizes))
    dealing_order = np.lexsort((rng.permutation(len(sizes)), -sizes, classes))
    count = min(N_FOLDS, len(sizes))
    fold_of_groups = np.argsort(dealing_order) % count
    rows = rng.permutation(n_rows)
    n_copies = n_rows - len(sizes) if dataset.groups is None else 0
    return Folds(rows, fold_of_groups[groups], count, len(sizes), n_copies)


def _copies_as_groups(dataset: Dataset) -> Ints:
    """Give copies of a row one group, or a model would be scored on rows that it has seen.

    Equal rows are not copies if chance explains them, as in a table of a few categories, or if
    their targets differ, as in an experiment with replicates.
    """
    values, n_rows = np.ascontiguousarray(dataset.values), len(dataset.y)
    groups = np.unique_inverse(values.view(f"V{values[0].nbytes}").ravel()).inverse_indices
    pairs = _equal_pairs(groups)
    if pairs and groups.max() >= _MIN_DISTINCT_ROWS:
        targets = np.unique_inverse(dataset.y).inverse_indices
        if _equal_pairs(groups * n_rows + targets) >= 0.9 * pairs:
            by_chance = all_pairs = n_rows * (n_rows - 1) / 2
            for column in values.T:
                by_chance *= _equal_pairs(column) / all_pairs
                if pairs > 4 * by_chance:
                    return groups
    return np.arange(n_rows)


def _equal_pairs(values: NDArray[Any]) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1) / 2)
