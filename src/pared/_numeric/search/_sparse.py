"""The search of sparse rows, which touches only the columns that a query has.

A distance is the two rows' sizes (Σx², or Σ|x|) less a term for each column that they share. That
cancels, so it only filters: with d columns, its error and that of the distance itself are together
below 16 (d + 2) 2⁻⁵³ times the sizes, and each size is shrunk by twice that share.
"""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from pared._numeric import Floats, Ints, kernel
from pared._numeric.search._distance import COSINE, MANHATTAN, measure
from pared._numeric.search._found import Found, admit
from pared._numeric.search.heaps import NO_ROW
from pared._numeric.simd import LANES

_Compressed = tuple[Ints, Ints, Floats]  # Where each line starts; its places; its values.
_Scratch = tuple[int, Floats, Ints]  # Columns in all; two dense rows; each lane's next place.

_UNDERFLOW = 1e-300
_LARGEST_SIZE = 1e300
_TAKEN = -np.inf


class SparseScan:
    """Sparse rows, stored both by row and by column."""

    def __init__(self, rows: csr_array, metric: int) -> None:
        self._metric, self._n_columns = metric, rows.shape[1]
        self._rows, self._columns = _arrays(rows), _arrays(csr_array(rows.T))
        self._sizes = self._shrunk_sizes(self._rows)
        self._longest = int(np.diff(rows.indptr).max())
        self._query_nanoseconds = rows.shape[0] + rows.nnz / 10

    def choose(self, n_queries: int, k: int, n_jobs: int | None) -> tuple[Self, float]:
        """Return the one way to search sparse rows, and roughly its nanoseconds for one query."""
        return self, self._query_nanoseconds + 1000 * k

    def _shrunk_sizes(self, rows: _Compressed) -> Floats:
        sizes = np.empty(len(rows[0]) - 1)
        _sizes(self._metric == MANHATTAN, rows, 1 - (self._n_columns + 2) * 2.0**-48, sizes)
        return sizes

    def fill(self, queries: csr_array, found: Found) -> float:
        """Admit every row that could get in, and estimate the nanoseconds that it took."""
        arrays = _arrays(queries)
        most_values = self._longest + int(np.diff(queries.indptr).max())
        pair = np.zeros((2, min(self._n_columns, LANES * (most_values + 2))))
        scratch = self._n_columns, pair, np.empty(LANES, np.int64)
        _scan(
            self._metric, self._rows, self._columns, self._sizes,
            arrays, self._shrunk_sizes(arrays), np.empty(len(self._sizes)), scratch,
            Found.nearest(*found.indices.shape), found,
        )  # fmt: skip
        return len(found.distances) * self._query_nanoseconds


def _arrays(rows: csr_array) -> _Compressed:
    """Return copies with a spare last entry, so that a merge may look one past any row."""
    places, values = (
        np.append(rows.indices, 0).astype(np.int64, copy=False),
        np.append(rows.data, 0.0),
    )
    return rows.indptr.astype(np.int64), places, values


@kernel
def _sizes(manhattan: bool, rows: _Compressed, factor: float, out: Floats) -> None:
    starts, _, values = rows
    for row in range(len(out)):
        size = 0.0
        for at in range(starts[row], starts[row + 1]):
            size += abs(values[at]) if manhattan else values[at] ** 2
        # A score of NaN is never above a limit, so a row that could overflow is always measured.
        out[row] = factor * size - _UNDERFLOW if size < _LARGEST_SIZE else np.nan


@kernel(uncounted=True)
def _scan(
    metric: int,
    rows: _Compressed,
    columns: _Compressed,
    sizes: Floats,
    queries: _Compressed,
    query_sizes: Floats,
    scores: Floats,
    scratch: _Scratch,
    likely: Found,
    found: Found,
) -> None:
    distances = found.distances
    for query in range(len(distances)):
        for row in range(len(scores)):
            scores[row] = sizes[row] + query_sizes[query]
        _subtract_shared(metric == MANHATTAN, columns, queries, query, scores)
        # The lowest scores go first, which spares measuring rows that they would push out.
        if not len(found.listed):
            _choose_lowest(scores, likely, query)
            for row in likely.indices[query]:
                if row != NO_ROW:
                    admit(found, query, _measure(metric, rows, row, queries, query, scratch), row)
                    scores[row] = _TAKEN
        limit = _limit(metric, distances[query, 0])
        for row in range(len(scores)):
            if not (scores[row] > limit or scores[row] == _TAKEN):
                admit(found, query, _measure(metric, rows, row, queries, query, scratch), row)
                limit = _limit(metric, distances[query, 0])


@kernel(uncounted=True)
def _choose_lowest(scores: Floats, likely: Found, query: int) -> None:
    limit = np.inf
    for row in range(len(scores)):
        if scores[row] < limit:
            admit(likely, query, scores[row], row)
            limit = likely.distances[query, 0]


@kernel(inline=True)
def _limit(metric: int, distance: float) -> float:
    if metric == MANHATTAN:
        return distance
    return 2 * distance if metric == COSINE else distance * distance


@kernel
def _subtract_shared(
    manhattan: bool, columns: _Compressed, queries: _Compressed, query: int, scores: Floats
) -> None:
    column_starts, rows, values = columns
    query_starts, query_columns, query_values = queries
    for cell in range(query_starts[query], query_starts[query + 1]):
        column, value = query_columns[cell], query_values[cell]
        # Unsigned, so that Numba adds no test for a negative index.
        for at in range(np.uint64(column_starts[column]), np.uint64(column_starts[column + 1])):
            other = values[at]
            shared = (
                abs(value) + abs(other) - abs(value - other) if manhattan else 2 * value * other
            )
            scores[np.uint64(rows[at])] -= shared


@kernel(uncounted=True)
def _measure(
    metric: int, rows: _Compressed, row: int, queries: _Compressed, query: int, scratch: _Scratch
) -> float:
    """Merge a row and a query into two short dense rows, and measure those.

    Each column keeps its lane and its order, so the distance is that of the dense rows exactly.
    """
    row_starts, row_columns, row_values = rows
    query_starts, query_columns, query_values = queries
    n_columns, pair, next_places = scratch
    n_odd = n_columns % LANES
    for lane in range(LANES):
        next_places[lane] = n_odd + lane
    at, row_end = np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])
    cell, query_end = np.uint64(query_starts[query]), np.uint64(query_starts[query + 1])
    farthest = min(n_columns, n_odd + LANES) - 1
    # No branch, because which of the two has the next column cannot be predicted.
    while (at < row_end) | (cell < query_end):
        row_column = row_columns[at] + (at == row_end) * n_columns
        query_column = query_columns[cell] + (cell == query_end) * n_columns
        place = column = min(row_column, query_column)
        if column >= n_odd:
            lane = (column - n_odd) % LANES
            place = next_places[lane]
            next_places[lane] += LANES
            farthest = max(farthest, place)
        pair[0, place] = row_values[at] * (row_column == column)
        pair[1, place] = query_values[cell] * (query_column == column)
        at += np.uint64(row_column == column)
        cell += np.uint64(query_column == column)
    width = farthest + 1 + (n_odd - farthest - 1) % LANES
    distance = measure(metric, pair, 0, pair, 1, width)
    for place in range(width):
        pair[0, place] = pair[1, place] = 0.0
    return distance
