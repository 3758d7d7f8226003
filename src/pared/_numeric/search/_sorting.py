"""Putting each query's neighbours in order, in time that is linear on most data."""

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared._numeric.search.heaps import precedes

_BUCKETS_PER_ROW = 2
_FEW = 12  # For so few, nothing beats insertion.


def sort_neighbors(distances: Floats, rows: Ints, counts: Ints) -> None:
    """Sort consecutive runs of these lengths by distance and then by row, in place."""
    most = int(counts.max()) + 1
    work = np.empty((3, _BUCKETS_PER_ROW * most), np.int64)
    _sort_runs(distances, rows, counts, np.empty(most), work)


@kernel(uncounted=True)
def _sort_runs(distances: Floats, rows: Ints, counts: Ints, spare: Floats, work: Ints) -> None:
    start = 0
    for count in counts:
        run = distances[start : start + count], rows[start : start + count]
        if count > _FEW:
            _deal_into_buckets(*run, spare, work)
        _insertion_sort(*run, 0, count, 1)
        start += count


@kernel(uncounted=True)
def _deal_into_buckets(distances: Floats, rows: Ints, spare: Floats, work: Ints) -> None:
    """Leave each neighbour within a few places of its own."""
    count, spare_rows, buckets, edges = len(rows), work[0], work[1], work[2]
    n_buckets = _BUCKETS_PER_ROW * count
    low, high = np.inf, 0.0
    for entry in range(count):
        low, high = min(low, distances[entry]), max(high, distances[entry])
        spare[entry], spare_rows[entry] = distances[entry], rows[entry]
    for entry in range(count):
        share = (spare[entry] - low) / (high - low)
        buckets[entry] = int(share * n_buckets) if 0 <= share < 1 else n_buckets - 1
    for bucket in range(n_buckets):
        edges[bucket] = 0
    # Unsigned, so that Numba adds no test for a negative index.
    for entry in range(count):
        edges[np.uint64(buckets[entry])] += 1
    start = most = 0
    for bucket in range(n_buckets):
        most = max(most, edges[bucket])
        start, edges[bucket] = start + edges[bucket], start
    for entry in range(count):
        own = np.uint64(buckets[entry])
        place = np.uint64(edges[own])
        distances[place], rows[place] = spare[entry], spare_rows[entry]
        edges[own] += 1
    if most > _FEW:
        _thin_crowds(distances, rows, edges[:n_buckets])


@kernel(uncounted=True)
def _thin_crowds(distances: Floats, rows: Ints, ends: Ints) -> None:
    """Ties or an outlier can crowd a bucket. Shell's passes keep that from being quadratic."""
    start = 0
    for end in ends:
        gap = end - start
        if gap > _FEW and not _is_sorted(distances[start:end], rows[start:end]):
            while gap > _FEW:
                gap = gap // 3 | 1
                _insertion_sort(distances, rows, start, end, gap)
        start = end


@kernel(inline=True, uncounted=True)
def _is_sorted(distances: Floats, rows: Ints) -> bool:
    n_falls = 0
    for entry in range(1, len(rows)):
        n_falls += precedes(distances[entry], rows[entry], distances[entry - 1], rows[entry - 1])
    return n_falls == 0


@kernel(uncounted=True)
def _insertion_sort(distances: Floats, rows: Ints, start: int, stop: int, gap: int) -> None:
    for entry in range(start + gap, stop):
        distance, row, place = distances[entry], rows[entry], entry
        while place - gap >= start:
            if not precedes(distance, row, distances[place - gap], rows[place - gap]):
                break
            distances[place], rows[place] = distances[place - gap], rows[place - gap]
            place -= gap
        distances[place], rows[place] = distance, row
