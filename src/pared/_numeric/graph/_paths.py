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

from pared._numeric import Bools, Floats, Ints, aligned, kernel, map_blocks
from pared._numeric.graph._dijkstra import Links, Nodes, dijkstra
from pared._numeric.search import Neighborhoods
from pared._numeric.simd import LANES, at_most, load, minimum, splat, store

_SOURCES_AT_ONCE = 2 * LANES
_SPARSEST_BATCH = 64  # With more nodes than this for each source, a batch shares too little.
_SMALLEST_BATCH = 4
_EVERY_LANE = 2**LANES - 1
_FIRST_SWEEP_NODES = 64


class Roads(NamedTuple):
    """A graph whose nodes are `in_locality_order`, as the arrays of a CSR matrix."""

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

    map_blocks(work, len(by_node), _SOURCES_AT_ONCE if together else 1, n_jobs)


def _distances_from(links: Links, sources: Neighborhoods, batch: Ints) -> Floats:
    counts = sources.indptr[batch + 1] - sources.indptr[batch]
    lanes = np.repeat(np.arange(len(batch)), counts)
    entries = np.arange(len(lanes)) + (sources.indptr[batch + 1] - counts.cumsum())[lanes]
    seeds, head_starts = sources.indices[entries], sources.distances[entries]
    nearest, order = dijkstra(links, seeds, head_starts)
    if len(batch) == 1:
        return nearest[:, None]

    distances = aligned(np.float64, len(nearest), _SOURCES_AT_ONCE)
    distances.fill(np.inf)
    distances[seeds, lanes] = head_starts
    _relax_in_order(links, order, np.ones(len(nearest), np.bool_), distances)
    return distances[:, : len(batch)]


@kernel(uncounted=True)
def _relax_in_order(links: Links, order: Nodes, pending: Bools, distances: Floats) -> None:
    """Sweep the pending nodes until there are none.

    A correction near the sources spreads to every node beyond, so the early sweeps stop short.
    """
    reach, finished = 0, False
    while not finished:
        reach = min(2 * reach + _FIRST_SWEEP_NODES, len(order))
        finished = reach == len(order)
        for rank in range(reach):
            if pending[order[rank]]:
                pending[order[rank]] = finished = False
                _relax_links(links, order[rank], pending, distances)


@kernel(inline=True, uncounted=True)
def _relax_links(links: Links, node: int, pending: Bools, distances: Floats) -> None:
    """Offer a node's distances to its neighbours. Always storing is quicker than a branch."""
    indptr, neighbors, lengths = links
    own_left, own_right = load(distances, (node, 0)), load(distances, (node, LANES))
    for link in range(indptr[node], indptr[node + 1]):
        neighbor, length = neighbors[link], splat(lengths[link])
        left, right = load(distances, (neighbor, 0)), load(distances, (neighbor, LANES))
        new_left, new_right = own_left + length, own_right + length
        pending[neighbor] |= at_most(left, new_left) & at_most(right, new_right) != _EVERY_LANE
        store(distances, (neighbor, 0), minimum(left, new_left))
        store(distances, (neighbor, LANES), minimum(right, new_right))
