"""A numbering of the nodes in which any run of them lies close together."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from pared._numeric import Bools, Ints, kernel
from pared._numeric.graph._dijkstra import Nodes

_LEAF_NODES = 32


def in_locality_order(matrix: csr_array) -> tuple[csr_array, Ints]:
    """Renumber a symmetric graph in one piece; return it, and each node's new number.

    The graph is halved again and again, each time across its length. A half is a power of two
    long, so a run that starts at a multiple of its own length is one of them.
    """
    # A rough order first, so that the many searches find their nodes in the cache.
    matrix, rough_numbers = _renumbered(matrix, breadth_first_order(matrix, 0)[0])
    size = len(rough_numbers)
    links = matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32)
    order, reordered = np.arange(size + 1, dtype=np.uint32), np.empty(size + 1, np.uint32)
    waiting = np.zeros(size, np.bool_)
    run = 1 << (size - 1).bit_length()
    while run > _LEAF_NODES:
        # The first search ends at a far end of each run, and the second starts there.
        _search_runs(*links, run, order, reordered, waiting)
        _search_runs(*links, run, reordered, order, waiting)
        run //= 2
    matrix, numbers = _renumbered(matrix, order[:size])
    return matrix, numbers[rough_numbers]


def _renumbered(matrix: csr_array, order: NDArray[np.integer]) -> tuple[csr_array, Ints]:
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.arange(len(order))
    rows = matrix[order]
    return csr_array((rows.data, numbers[rows.indices], rows.indptr), matrix.shape), numbers


@kernel(uncounted=True)
def _search_runs(
    indptr: NDArray[np.uint64],
    neighbors: Nodes,
    run: int,
    order: Nodes,
    queue: Nodes,
    waiting: Bools,
) -> None:
    """Put each run into breadth-first order, from its last node. The queue has a place to spare."""
    head = tail = 0
    for start in range(0, len(waiting), run):
        stop = min(start + run, len(waiting))
        for place in range(start, stop):
            waiting[order[place]] = True
        for place in range(stop - 1, start - 1, -1):
            tail = _enqueue(order[place], queue, tail, waiting)
            while head < tail:
                node = queue[head]
                head += 1
                for link in range(indptr[node], indptr[node + 1]):
                    tail = _enqueue(neighbors[link], queue, tail, waiting)


@kernel(inline=True, uncounted=True)
def _enqueue(node: int, queue: Nodes, tail: int, waiting: Bools) -> int:
    """Add the node if it is waiting, without a branch. Return the new tail."""
    queue[tail] = node
    tail += int(waiting[node])
    waiting[node] = False
    return tail
