"""Putting each query's neighbours in order, in time that is linear on most data."""

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared._numeric.search.heaps import precedes

_FEW = 12  # For so few, nothing beats insertion.


def sort_neighbors(distances: Floats, rows: Ints, counts: Ints) -> None:
    """Sort consecutive runs of these lengths by distance and then by row, in place."""
    most = int(counts.max()) + 1
    _sort_runs(distances, rows, counts, np.empty(most), np.empty((3, most), np.int64))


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
    """Leave each neighbour within a few places of its own. There are as many buckets as rows."""
    count, spare_rows, buckets, edges = len(rows), work[0], work[1], work[2]
    low, high = np.inf, 0.0
    for entry in range(count):
        low, high = min(low, distances[entry]), max(high, distances[entry])
        spare[entry], spare_rows[entry], edges[entry + 1] = distances[entry], rows[entry], 0
    edges[0] = 0
    for entry in range(count):
        share = (spare[entry] - low) / (high - low)
        buckets[entry] = int(share * count) if 0 <= share < 1 else count - 1
        edges[buckets[entry] + 1] += 1
    for bucket in range(count):
        edges[bucket + 1] += edges[bucket]
    for entry in range(count):
        place = edges[buckets[entry]]
        distances[place], rows[place] = spare[entry], spare_rows[entry]
        edges[buckets[entry]] += 1
    start = 0
    for bucket in range(count):
        # Ties or an outlier can crowd a bucket. Shell's passes keep that from being quadratic.
        gap = edges[bucket] - start
        while gap > _FEW:
            gap = gap // 3 | 1
            _insertion_sort(distances, rows, start, edges[bucket], gap)
        start = edges[bucket]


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
