"""Dealing rows into folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._errors import InputError
from pared._numeric import Floats, Ints
from pared.table import Dataset

N_FOLDS = 5
MIN_FOLDS = 3  # One to fit, one to choose and one to score.
MIN_ROWS = 8
# With fewer distinct rows than this, repeats are the design of the table and not copies.
_MIN_DISTINCT_ROWS = 15
# A target that is equal in fewer pairs than this is too fine for replicates to agree on it.
_FINE_TARGET = 0.02
NO_FOLD = -1
_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Folds:
    """Every row of a data set, shuffled, with its fold."""

    rows: Ints
    fold_of_row: Ints  # In the data set's order. A copy of another group's row has `NO_FOLD`.
    count: int
    n_groups: int
    n_copies: int  # Rows that were kept with an earlier row because they repeat it.

    def inside(self, fold: int) -> Ints:
        return self.rows[np.equal(self.fold_of_row[self.rows], fold)]

    def outside(self, *folds: int) -> Ints:
        return self.rows[np.isin(self.fold_of_row[self.rows], [NO_FOLD, *folds], invert=True)]


def deal(dataset: Dataset, seed: int) -> Folds:
    """Spread each class evenly over the folds, and keep each group in one."""
    n_rows = len(dataset.y)
    if n_rows < MIN_ROWS:
        raise InputError(
            f"Only {n_rows} rows have a target, and scoring a model on rows that it has not seen "
            f"takes at least {MIN_ROWS}. Add rows."
        )
    originals = _originals(dataset)
    groups = originals if dataset.groups is None else dataset.groups
    # Merging the groups that share a row could merge them all, so such a copy gets no fold.
    dealt = np.flatnonzero(groups == groups[originals])
    _, first_rows, groups, sizes = np.unique_all(groups[dealt])
    if len(sizes) < MIN_FOLDS:
        raise InputError(
            f"The --group column has only {len(sizes)} distinct values with rows of their own, "
            f"and scoring a model on groups that it has not seen takes at least {MIN_FOLDS}. "
            "Leave out --group."
        )
    rng = np.random.default_rng(seed)
    classes = dataset.y[dealt[first_rows]] if dataset.n_classes else np.zeros(len(sizes))
    dealing_order = np.lexsort((rng.permutation(len(sizes)), -sizes, classes))
    count = min(N_FOLDS, len(sizes))
    fold_of_row = np.full(n_rows, NO_FOLD)
    fold_of_row[dealt] = (np.argsort(dealing_order) % count)[groups]
    n_copies = n_rows - len(sizes) if dataset.groups is None else 0
    return Folds(rng.permutation(n_rows), fold_of_row, count, len(sizes), n_copies)


def _originals(dataset: Dataset) -> Ints:
    """Return the row that each row is a copy of, or itself. A model must not be scored on both.

    Equal rows are not copies if chance explains them, as in a table of a few categories, or if
    their targets differ, as in an experiment with replicates.
    """
    y, n_rows = dataset.y, len(dataset.y)
    _, firsts, kinds, sizes = np.unique_all(_fingerprints(dataset.values))
    if len(firsts) <= _MIN_DISTINCT_ROWS or _are_by_chance(kinds, dataset.values):
        return np.arange(n_rows)
    # Each set of equal rows has one vote, or a few dozen blank rows would outvote all copies.
    n_divided = len(np.unique(kinds[y != y[firsts][kinds]]))
    if n_divided <= 0.1 * np.count_nonzero(sizes > 1):
        return firsts[kinds]
    if _share_equal(y) > _FINE_TARGET:
        return np.arange(n_rows)
    _, firsts, kinds, _ = np.unique_all(kinds * n_rows + np.unique_inverse(y).inverse_indices)
    return firsts[kinds]


def _are_by_chance(kinds: Ints, values: Floats) -> bool:
    """Say whether rows would be equal about as often if the columns were independent."""
    found, expected = _share_equal(kinds), 1.0
    for column in values.T if found else ():
        expected *= _share_equal(column)
        if found > 4 * expected:
            return False
    return True


def _fingerprints(values: Floats) -> NDArray[np.uint64]:
    """Hash each row, since sorting whole rows takes three copies of the table.

    A collision, at odds of about n² / 2⁶⁴, would only keep two rows in one fold.
    """
    factors = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64)
    hashes = []
    for block in np.array_split(values, values.size // _BLOCK_CELLS + 1):
        bits = np.ascontiguousarray(block).view(np.uint64)
        # A round number has only high bits, which a product would push out.
        mixed = (bits ^ (bits >> 32)) * (2 * factors + 1)
        hashes.append(((mixed ^ (mixed >> 29)) * (2 * factors + 1)).sum(axis=1, dtype=np.uint64))
    return np.concatenate(hashes)


def _share_equal(values: NDArray[Any]) -> float:
    """Return the share of all pairs of values that are equal."""
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1) / (len(values) * (len(values) - 1)))
