"""Each point's k nearest rows in every class, with ties at the k-th place shared equally.

Estimates decide wherever their error cannot matter. Only a pair that might be either side of the
k-th place is measured in float64.
"""

from typing import NamedTuple, Protocol

import numpy as np

from pared._numeric import Floats, Ints, Singles, kernel
from pared._numeric._uncounted import uncounted
from pared._numeric.search.heaps import empty_heaps, offer
from pared._numeric.search.tiles import PANEL_ROWS, aligned_singles
from pared._numeric.simd import LANES, at_most, load, lowest_bit, minimum, splat, store
from pared.selection._relief._points import Points

# What a pair has for a distance until it is measured, and if it need not be.
IN_DOUBT, SURELY_NEAR = -2.0, -1.0


class Margin(NamedTuple):
    """If one distance is below another, or ties with it, and the other is estimated as e, then
    the first is estimated as at most `stretch * (e + slack)`."""

    stretch: float
    slack: float
    tolerance: float  # Float64 distances this close are tied.


class Pairs(NamedTuple):
    """Points and their neighbours. The shares of one point's neighbours in one class sum to 1."""

    queries: Ints
    neighbors: Ints
    shares: Floats


class Space(Protocol):
    """Distances between points."""

    margin: Margin

    def estimate(self, queries: Ints, out: Singles) -> None:
        """Set `out[i, p]` to about the distance from `queries[i]` to point p."""

    def measure(self, pairs: Pairs, distances: Floats) -> None:
        """Replace each distance that is `IN_DOUBT` with the true one."""

    def add_diffs(self, pairs: Pairs, weights: Floats, squared: bool, totals: Floats) -> None:
        """Add to each column's total its difference in each pair, times the pair's weight."""


class NeighborFinder:
    """One thread's working memory, enough for a block of queries that tie with every point."""

    def __init__(self, space: Space, points: Points, k: int, block_size: int) -> None:
        self._space, self._points = space, points
        n_points, n_classes = len(points.rows), len(points.class_starts) - 1
        # Tiles write whole panels, and a scan reads one vector past the last point.
        self._estimates = aligned_singles(block_size, (n_points // PANEL_ROWS + 2) * PANEL_ROWS)
        room = block_size * n_points
        self._pairs = Pairs(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
        self._distances = np.empty(room)
        self._list_starts = np.zeros(block_size * n_classes + 1, np.int64)
        self._heap = empty_heaps(1, k)
        self._minima = np.empty((2 * k // LANES + 1) * LANES, np.float32)

    def __call__(self, queries: Ints) -> Pairs:
        """Return the neighbours of some points. The next call overwrites them."""
        space, points, distances = self._space, self._points, self._distances
        list_starts = self._list_starts[: len(queries) * (len(points.class_starts) - 1) + 1]
        space.estimate(queries, self._estimates)
        _shortlist(
            self._estimates, queries, points.counts, points.class_starts, space.margin,
            self._heap, self._minima, self._pairs, distances, list_starts,
        )  # fmt: skip
        pairs = Pairs(*(array[: list_starts[-1]] for array in self._pairs))
        space.measure(pairs, distances)
        _share_out(distances, list_starts, space.margin.tolerance, self._heap, pairs.shares)
        return pairs


_Heap = tuple[Floats, Ints]


@uncounted
@kernel
def _shortlist(
    estimates: Singles,
    queries: Ints,
    counts: Ints,
    class_starts: Ints,
    margin: Margin,
    heap: _Heap,
    minima: Singles,
    pairs: Pairs,
    distances: Floats,
    list_starts: Ints,
) -> None:
    """List the possible neighbours of each query in each class. A share is a count of rows yet."""
    n_classes = len(class_starts) - 1
    end = 0
    for place, query in enumerate(queries):
        row = estimates[place]
        if counts[query] == 1:
            row[query] = np.inf
        for label in range(n_classes):
            first, last, start = class_starts[label], class_starts[label + 1], end
            limit = splat(np.float32(_reach(margin, _ceiling(row, first, last, heap, minima))))
            for at in range(first, last, LANES):
                near = at_most(load(row, at), limit) & ((1 << min(LANES, last - at)) - 1)
                while near:
                    point = at + lowest_bit(near)
                    near &= near - 1
                    pairs.neighbors[end], distances[end] = point, row[point]
                    pairs.shares[end] = counts[point] - (point == query)
                    end += pairs.shares[end] > 0
            end = _triage(pairs, distances, start, end, margin, heap)
            for pair in range(start, end):
                pairs.queries[pair] = query
            list_starts[place * n_classes + label + 1] = end


@uncounted
@kernel(inline=True)
def _reach(margin: Margin, estimate: float) -> float:
    return margin.stretch * (estimate + margin.slack)


@uncounted
@kernel(inline=True)
def _ceiling(row: Singles, first: int, last: int, heap: _Heap, minima: Singles) -> float:
    """Return a value just above the k-th lowest of `row[first:last]`, or equal to it.

    It is the k-th lowest among the minima of over 2k groups, which take no branch to find.
    """
    if last - first < len(minima):
        return np.inf
    for group in range(0, len(minima), LANES):
        lowest = splat(np.float32(np.inf))
        for at in range(first + group, last - LANES + 1, len(minima)):
            lowest = minimum(load(row, at), lowest)
        store(minima, group, lowest)
    _clear(heap)
    for value in minima:
        offer(heap[0], heap[1], 0, np.float64(value), 0)
    return float(heap[0][0, 0])


@uncounted
@kernel(inline=True)
def _triage(
    pairs: Pairs, distances: Floats, start: int, stop: int, margin: Margin, heap: _Heap
) -> int:
    """Drop the pairs that are surely too far, mark the others, and return where they now end."""
    kth = _kth_lowest(distances, pairs.shares, start, stop, heap)
    end, n_rows = start, 0.0
    for pair in range(start, stop):
        estimate = distances[pair]
        pairs.neighbors[end], pairs.shares[end] = pairs.neighbors[pair], pairs.shares[pair]
        distances[end] = SURELY_NEAR if _reach(margin, estimate) < kth else IN_DOUBT
        kept = estimate <= _reach(margin, kth)
        n_rows += kept * pairs.shares[end]
        end += kept
    if n_rows <= heap[0].shape[1]:
        for pair in range(start, end):
            distances[pair] = SURELY_NEAR
    return end


@uncounted
@kernel
def _share_out(
    distances: Floats, list_starts: Ints, tolerance: float, heap: _Heap, shares: Floats
) -> None:
    """Turn counts of rows into shares. Rows that tie with the k-th split the places left."""
    for which in range(len(list_starts) - 1):
        start, stop = list_starts[which], list_starts[which + 1]
        kth = _kth_lowest(distances, shares, start, stop, heap)
        n_nearer = n_tied = 0.0
        for pair in range(start, stop):
            n_nearer += shares[pair] * (distances[pair] < kth - tolerance)
            n_tied += shares[pair] * (abs(distances[pair] - kth) <= tolerance)
        n_places = min(heap[0].shape[1], n_nearer + n_tied)
        nearer_share, tied_share = 1 / n_places, (n_places - n_nearer) / (n_tied * n_places)
        for pair in range(start, stop):
            if distances[pair] < kth - tolerance:
                shares[pair] *= nearer_share
            else:
                shares[pair] *= tied_share * (abs(distances[pair] - kth) <= tolerance)


@uncounted
@kernel
def _kth_lowest(values: Floats, counts: Floats, start: int, stop: int, heap: _Heap) -> float:
    """Return the k-th lowest of values that occur so many times. With at most k, infinity."""
    k = heap[0].shape[1]
    n_values = 0.0
    for at in range(start, stop):
        n_values += counts[at]
    if n_values <= k:
        return np.inf
    _clear(heap)
    for at in range(start, stop):
        for _ in range(min(int(counts[at]), k)):
            offer(heap[0], heap[1], 0, values[at], 0)
    return float(heap[0][0, 0])


@uncounted
@kernel(inline=True)
def _clear(heap: _Heap) -> None:
    for place in range(heap[0].shape[1]):
        heap[0][0, place] = np.inf
