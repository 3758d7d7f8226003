"""The k-th lowest of a few values, by counting ranks. A heap or a sort would mispredict."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import kernel
from pared._numeric.simd import LANES, at_most, count_bits, load, splat


@kernel(inline=True, uncounted=True)
def kth_by_counting(values: NDArray[Any], start: int, stop: int, k: int) -> float:
    """Return it for `values[start:stop]`, which are read in whole vectors."""
    kth = np.inf
    for candidate in range(np.uint64(start), np.uint64(stop)):
        value, rank = values[candidate], 0
        for at in range(start, stop, LANES):
            rank += count_bits(at_most(load(values, at), splat(value)) & first_lanes(stop - at))
        kth = min(kth, value if rank >= k else kth)
    return kth


@kernel(inline=True)
def first_lanes(count: int) -> int:
    """Return the bits of so many lanes, or of all."""
    return (1 << min(LANES, count)) - 1
