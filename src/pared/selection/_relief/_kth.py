"""The k-th lowest of some values.

Arrays must be readable for one vector past the values.
"""

import numpy as np

from pared._numeric import Floats, Ints, Singles, kernel
from pared._numeric.search.heaps import offer
from pared._numeric.simd import LANES, load, minimum, splat, store
from pared.selection._counting import kth_by_counting

Heap = tuple[Floats, Ints]  # One heap of k places.

_FEW = 4 * LANES


def empty_minima(k: int) -> Singles:
    """Return the working memory of `kth_ceiling`."""
    return np.empty((2 * k // LANES + 1) * LANES, np.float32)


@kernel(uncounted=True)
def kth_ceiling(values: Singles, start: int, stop: int, k: int, minima: Singles) -> float:
    """Return the k-th lowest of `values[start:stop]`, or a value that is usually little higher.

    It is the k-th lowest among the minima of over 2k groups, which take no branch to find.
    """
    if stop - start < len(minima):
        return np.inf
    for group in range(0, len(minima), LANES):
        lowest = splat(np.float32(np.inf))
        for at in range(start + group, stop - LANES + 1, len(minima)):
            lowest = minimum(load(values, at), lowest)
        store(minima, group, lowest)
    return kth_by_counting(minima, 0, len(minima), k)


@kernel(uncounted=True)
def kth_lowest(values: Floats, counts: Floats, start: int, stop: int, heap: Heap) -> float:
    """Return the k-th lowest of values that occur so many times. With at most k, infinity."""
    lowest, unused = heap
    k = lowest.shape[1]
    n_values = 0.0
    for at in range(start, stop):
        n_values += counts[at]
    if n_values <= k:
        return np.inf
    if n_values == stop - start <= _FEW:
        return kth_by_counting(values, start, stop, k)
    for place in range(k):
        lowest[0, place] = np.inf
    for at in range(start, stop):
        for _ in range(min(int(counts[at]), k)):
            offer(lowest, unused, 0, values[at], 0)
    return float(lowest[0, 0])
