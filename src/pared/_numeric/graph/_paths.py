"""Shortest paths from many sources.

Sources that lie close together reach the nodes in nearly the same order. So one run of Dijkstra's
algorithm finds that order for a whole batch, and then each link is relaxed for the whole batch by a
few vector instructions, again only where the order was wrong. The distances are Dijkstra's to the
last bit: both take the least sum over all paths, added up from the source.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel, map_blocks
from pared._numeric._uncounted import uncounted
from pared._numeric.graph._dijkstra import Links, Nodes, dijkstra
from pared._numeric.search import Neighborhoods
from pared._numeric.search.tiles import aligned_singles
from pared._numeric.simd import LANES, at_most, load, lowest_bit, minimum, splat, store

SOURCES_AT_ONCE = 2 * LANES
_SPARSEST_BATCH = 64  # With more nodes than this for each source, a batch shares too little.
_SMALLEST_BATCH = 4
_EVERY_LANE = 2**LANES - 1
_WORD_BITS = 64


class Roads(NamedTuple):
    """A graph whose nodes are in `locality_order`, as the arrays of a CSR matrix."""

    indptr: Ints
    neighbors: NDArray[np.int32]
    lengths: Floats


def at_nodes(nodes: Ints) -> Neighborhoods:
    """Return sources that are nodes of the graph."""
    return Neighborhoods(np.zeros(len(nodes)), nodes, np.arange(len(nodes) + 1))


def visit_distances(
    roads: Roads,
    sources: Neighborhoods,
    visit: Callable[[Ints, Floats], None],
    n_jobs: int | None = None,
) -> None:
    """Call `visit(batch, distances)`, from several threads, for batches of the sources' numbers.

    A source is linked to one or more nodes. `distances` is (n_nodes, len(batch)), and is the
    visitor's to overwrite. Batches are runs of sources, in the order of their first nodes.
    """
    links = roads.indptr.view(np.uint64), roads.neighbors.view(np.uint32), roads.lengths
    by_node = np.argsort(sources.indices[sources.indptr[:-1]], kind="stable")
    n_nodes = len(roads.indptr) - 1
    together = len(by_node) >= max(_SMALLEST_BATCH, n_nodes / _SPARSEST_BATCH)

    def work(start: int, stop: int) -> None:
        batch = by_node[start:stop]
        visit(batch, _distances_from(links, sources, batch))

    map_blocks(work, len(by_node), SOURCES_AT_ONCE if together else 1, n_jobs)


def _distances_from(links: Links, sources: Neighborhoods, batch: Ints) -> Floats:
    counts = sources.indptr[batch + 1] - sources.indptr[batch]
    lanes = np.repeat(np.arange(len(batch)), counts)
    entries = np.arange(len(lanes)) + (sources.indptr[batch + 1] - counts.cumsum())[lanes]
    seeds, head_starts = sources.indices[entries], sources.distances[entries]
    nearest, order = dijkstra(links, seeds, head_starts)
    if len(batch) == 1:
        return nearest[:, None]

    distances = aligned_singles(len(nearest), 2 * SOURCES_AT_ONCE).view(np.float64)
    distances.fill(np.inf)
    distances[seeds, lanes] = head_starts
    ranks, pending = np.zeros(len(nearest), np.uint32), np.zeros(len(order) // _WORD_BITS + 1, int)
    _relax_in_order(links, order, ranks, pending, distances)
    return distances[:, : len(batch)]


@uncounted
@kernel
def _relax_in_order(
    links: Links, order: Nodes, ranks: Nodes, pending: Ints, distances: Floats
) -> None:
    """Sweep the pending nodes, a bit each by rank, until there are none.

    A correction near the sources spreads to every node beyond, so the early sweeps stop short.
    """
    for rank in range(len(order)):
        ranks[order[rank]] = rank
        pending[rank // _WORD_BITS] |= 1 << (rank % _WORD_BITS)
    n_words, finished = 0, False
    while not finished:
        n_words = min(2 * n_words + 1, len(pending))
        finished = n_words == len(pending)
        for word in range(n_words):
            ahead = pending[word]
            while ahead:
                bit = lowest_bit(ahead)
                pending[word] ^= 1 << bit
                _relax_links(links, order[word * _WORD_BITS + bit], ranks, pending, distances)
                ahead = pending[word] & (-2 << bit)
                finished = False


@uncounted
@kernel(inline=True)
def _relax_links(links: Links, node: int, ranks: Nodes, pending: Ints, distances: Floats) -> None:
    """Offer a node's distances to its neighbours. Always storing is quicker than a branch."""
    indptr, neighbors, lengths = links
    for link in range(indptr[node], indptr[node + 1]):
        neighbor, length = neighbors[link], splat(lengths[link])
        kept = _EVERY_LANE
        for lane in range(0, SOURCES_AT_ONCE, LANES):
            known = load(distances, (neighbor, lane))
            offered = load(distances, (node, lane)) + length
            kept &= at_most(known, offered)
            store(distances, (neighbor, lane), minimum(known, offered))
        rank = ranks[neighbor]
        pending[rank // _WORD_BITS] |= (kept != _EVERY_LANE) << (rank % _WORD_BITS)
