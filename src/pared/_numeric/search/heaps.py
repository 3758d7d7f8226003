"""The k nearest rows seen so far, for many queries: row q of two arrays is query q's max-heap.

Rows are ordered by distance and then by index, so the order in which they are offered changes
nothing. `distances[q, 0]` is the distance that a row must match to get in.
"""

import numpy as np

from pared._numeric import Floats, Ints, kernel

NO_ROW = np.iinfo(np.int64).max


def empty_heaps(n_queries: int, k: int, ceiling: float = np.inf) -> tuple[Floats, Ints]:
    """Return heaps that admit rows as far away as `ceiling`. An unused place holds `NO_ROW`."""
    return np.full((n_queries, k), ceiling, np.float64), np.full((n_queries, k), NO_ROW)


@kernel(inline=True)
def precedes(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    """The tie rule. It has no branch, because none could be predicted."""
    return (distance < other_distance) | ((distance == other_distance) & (index < other_index))


@kernel(inline=True, uncounted=True)
def offer(distances: Floats, indices: Ints, query: int, distance: float, index: int) -> None:
    """Put a row in place of the query's farthest, if it precedes that one."""
    if precedes(distance, index, distances[query, 0], indices[query, 0]):
        sift_down(distances, indices, query, 0, distance, index)


@kernel(inline=True, uncounted=True)
def sift_down(
    distances: Floats, indices: Ints, query: int, top: int, distance: float, index: int
) -> None:
    """Put a row in place of the one at `top`, and let it sink until all below it are nearer."""
    # Unsigned, so that Numba adds no test for a negative index to the chain of comparisons.
    place, last, one = np.uint64(top), np.uint64(distances.shape[1] - 1), np.uint64(1)
    while place + place < last:
        left = place + place + one
        right = min(left + one, last)
        child = left + np.uint64(
            precedes(
                distances[query, left],
                indices[query, left],
                distances[query, right],
                indices[query, right],
            )
        )
        if not precedes(distance, index, distances[query, child], indices[query, child]):
            break
        distances[query, place] = distances[query, child]
        indices[query, place] = indices[query, child]
        place = child
    distances[query, place], indices[query, place] = distance, index
