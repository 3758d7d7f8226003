"""The weights of Relief-F (Kononenko 1994) and RReliefF (Robnik-Šikonja and Kononenko 2003)."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pared._numeric import Floats, Ints, kernel, map_blocks
from pared._numeric.simd import LANES
from pared.selection._features import Features
from pared.selection._relief._dense import DenseRows
from pared.selection._relief._dense_estimates import TILE_QUERIES
from pared.selection._relief._diff import Columns
from pared.selection._relief._neighbors import NeighborFinder, Pairs
from pared.selection._relief._points import merge_rows
from pared.selection._relief._sparse import SparseRows
from pared.selection._target import Target

# A block's estimates stay in cache, and its queries share one pass over the points.
_BLOCK_PAIRS = 2**18
_MIN_BLOCK_QUERIES, _MAX_BLOCK_QUERIES = 8, 64
_MIN_BLOCKS = 4
# Blocks run in rounds, so that their sums do not pile up when there are many columns.
_ROUND_CELLS = 2**21
_MIN_ROUND_BLOCKS = 16
# Less work than this is over before another thread has woken.
_MIN_THREADED_CELLS = 2**21


class Form(NamedTuple):
    """Which member of the family to compute."""

    n_neighbors: int
    squared: bool
    by_share: bool  # A miss counts for its class's share of all rows, not of the other classes'.


def relief_weights(
    features: Features, target: Target, form: Form, scored: Ints, n_jobs: int | None
) -> Floats:
    """Return a weight for each column, from the rows at the sorted places `scored`.

    The places are in the order of `Points.members`, so a sample does not depend on row order.
    """
    if target.task == "classification":
        search = _Search(features, target.values, target.values, form, scored, n_jobs)
        return _class_weights(search, np.bincount(target.values), form.by_share)
    one_class = np.zeros(len(target.values), np.int64)
    search = _Search(features, one_class, target.values, form, scored, n_jobs)
    return _number_weights(search, target.values, form.squared)


class _Search:
    """The scored points and their neighbours, a block at a time."""

    def __init__(
        self,
        features: Features,
        classes: Ints,
        targets: Floats | Ints,
        form: Form,
        scored: Ints,
        n_jobs: int | None,
    ) -> None:
        values, columns = features.values, Columns(*features)
        rows = (
            SparseRows(values, columns)
            if isinstance(values, csr_array)
            else DenseRows(values, columns)
        )
        self.points = merge_rows(rows, classes, targets)
        self.scored, self.scored_starts = scored, np.searchsorted(scored, self.points.starts)
        self._space = rows.space(self.points.rows, n_jobs)
        self._form, self._n_columns, self._n_jobs = form, values.shape[1], n_jobs

    def _block_size(self, n_queries: int) -> int:
        n_points = len(self.points.rows)
        if n_queries * n_points * (self._n_columns + LANES) >= _MIN_THREADED_CELLS:
            most = min(_BLOCK_PAIRS // n_points, _MAX_BLOCK_QUERIES, -(-n_queries // _MIN_BLOCKS))
            n_queries = max(most, _MIN_BLOCK_QUERIES)
        return -(-n_queries // TILE_QUERIES) * TILE_QUERIES

    def sum_diffs(self, weigh: Callable[[Pairs], Floats]) -> tuple[Floats, Floats]:
        """Sum the pairs' differences under each row of `weigh(pairs)`, and sum those rows."""
        all_queries = np.flatnonzero(np.diff(self.scored_starts))
        block_size = self._block_size(len(all_queries))
        round_size = max(_ROUND_CELLS // self._n_columns, _MIN_ROUND_BLOCKS) * block_size
        k = min(self._form.n_neighbors, len(self.points.members))
        this_thread = threading.local()

        def work(start: int, stop: int) -> Floats:
            if not hasattr(this_thread, "find"):
                this_thread.find = NeighborFinder(self._space, self.points, k, block_size)
            pairs = this_thread.find(queries[start:stop])
            weights = weigh(pairs)
            sums = np.zeros((len(weights), self._n_columns + 1))
            for row, totals in zip(weights, sums, strict=True):
                self._space.add_diffs(pairs, row, self._form.squared, totals)
                totals[-1] = row.sum()
            return sums

        sums = np.zeros((1, 1))
        for first in range(0, len(all_queries), round_size):
            queries = all_queries[first : first + round_size]
            sums = sums + sum(map_blocks(work, len(queries), block_size, self._n_jobs))
        return sums[:, :-1], sums[:, -1]


def _class_weights(search: _Search, class_sizes: Ints, by_share: bool) -> Floats:
    """Average, over the rows, the difference from the misses less that from the hits."""
    priors = class_sizes / class_sizes.sum()
    others = np.ones_like(priors) if by_share else 1 - priors

    def weigh(pairs: Pairs) -> Floats:
        _weigh_by_class(pairs, search.points.classes, search.scored_starts, priors, others)
        return pairs.shares[None]

    (totals,), _ = search.sum_diffs(weigh)
    return np.asarray(totals / len(search.scored))


@kernel(uncounted=True)
def _weigh_by_class(
    pairs: Pairs, classes: Ints, scored_starts: Ints, priors: Floats, others: Floats
) -> None:
    for pair, query in enumerate(pairs.queries):
        own, other = classes[query], classes[pairs.neighbors[pair]]
        n_scored = scored_starts[query + 1] - scored_starts[query]
        pairs.shares[pair] *= n_scored * (-1.0 if other == own else priors[other] / others[own])


def _number_weights(search: _Search, targets: Floats, squared: bool) -> Floats:
    """Return P(column differs | target differs) − P(column differs | target is the same)."""
    targets = targets[search.points.members] / 2  # Halved, so that the range cannot overflow.
    targets = (targets - targets.min()) / np.ptp(targets)
    scored_targets = targets[search.scored]

    def weigh(pairs: Pairs) -> Floats:
        weights = np.empty((2, len(pairs.shares)))
        _weigh_by_target(
            pairs, targets, search.points.starts, scored_targets, search.scored_starts,
            squared, weights,
        )  # fmt: skip
        return weights

    totals, masses = search.sum_diffs(weigh)
    # A condition that no pair meets says nothing about any column.
    different, same = totals / np.where(masses > 0, masses, np.inf)[:, None]
    return np.asarray(different - same)


@kernel(uncounted=True)
def _weigh_by_target(
    pairs: Pairs,
    targets: Floats,
    starts: Ints,
    scored_targets: Floats,
    scored_starts: Ints,
    squared: bool,
    out: Floats,
) -> None:
    """Split each pair's share into a part whose targets differ and a part whose targets agree."""
    for pair, query in enumerate(pairs.queries):
        point = pairs.neighbors[pair]
        own = scored_targets[scored_starts[query] : scored_starts[query + 1]]
        others = targets[starts[point] : starts[point + 1]]
        gaps = _sum_of_squared_gaps(own, others) if squared else _sum_of_gaps(own, others)
        differing = gaps / (len(others) - (point == query))
        out[0, pair] = pairs.shares[pair] * differing
        out[1, pair] = pairs.shares[pair] * (len(own) - differing)


@kernel(inline=True, uncounted=True)
def _sum_of_gaps(a: Floats, b: Floats) -> float:
    """Sum |a − b| over all pairs of two sorted lists: each step counts for the pairs across it."""
    if len(a) == len(b) == 1:
        return float(abs(a[0] - b[0]))
    i = j = 0
    total = last = 0.0
    while i < len(a) or j < len(b):
        is_a = j == len(b) or (i < len(a) and a[i] < b[j])
        value = a[i] if is_a else b[j]
        total += (value - last) * (i * (len(b) - j) + j * (len(a) - i))
        i, j, last = i + is_a, j + (not is_a), value
    return total


@kernel(inline=True, uncounted=True)
def _sum_of_squared_gaps(a: Floats, b: Floats) -> float:
    """Sum (a − b)² over all pairs. Measured from one of them, equal values give exactly 0."""
    a_sum = b_sum = squares = 0.0
    for value in a:
        a_sum, squares = a_sum + (value - a[0]), squares + len(b) * (value - a[0]) ** 2
    for value in b:
        b_sum, squares = b_sum + (value - a[0]), squares + len(a) * (value - a[0]) ** 2
    return squares - 2 * a_sum * b_sum
