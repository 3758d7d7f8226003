"""Each point's k nearest rows in every class, with ties at the k-th place shared equally.

Estimates decide wherever their error cannot matter. Only a pair that might be either side of the
k-th place is measured in float64.
"""

from typing import NamedTuple, Protocol

import numpy as np

from pared._numeric import Floats, Ints, Singles, aligned, kernel
from pared._numeric.search.heaps import empty_heaps
from pared._numeric.search.tiles import PANEL_ROWS
from pared._numeric.simd import LANES, at_most, load, lowest_bit, splat
from pared.selection._counting import first_lanes
from pared.selection._relief._kth import Heap, empty_minima, kth_ceiling, kth_lowest
from pared.selection._relief._points import Points

# What a pair has for a distance until it is measured, and if it need not be.
IN_DOUBT, SURELY_NEAR = -2.0, -1.0


class Margin(NamedTuple):
    """How far estimates can be trusted.

    If a distance is estimated as e, no distance that is lower or tied with it is estimated above
    `stretch * (e + slack)`, the reach of e.
    """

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
        self._estimates = aligned(np.float32, block_size, (n_points // PANEL_ROWS + 2) * PANEL_ROWS)
        room = block_size * n_points
        self._pairs = Pairs(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
        self._distances = np.empty(room + LANES)
        self._list_starts = np.zeros(block_size * n_classes + 1, np.int64)
        self._heap = empty_heaps(1, k)
        self._minima = empty_minima(k)

    def __call__(self, queries: Ints) -> Pairs:
        """Return the neighbours of some points. The next call overwrites them."""
        space, points, distances = self._space, self._points, self._distances
        list_starts = self._list_starts[: len(queries) * (len(points.class_starts) - 1) + 1]
        space.estimate(queries, self._estimates)
        _shortlist(
            self._estimates, queries, points.counts, points.class_starts, space.margin,
            self._heap, self._minima, self._pairs, distances, list_starts,
        )  # fmt: skip
        pairs = Pairs._make(array[: list_starts[-1]] for array in self._pairs)
        space.measure(pairs, distances)
        _share_out(distances, list_starts, space.margin.tolerance, self._heap, pairs.shares)
        return pairs


@kernel(uncounted=True)
def _shortlist(
    estimates: Singles,
    queries: Ints,
    counts: Ints,
    class_starts: Ints,
    margin: Margin,
    heap: Heap,
    minima: Singles,
    pairs: Pairs,
    distances: Floats,
    list_starts: Ints,
) -> None:
    """List each query's possible neighbours in each class, with their counts of rows as shares."""
    n_classes, k = len(class_starts) - 1, heap[0].shape[1]
    end = list_starts[0]  # A literal 0 would compile each callee twice.
    for place, query in enumerate(queries):
        row = estimates[place]
        if counts[query] == 1:
            row[query] = np.inf  # A row is not its own neighbour, but its copies are.
        for label in range(n_classes):
            first, last, start = class_starts[label], class_starts[label + 1], end
            ceiling = kth_ceiling(row, first, last, k, minima)
            limit = splat(np.float32(_reach(margin, ceiling)))
            for at in range(first, last, LANES):
                near = at_most(load(row, at), limit) & first_lanes(last - at)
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


@kernel(inline=True, uncounted=True)
def _reach(margin: Margin, estimate: float) -> float:
    return margin.stretch * (estimate + margin.slack)


@kernel(uncounted=True)
def _triage(
    pairs: Pairs, distances: Floats, start: int, stop: int, margin: Margin, heap: Heap
) -> int:
    """Drop the pairs that are surely too far, mark the others, and return where they now end."""
    kth = kth_lowest(distances, pairs.shares, start, stop, heap)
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


@kernel(uncounted=True)
def _share_out(
    distances: Floats, list_starts: Ints, tolerance: float, heap: Heap, shares: Floats
) -> None:
    """Turn counts of rows into shares. Rows that tie with the k-th split the places left."""
    for which in range(len(list_starts) - 1):
        start, stop = list_starts[which], list_starts[which + 1]
        kth = kth_lowest(distances, shares, start, stop, heap)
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
