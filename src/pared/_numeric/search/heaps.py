"""The k nearest rows seen so far, for many queries: row q of two arrays is query q's max-heap.

Rows are ordered by distance and then by index, so the order in which they are offered changes
nothing. `distances[q, 0]` is the distance that a row must match to get in.
"""

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared._numeric._uncounted import uncounted

NO_ROW = np.iinfo(np.int64).max


def empty_heaps(n_queries: int, k: int, ceiling: float = np.inf) -> tuple[Floats, Ints]:
    """Return heaps that admit rows as far away as `ceiling`. An unused place holds `NO_ROW`."""
    return np.full((n_queries, k), ceiling, np.float64), np.full((n_queries, k), NO_ROW)


@kernel(inline=True)
def precedes(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    """The tie rule. It has no branch, because none could be predicted."""
    return (distance < other_distance) | ((distance == other_distance) & (index < other_index))


@uncounted
@kernel(inline=True)
def offer(distances: Floats, indices: Ints, query: int, distance: float, index: int) -> None:
    """Put a row in place of the query's farthest, if it precedes that one."""
    admitted = precedes(distance, index, distances[query, 0], indices[query, 0])
    if admitted:
        _replace_farthest(distances, indices, query, distances.shape[1], distance, index)


@uncounted
@kernel
def sort_heaps(distances: Floats, indices: Ints) -> None:
    """Turn each heap into a list, nearest first."""
    for query in range(len(distances)):
        for last in range(distances.shape[1] - 1, 0, -1):
            distance, index = distances[query, last], indices[query, last]
            distances[query, last], indices[query, last] = distances[query, 0], indices[query, 0]
            _replace_farthest(distances, indices, query, last, distance, index)


@uncounted
@kernel(inline=True)
def _replace_farthest(
    distances: Floats, indices: Ints, query: int, size: int, distance: float, index: int
) -> None:
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        sibling = min(child + 1, size - 1)
        child += precedes(
            distances[query, child],
            indices[query, child],
            distances[query, sibling],
            indices[query, sibling],
        )
        if not precedes(distance, index, distances[query, child], indices[query, child]):
            break
        distances[query, place] = distances[query, child]
        indices[query, place] = indices[query, child]
        place = child
    distances[query, place], indices[query, place] = distance, index
