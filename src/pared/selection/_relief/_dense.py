"""Differences and distances between dense rows, in float64."""

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Bools, Floats, Ints, kernel
from pared._numeric.simd import LANES, load, minimum, splat, store
from pared.selection._relief._dense_estimates import DenseEstimates
from pared.selection._relief._diff import Columns, Ruler, diff, known_diff
from pared.selection._relief._neighbors import IN_DOUBT, Pairs
from pared.selection._relief._points import MISSING_POSITION, key_weights

_PAIRS_TOGETHER = 10
_STRIP_COLUMNS = 256  # The pairs' rows stay in cache over so many.


class DenseRows:
    """Dense rows, left unscaled: subtracting first loses nothing to an offset, and saves a copy."""

    def __init__(self, values: NDArray[np.floating], columns: Columns) -> None:
        self._values = np.ascontiguousarray(values, np.float64).view()
        self._values.flags.writeable = False  # Always, so that kernels compile only once.
        self._columns = columns

    def keys(self) -> Floats:
        values, columns = self._values, self._columns
        keys = np.empty(len(values))
        _keys(values, columns.low, columns.per_span, key_weights(values.shape[1]), keys)
        return keys

    def equal(self, first: Ints, second: Ints) -> Bools:
        a, b = self._values[first], self._values[second]
        return np.asarray(((a == b) | (np.isnan(a) & np.isnan(b))).all(axis=1))

    def space(self, rows: Ints, n_jobs: int | None) -> "DenseSpace":
        return DenseSpace(self._values, rows, self._columns, n_jobs)


@kernel(reassociate=True, uncounted=True)
def _keys(values: Floats, low: Floats, per_span: Floats, weights: Floats, out: Floats) -> None:
    for row in range(values.shape[0]):
        key = 0.0
        for column in range(values.shape[1]):
            position = (values[row, column] - low[column]) * per_span[column]
            key += weights[column] * (MISSING_POSITION if np.isnan(position) else position)
        out[row] = key


class DenseSpace:
    """The `Space` of the points `values[rows]`."""

    def __init__(self, values: Floats, rows: Ints, columns: Columns, n_jobs: int | None) -> None:
        self._table = values, rows, columns.ruler, not columns.incomplete.any()
        self.estimate = DenseEstimates(values, rows, columns, n_jobs)
        self.margin = self.estimate.margin

    def measure(self, pairs: Pairs, distances: Floats) -> None:
        _measure(*self._table, pairs, distances)

    def add_diffs(self, pairs: Pairs, weights: Floats, squared: bool, totals: Floats) -> None:
        values, rows, ruler, complete = self._table
        n_in_vectors = values.shape[1] // LANES * LANES if complete else 0
        if n_in_vectors:
            _add_known_diffs(values, rows, ruler.scale, pairs, weights, squared, totals)
        _add_diffs(*self._table, n_in_vectors, pairs, weights, squared, totals)


@kernel(inline=True, uncounted=True)
def _cell_diff(a: Floats, b: Floats, column: int, ruler: Ruler, complete: bool) -> float:
    if complete:
        return known_diff(a[column], b[column], ruler.scale[column])
    return diff(
        a[column], b[column], ruler.scale[column], ruler.middle[column], ruler.unknown[column]
    )


@kernel(reassociate=True, uncounted=True)
def _measure(
    values: Floats, rows: Ints, ruler: Ruler, complete: bool, pairs: Pairs, distances: Floats
) -> None:
    for pair in range(len(pairs.queries)):
        if distances[pair] == IN_DOUBT:
            a, b = values[rows[pairs.queries[pair]]], values[rows[pairs.neighbors[pair]]]
            distance = 0.0
            for column in range(len(a)):
                distance += _cell_diff(a, b, column, ruler, complete)
            distances[pair] = distance


@kernel(uncounted=True)
def _add_diffs(
    values: Floats,
    rows: Ints,
    ruler: Ruler,
    complete: bool,
    first_column: int,
    pairs: Pairs,
    weights: Floats,
    squared: bool,
    totals: Floats,
) -> None:
    for pair in range(len(pairs.queries)):
        weight = weights[pair]
        if weight != 0:
            a, b = values[rows[pairs.queries[pair]]], values[rows[pairs.neighbors[pair]]]
            for column in range(np.uint64(first_column), np.uint64(len(a))):
                gap = _cell_diff(a, b, column, ruler, complete)
                totals[column] += weight * (gap * gap if squared else gap)


@kernel(uncounted=True)
def _add_known_diffs(
    values: Floats,
    rows: Ints,
    scale: Floats,
    pairs: Pairs,
    weights: Floats,
    squared: bool,
    totals: Floats,
) -> None:
    """Add `known_diff` for whole vectors of columns.

    A few pairs advance together, so that their rows are fetched at once and a sum is seldom stored.
    """
    for strip in range(0, values.shape[1], _STRIP_COLUMNS):
        stop = min(strip + _STRIP_COLUMNS, values.shape[1]) - LANES + 1
        for first in range(0, len(weights), _PAIRS_TOGETHER):
            for column in range(strip, stop, LANES):
                sums, scales = load(totals, column), load(scale, column)
                for pair in range(first, min(first + _PAIRS_TOGETHER, len(weights))):
                    at = np.uint64(pair)
                    a = load(values, (rows[np.uint64(pairs.queries[at])], column))
                    b = load(values, (rows[np.uint64(pairs.neighbors[at])], column))
                    gaps = minimum(abs(a - b) * scales, splat(1.0))
                    sums += splat(weights[at]) * (gaps * gaps if squared else gaps)
                store(totals, column, sums)
