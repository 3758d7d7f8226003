"""Where a search puts the rows that it has measured: in heaps, or for a radius in one list."""

from typing import NamedTuple, Self

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared._numeric.search._sorting import sort_neighbors
from pared._numeric.search.heaps import empty_heaps, offer, sift_down

_QUERY, _ROW, _DISTANCE = range(3)


class Found(NamedTuple):
    """A search must admit every row within `distances[query, 0]`, which may shrink as it does."""

    distances: Floats
    indices: Ints
    counts: Ints  # How many rows each query holds. With a list, their total comes last.
    listed: Floats  # (room, 3), and empty when the nearest are sought.

    @classmethod
    def nearest(cls, n_queries: int, k: int) -> Self:
        return cls(*empty_heaps(n_queries, k), np.zeros(n_queries, np.int64), np.empty((0, 3)))

    @classmethod
    def within(cls, n_queries: int, radius: float, room: int) -> Self:
        """The list is whole if the total is at most `room`."""
        counts = np.zeros(n_queries + 1, np.int64)
        return cls(*empty_heaps(n_queries, 1, radius), counts, np.empty((room, 3)))

    def sorted_heaps(self) -> tuple[Floats, Ints]:
        """Return each query's distances and rows, nearest first."""
        if self.counts.min() < self.indices.shape[1]:
            raise ValueError("The rows or the queries hold NaN or infinity.")
        sort_neighbors(self.distances.reshape(-1), self.indices.reshape(-1), self.counts)
        return self.distances, self.indices

    def sorted_list(self, by_distance: bool) -> tuple[Floats, Ints, Ints]:
        """Return the distances and rows, by query and then by distance or row, and their counts."""
        listed, counts = self.listed[: self.counts[-1]], self.counts[:-1]
        distances, rows = np.empty(len(listed)), np.empty(len(listed), np.int64)
        rows_rise = _group(listed, counts.cumsum() - counts, np.zeros(len(counts)), distances, rows)
        if by_distance:
            sort_neighbors(distances, rows, counts)
        elif not rows_rise:
            keys = rows.astype(np.float64)  # The two change parts, and the distances ride along.
            sort_neighbors(keys, distances.view(np.int64), counts)
            rows[:] = keys
        return distances, rows, counts


@kernel(inline=True, uncounted=True)
def admit(found: Found, query: int, distance: float, row: int) -> None:
    distances, indices, counts, listed = found
    if not distance <= distances[query, 0]:
        return
    if len(listed):
        place = min(counts[-1], len(listed) - 1)
        listed[place, _QUERY], listed[place, _ROW], listed[place, _DISTANCE] = query, row, distance
        counts[query] += 1
        counts[-1] += 1
    elif counts[query] < distances.shape[1]:
        # Filling a heap from the bottom takes constant time a row, and the ceiling stays on top.
        counts[query] += 1
        sift_down(distances, indices, query, distances.shape[1] - counts[query], distance, row)
    else:
        offer(distances, indices, query, distance, row)


@kernel
def _group(listed: Floats, places: Ints, last_rows: Floats, distances: Floats, rows: Ints) -> bool:
    """Say whether each query's rows came in rising order, as they do from a scan."""
    rows_rise = True
    for entry in range(len(listed)):
        # Unsigned, so that Numba adds no test for a negative index.
        query, row = np.uint64(listed[entry, _QUERY]), listed[entry, _ROW]
        place = np.uint64(places[query])
        distances[place], rows[place] = listed[entry, _DISTANCE], int(row)
        rows_rise &= last_rows[query] <= row
        places[query] += 1
        last_rows[query] = row
    return rows_rise
