"""Dijkstra's algorithm, on a binary heap that keeps outdated entries until they surface."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel
from pared._numeric.simd import prefetch

# Numba adds no test for a negative index to an unsigned one.
Nodes = NDArray[np.uint32]
Links = tuple[NDArray[np.uint64], Nodes, Floats]  # Where each node's start; their ends; lengths.
_Heap = tuple[Floats, Nodes]  # From place 1 on, so that the children of p are 2p and 2p + 1.

_LENGTHS_PER_CACHE_LINE = 8


def dijkstra(links: Links, seeds: Ints, head_starts: Floats) -> tuple[Floats, Nodes]:
    """Return each node's least distance from a seed plus that seed's head start, and their order.

    The order, nearest first, leaves out nodes that cannot be reached.
    """
    n_nodes = len(links[0]) - 1
    distances, order = np.full(n_nodes, np.inf), np.empty(n_nodes, np.uint32)
    capacity = len(links[1]) + len(seeds) + 2  # A link is followed once.
    heap = np.empty(capacity), np.empty(capacity, np.uint32)
    n_reached = _settle(links, seeds, head_starts, heap, distances, order)
    return distances, order[:n_reached]


@kernel(uncounted=True)
def _settle(
    links: Links, seeds: Ints, head_starts: Floats, heap: _Heap, distances: Floats, order: Nodes
) -> int:
    indptr, neighbors, lengths = links
    keys, nodes = heap
    keys[0] = -np.inf  # Nothing rises past it.
    size = n_reached = 0
    for at in range(len(seeds)):
        if head_starts[at] < distances[seeds[at]]:
            distances[seeds[at]] = head_starts[at]
            size += 1
            _rise(heap, size, head_starts[at], seeds[at])
    while size:
        distance, node = keys[1], nodes[1]
        size -= 1
        _rise(heap, _sink_hole(heap, size), keys[size + 1], nodes[size + 1])
        if distance > distances[node]:
            continue
        order[n_reached] = node
        n_reached += 1
        for link in range(indptr[node], indptr[node + 1]):
            further = distance + lengths[link]
            if further < distances[neighbors[link]]:
                distances[neighbors[link]] = further
                size += 1
                _rise(heap, size, further, neighbors[link])
                _expect(links, neighbors[link])
    return n_reached


@kernel(inline=True, uncounted=True)
def _expect(links: Links, node: Any) -> None:
    """Fetch a node's links while it waits in the heap, which halves the time on a large graph."""
    indptr, neighbors, lengths = links
    first = np.int64(indptr[node])
    prefetch(neighbors, first)
    prefetch(lengths, first)
    prefetch(lengths, first + _LENGTHS_PER_CACHE_LINE)


@kernel(inline=True, uncounted=True)
def _sink_hole(heap: _Heap, size: int) -> Any:
    """Move the top's empty place down to a leaf, with no branch that could be mispredicted."""
    keys, nodes = heap
    hole, child = np.uint64(1), np.uint64(2)
    while child < np.uint64(size):
        child += np.uint64(keys[child + np.uint64(1)] < keys[child])
        keys[hole], nodes[hole] = keys[child], nodes[child]
        hole, child = child, child + child
    if child == np.uint64(size):
        keys[hole], nodes[hole] = keys[child], nodes[child]
        hole = child
    return hole


@kernel(inline=True, uncounted=True)
def _rise(heap: _Heap, place: Any, key: float, node: Any) -> None:
    """Fill an empty place with an entry, moved up as far as it belongs."""
    keys, nodes = heap
    hole = np.uint64(place)
    parent = hole >> np.uint64(1)
    while key < keys[parent]:
        keys[hole], nodes[hole] = keys[parent], nodes[parent]
        hole, parent = parent, parent >> np.uint64(1)
    keys[hole], nodes[hole] = key, node
