"""Linking each row to its k nearest, or to all within a radius."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pared._numeric import Floats, Ints, Matrix
from pared._numeric.search import Neighborhoods, NeighborIndex

_LONGEST_LINK = 1e300  # Leaves room for the sum along a path.


class NeighborGraph(NamedTuple):
    """A directed graph whose nodes are the distinct rows, in the order in which they first occur.

    Copies would crowd every other row out of each other's neighbourhoods, so they share a node.
    """

    search: NeighborIndex  # Among the distinct rows.
    links: Neighborhoods  # From each node, nearest first. None leads to the node itself.
    node_of_row: Ints

    def nearest_among(
        self, starts: Ints, candidates: Ints, n_jobs: int | None
    ) -> tuple[Floats, Ints]:
        """Return each start's distance to its nearest candidate, and that one's place."""
        rows = self.search.rows
        among = NeighborIndex(rows[candidates], self.search.metric)
        distances, places = among.nearest(rows[starts], 1, n_jobs)
        return distances[:, 0], places[:, 0]


def neighbor_graph(
    rows: Matrix,
    n_neighbors: int | None,
    radius: float | None = None,
    metric: str = "euclidean",
    n_jobs: int | None = None,
) -> NeighborGraph:
    """Link the distinct rows by count or, if that is None, by radius. The rows are copied.

    >>> graph = neighbor_graph(np.array([[0.0], [1.0], [0.0], [5.0]]), 1)
    >>> graph.node_of_row, graph.links.indices
    (array([0, 1, 0, 2]), array([1, 0, 1]))
    """
    index = NeighborIndex(rows.copy(), metric)
    links = _search(index, None, n_neighbors, radius, n_jobs)
    require_in_range(links.distances)
    distinct, node_of_row = first_copies(links)
    if len(distinct) == index.n_rows:
        return NeighborGraph(index, links, node_of_row)
    graph = neighbor_graph(rows[distinct], n_neighbors, radius, metric, n_jobs)
    return graph._replace(node_of_row=graph.node_of_row[node_of_row])


def first_copies(links: Neighborhoods) -> tuple[Ints, Ints]:
    """Return the nodes that copy no earlier one, and for each node which of those it is.

    The links show them at no cost: the first of some copies is the nearest to all the others.
    """
    first_copy = np.arange(links.n_queries)
    linked = np.flatnonzero(links.sizes)
    copies = linked[links.distances[links.indptr[linked]] == 0]
    if not len(copies):
        return first_copy, first_copy
    first_copy[copies] = np.minimum(copies, links.indices[links.indptr[copies]])
    return np.unique(first_copy, return_inverse=True)


def links_to(
    index: NeighborIndex, queries: Matrix, n_neighbors: int | None, radius: float | None = None
) -> Neighborhoods:
    """Link new rows as the graph's own were. One with no row in its radius gets the nearest."""
    links = _search(index, queries, n_neighbors, radius, None)
    lonely = np.flatnonzero(links.sizes == 0)
    if not len(lonely):
        return links
    distances, indices = index.nearest(queries[lonely], 1)
    return Neighborhoods(
        np.insert(links.distances, links.indptr[lonely], distances[:, 0]),
        np.insert(links.indices, links.indptr[lonely], indices[:, 0]),
        np.append(0, np.maximum(links.sizes, 1).cumsum()),
    )


def as_matrix(links: Neighborhoods) -> csr_array:
    """Return the lengths of a graph's links as a square matrix, which shares none of its arrays."""
    size = links.n_queries
    return csr_array((links.distances, links.indices, links.indptr), (size, size), copy=True)


def require_in_range(lengths: Floats) -> None:
    """Raise if links are too long to be added up."""
    if lengths.max(initial=0.0) > _LONGEST_LINK:
        raise ValueError("The distances between the rows are too large for float64. Scale X down.")


def _search(
    index: NeighborIndex,
    queries: Matrix | None,
    n_neighbors: int | None,
    radius: float | None,
    n_jobs: int | None,
) -> Neighborhoods:
    if n_neighbors is None:
        assert radius is not None
        return index.within(queries, radius, n_jobs)
    if queries is None and index.n_rows == 1:
        return Neighborhoods(np.empty(0), np.empty(0, np.int64), np.zeros(2, np.int64))
    k = min(n_neighbors, index.n_rows - (queries is None))
    return Neighborhoods.of_nearest(*index.nearest(queries, k, n_jobs))
