"""Differences and distances between sparse rows, which touch only the cells that are stored."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pared._numeric import Bools, Floats, Ints, Singles, kernel
from pared.selection._relief._diff import Columns, Ruler, diff
from pared.selection._relief._neighbors import IN_DOUBT, Margin, Pairs
from pared.selection._relief._points import MISSING_POSITION, key_weights


class SparseRows:
    """Sparse rows with sorted indices."""

    def __init__(self, values: csr_array, columns: Columns) -> None:
        self._values, self._columns = values.astype(np.float64, copy=False), columns

    def keys(self) -> Floats:
        """Return the keys of the same rows stored densely, less a constant."""
        values, columns = self._values.copy(), self._columns
        missing = columns.low + MISSING_POSITION * columns.span
        values.data = np.where(np.isnan(values.data), missing[values.indices], values.data)
        return np.asarray(values @ (key_weights(values.shape[1]) * columns.per_span))

    def equal(self, first: Ints, second: Ints) -> Bools:
        values = self._values.copy()
        values.data[np.isnan(values.data)] = np.inf
        return np.asarray((values[first] != values[second]).sum(axis=1) == 0)

    def space(self, rows: Ints, n_jobs: int | None) -> "SparseSpace":
        return SparseSpace(self._values[rows], self._columns)


class _Lines(NamedTuple):
    """The rows of a CSR matrix, or the columns of a CSC one."""

    starts: Ints
    places: Ints
    values: Floats


def _lines(matrix: csr_array) -> _Lines:
    return _Lines(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)


class SparseSpace:
    """A distance is the two points' distances from zero, corrected in the columns they share."""

    def __init__(self, points: csr_array, columns: Columns) -> None:
        self._ruler = columns.ruler
        self._points, self._by_column = _lines(points), _lines(csr_array(points.T))
        self._from_zero = np.empty(points.nnz)
        _diffs_from_zero(self._by_column, self._ruler, self._from_zero)
        sizes = np.bincount(self._by_column.places, self._from_zero, points.shape[0])
        self._sizes = sizes.astype(np.float64)
        # A sum has at most so many terms, none above 1. Float32 only stores the result.
        n_terms = 4 * int(np.diff(points.indptr).max())
        rounding = n_terms**2 * 2.0**-52
        tolerance = columns.tolerance + rounding
        self.margin = Margin(1 + 2.0**-21, tolerance + 4 * rounding, tolerance)

    def estimate(self, queries: Ints, out: Singles) -> None:
        _estimate(
            self._points, self._by_column, self._from_zero, self._sizes, self._ruler,
            queries, np.empty(len(self._sizes)), out,
        )  # fmt: skip

    def measure(self, pairs: Pairs, distances: Floats) -> None:
        _measure(self._points, self._ruler, pairs, distances)

    def add_diffs(self, pairs: Pairs, weights: Floats, squared: bool, totals: Floats) -> None:
        _add_diffs(self._points, self._ruler, pairs, weights, squared, totals)


@kernel(inline=True, uncounted=True)
def _cell_diff(a: float, b: float, column: int, ruler: Ruler) -> float:
    return diff(a, b, ruler.scale[column], ruler.middle[column], ruler.unknown[column])


@kernel(uncounted=True)
def _diffs_from_zero(by_column: _Lines, ruler: Ruler, out: Floats) -> None:
    for column in range(len(ruler.scale)):
        for at in range(by_column.starts[column], by_column.starts[column + 1]):
            out[at] = _cell_diff(by_column.values[at], 0.0, column, ruler)


@kernel(uncounted=True)
def _estimate(
    points: _Lines,
    by_column: _Lines,
    from_zero: Floats,
    sizes: Floats,
    ruler: Ruler,
    queries: Ints,
    sums: Floats,
    out: Singles,
) -> None:
    for place, query in enumerate(queries):
        for point in range(len(sizes)):
            sums[point] = sizes[point] + sizes[query]
        for cell in range(points.starts[query], points.starts[query + 1]):
            column, value = points.places[cell], points.values[cell]
            scale, middle, unknown = (
                ruler.scale[column],
                ruler.middle[column],
                ruler.unknown[column],
            )
            own = diff(value, 0.0, scale, middle, unknown)
            # Unsigned, so that Numba adds no test for a negative index.
            first, last = by_column.starts[column], by_column.starts[column + 1]
            for at in range(np.uint64(first), np.uint64(last)):
                gap = diff(value, by_column.values[at], scale, middle, unknown)
                sums[np.uint64(by_column.places[at])] += gap - own - from_zero[at]
        for point in range(len(sizes)):
            out[place, point] = sums[point]


@kernel(inline=True, uncounted=True)
def _next_diff(
    points: _Lines, ruler: Ruler, a: int, a_end: int, b: int, b_end: int
) -> tuple[int, float, int, int]:
    """Walk two rows in step. Return their next column, its difference, and where to go on."""
    beyond = len(ruler.scale)
    a_column = points.places[a] if a < a_end else beyond
    b_column = points.places[b] if b < b_end else beyond
    column = min(a_column, b_column)
    a_value = points.values[a] if a_column == column else 0.0
    b_value = points.values[b] if b_column == column else 0.0
    gap = _cell_diff(a_value, b_value, column, ruler)
    return column, gap, a + (a_column == column), b + (b_column == column)


@kernel(inline=True, uncounted=True)
def _cells(points: _Lines, point: int) -> tuple[int, int]:
    return points.starts[point], points.starts[point + 1]


@kernel(uncounted=True)
def _measure(points: _Lines, ruler: Ruler, pairs: Pairs, distances: Floats) -> None:
    for pair in range(len(pairs.queries)):
        if distances[pair] == IN_DOUBT:
            a, a_end = _cells(points, pairs.queries[pair])
            b, b_end = _cells(points, pairs.neighbors[pair])
            distances[pair] = 0.0
            while a < a_end or b < b_end:
                _, gap, a, b = _next_diff(points, ruler, a, a_end, b, b_end)
                distances[pair] += gap


@kernel(uncounted=True)
def _add_diffs(
    points: _Lines, ruler: Ruler, pairs: Pairs, weights: Floats, squared: bool, totals: Floats
) -> None:
    for pair in range(len(pairs.queries)):
        if weights[pair] != 0:
            a, a_end = _cells(points, pairs.queries[pair])
            b, b_end = _cells(points, pairs.neighbors[pair])
            while a < a_end or b < b_end:
                column, gap, a, b = _next_diff(points, ruler, a, a_end, b, b_end)
                totals[column] += weights[pair] * (gap * gap if squared else gap)
