"""The pieces of a graph, and the shortest links that make them one."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from pared._numeric import Bools, Floats, Ints
from pared._numeric.graph._given import GivenGraph
from pared._numeric.graph._links import NeighborGraph, as_matrix, require_in_range

# SciPy's arithmetic drops a stored zero, and with it the link.
_SHORTEST_LENGTH = np.finfo(np.float64).smallest_subnormal


class DisconnectedGraphWarning(UserWarning):
    """The neighbour graph is in several pieces."""


def pieces_of(matrix: csr_array) -> tuple[int, Ints]:
    """Return how many pieces there are, and each node's. Links count in both directions."""
    n_pieces, pieces = connected_components(matrix, directed=False)
    return n_pieces, pieces.astype(np.int64)


def joined(graph: NeighborGraph | GivenGraph, n_jobs: int | None = None) -> tuple[csr_array, int]:
    """Return the symmetric matrix of lengths of a graph in one piece, and how many it was in.

    The links added are a minimum spanning tree of the pieces, by Borůvka's rounds: each piece but
    the largest takes its shortest link to another, which about halves their number.
    """
    matrix = as_matrix(graph.links)
    matrix.data = np.maximum(matrix.data, _SHORTEST_LENGTH)
    n_pieces, pieces = pieces_of(matrix)
    while pieces.any():
        lengths, starts, ends = _shortest_links_out(graph, pieces, n_jobs)
        lengths = np.maximum(lengths, _SHORTEST_LENGTH)
        matrix = matrix + csr_array((lengths, (starts, ends)), matrix.shape)
        between = csr_array((lengths, (pieces[starts], pieces[ends])), (pieces.max() + 1,) * 2)
        pieces = pieces_of(between)[1][pieces]
    return csr_array(matrix.maximum(matrix.T)), n_pieces


def _shortest_links_out(
    graph: NeighborGraph | GivenGraph, pieces: Ints, n_jobs: int | None
) -> tuple[Floats, Ints, Ints]:
    """Return the length, start and end of the shortest link out of each piece but the largest."""
    lengths, ends = np.full(len(pieces), np.inf), np.zeros(len(pieces), np.int64)

    def look(sources: Bools, targets: Bools) -> None:
        starts, candidates = np.flatnonzero(sources), np.flatnonzero(targets)
        distances, nearest = graph.nearest_among(starts, candidates, n_jobs)
        shorter = distances <= lengths[starts]
        lengths[starts[shorter]] = distances[shorter]
        ends[starts[shorter]] = candidates[nearest[shorter]]

    largest = np.bincount(pieces).argmax()
    is_small = pieces != largest
    look(is_small, ~is_small)
    # Any two pieces differ in some bit of their numbers, so a search for each bit covers all pairs.
    numbers = pieces - (pieces > largest)
    for bit in range(int(pieces.max() - 1).bit_length()):
        has_bit = (numbers >> bit) & 1 == 1
        look(is_small & has_bit, is_small & ~has_bit)
        look(is_small & ~has_bit, is_small & has_bit)

    by_length = np.flatnonzero(is_small)[np.argsort(lengths[is_small], kind="stable")]
    starts = by_length[np.unique(pieces[by_length], return_index=True)[1]]
    require_in_range(lengths[starts])
    return lengths[starts], starts, ends[starts]
