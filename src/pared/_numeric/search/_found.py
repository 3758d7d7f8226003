"""Where a search puts the rows that it has measured: in heaps, or for a radius in one list."""

from typing import NamedTuple, Self

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared._numeric._uncounted import uncounted
from pared._numeric.search.heaps import empty_heaps, offer, precedes

_QUERY, _ROW, _DISTANCE = range(3)


class Found(NamedTuple):
    """A search must admit every row within `distances[query, 0]`, which may shrink as it does."""

    distances: Floats
    indices: Ints
    listed: Floats  # (room, 3). It has no room when the nearest are sought.
    n_listed: Ints  # (1,). It counts on when the room runs out.

    @classmethod
    def nearest(cls, n_queries: int, k: int) -> Self:
        return cls(*empty_heaps(n_queries, k), np.empty((0, 3)), np.zeros(1, np.int64))

    @classmethod
    def within(cls, n_queries: int, radius: float, room: int) -> Self:
        return cls(*empty_heaps(n_queries, 1, radius), np.empty((room, 3)), np.zeros(1, np.int64))

    def sorted_list(self) -> tuple[Floats, Ints, Ints]:
        """Return the listed distances and rows, by query and nearest first, and their counts."""
        listed, n_queries = self.listed[: self.n_listed[0]], len(self.distances)
        counts, low, high = np.zeros(n_queries, np.int64), *np.zeros((2, n_queries))
        _summarize(listed, counts, low, high)
        distances, rows = np.empty(len(listed)), np.empty(len(listed), np.int64)
        edges = np.zeros(len(listed) + 1, np.int64)
        _deal(listed, counts, counts.cumsum() - counts, low, high, edges, distances, rows)
        return distances, rows, counts


@uncounted
@kernel(inline=True)
def admit(found: Found, query: int, distance: float, row: int) -> None:
    if len(found.listed) == 0:
        offer(found.distances, found.indices, query, distance, row)
        return
    # A row that is too far is overwritten by the next, which spares a branch.
    place = min(found.n_listed[0], len(found.listed) - 1)
    found.listed[place, _QUERY], found.listed[place, _ROW] = query, row
    found.listed[place, _DISTANCE] = distance
    found.n_listed[0] += distance <= found.distances[query, 0]


@kernel
def _summarize(listed: Floats, counts: Ints, low: Floats, high: Floats) -> None:
    for entry in range(len(listed)):
        query, distance = int(listed[entry, _QUERY]), listed[entry, _DISTANCE]
        low[query] = min(low[query], distance) if counts[query] else distance
        high[query] = max(high[query], distance)
        counts[query] += 1


@uncounted
@kernel
def _deal(
    listed: Floats,
    counts: Ints,
    starts: Ints,
    low: Floats,
    high: Floats,
    edges: Ints,
    distances: Floats,
    rows: Ints,
) -> None:
    """Bucket sort, with as many buckets for a query as it has rows. It is linear on most data."""
    for entry in range(len(listed)):
        query = int(listed[entry, _QUERY])
        share = (listed[entry, _DISTANCE] - low[query]) / (high[query] - low[query])
        bucket = starts[query] + (int(share * counts[query]) if share < 1 else counts[query] - 1)
        listed[entry, _QUERY] = bucket
        edges[bucket + 1] += 1
    for bucket in range(len(listed)):
        edges[bucket + 1] += edges[bucket]
    for entry in range(len(listed)):
        bucket = int(listed[entry, _QUERY])
        distances[edges[bucket]] = listed[entry, _DISTANCE]
        rows[edges[bucket]] = int(listed[entry, _ROW])
        edges[bucket] += 1
    start = 0
    for bucket in range(len(listed)):
        if edges[bucket] - start > 1:
            _shell_sort(distances, rows, start, edges[bucket])
        start = edges[bucket]


@uncounted
@kernel(inline=True)
def _shell_sort(distances: Floats, rows: Ints, start: int, stop: int) -> None:
    """An insertion sort for the usual few rows, and not quadratic for a mass of ties."""
    gap = 1
    while 9 * gap < stop - start:
        gap = 3 * gap + 1
    while gap:
        for entry in range(start + gap, stop):
            distance, row, place = distances[entry], rows[entry], entry
            while place - gap >= start and precedes(
                distance, row, distances[place - gap], rows[place - gap]
            ):
                distances[place], rows[place] = distances[place - gap], rows[place - gap]
                place -= gap
            distances[place], rows[place] = distance, row
        gap //= 3
