"""An order of the nodes in which any run of them lies close together."""

import numpy as np
from scipy.sparse import csr_array

from pared._numeric import Bools, Ints, kernel

_LEAF_NODES = 16


def locality_order(matrix: csr_array) -> Ints:
    """Halve a symmetric graph again and again, each time across its length.

    Every half is a power of two long, so a run that starts at a multiple of its length is whole.
    """
    size = matrix.shape[0]
    indptr, neighbors = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    order, reordered = np.arange(size), np.empty(size, np.int64)
    waiting = np.zeros(size, np.bool_)
    run = 1 << (size - 1).bit_length()
    while run > _LEAF_NODES:
        # The first search ends at a far end of each run, and the second starts there.
        _search_runs(indptr, neighbors, run, order, reordered, waiting)
        _search_runs(indptr, neighbors, run, reordered, order, waiting)
        run //= 2
    return order


@kernel
def _search_runs(
    indptr: Ints, neighbors: Ints, run: int, order: Ints, reordered: Ints, waiting: Bools
) -> None:
    """Put each run into breadth-first order, from its last node."""
    head = tail = 0
    for start in range(0, len(order), run):
        stop = min(start + run, len(order))
        for place in range(start, stop):
            waiting[order[place]] = True
        for place in range(stop - 1, start - 1, -1):
            if waiting[order[place]]:
                reordered[tail], waiting[order[place]] = order[place], False
                tail += 1
            while head < tail:
                node = reordered[head]
                head += 1
                for link in range(indptr[node], indptr[node + 1]):
                    if waiting[neighbors[link]]:
                        reordered[tail], waiting[neighbors[link]] = neighbors[link], False
                        tail += 1
