"""Locally linear embedding (Roweis and Saul, 2000), one piece of the graph at a time."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from pared._numeric import Floats, Ints
from pared._numeric.barycenters import ABSENT, barycentric_weights
from pared._numeric.graph import NeighborGraph, as_matrix, pieces_of
from pared.reduction._lle_spectrum import bottom_eigenpairs


class LocalFit(NamedTuple):
    coordinates: Floats  # Of the distinct rows.
    pieces: Ints
    n_axes: int
    reconstruction_error: float


def fit_lle(graph: NeighborGraph, count: int, reg: float, n_jobs: int | None) -> LocalFit:
    """Embed each piece on its own, at one spread for all, and lay them side by side."""
    rows, size = np.asarray(graph.search.rows), graph.search.n_rows
    coordinates = np.zeros((size, count))
    if size == 1:
        return LocalFit(coordinates, np.zeros(1, np.int64), 0, 0.0)
    neighbors = graph.links.indices.reshape(size, -1)
    reaches = graph.links.distances.reshape(size, -1)[:, -1]

    _, pieces = pieces_of(as_matrix(graph.links))
    groups = np.split(np.argsort(pieces, kind="stable"), np.bincount(pieces).cumsum()[:-1])
    place_in_piece = np.empty(size, np.int64)
    error, n_axes = 0.0, 0
    for members in groups:
        place_in_piece[members] = np.arange(len(members))
        near, root = _leading_to_one_root(place_in_piece[neighbors[members]])
        own = rows if len(members) == size else rows[members]
        weights = barycentric_weights(own, own, near, reaches[members], reg, n_jobs)
        values, vectors = bottom_eigenpairs(_matrix(near, weights), root, min(count, len(own) - 1))
        share = len(members) / size
        coordinates[members, : len(values)] = vectors.T * math.sqrt(share)
        error, n_axes = error + share * values.sum(), max(n_axes, len(values))
    if len(groups) > 1:
        _set_apart(coordinates[:, 0], groups)
    return LocalFit(coordinates, pieces, n_axes, float(error))


def _leading_to_one_root(neighbors: Ints) -> tuple[Ints, int]:
    """Return neighbours that lead from every row of a piece to one root, and that root.

    A closed group is one whose rows have no neighbour outside it. Where there are several, each
    could collapse to a point of its own at no cost. Rows then get one more neighbour, where they
    lack it: their parent in a spanning tree.
    """
    links = _matrix(neighbors, np.ones(neighbors.shape))
    n_groups, groups = connected_components(links, connection="strong")
    is_closed = np.ones(n_groups, np.bool_)
    is_closed[groups[(groups[neighbors] != groups[:, None]).any(axis=1)]] = False
    largest = (np.bincount(groups) * is_closed).argmax()
    popularity = np.bincount(neighbors.ravel(), minlength=len(neighbors))
    root = int((popularity * (groups == largest)).argmax())
    if is_closed.sum() == 1:
        return neighbors, root
    _, parents = breadth_first_order(links, root, directed=False)
    lacks_parent = (parents >= 0) & (neighbors != parents[:, None]).all(axis=1)
    return np.column_stack([neighbors, np.where(lacks_parent, parents, ABSENT)]), root


def _matrix(neighbors: Ints, values: Floats) -> csr_array:
    present = neighbors != ABSENT
    indptr = np.append(0, present.sum(axis=1).cumsum())
    return csr_array((values[present], neighbors[present], indptr), (len(neighbors),) * 2)


def _set_apart(axis: Floats, groups: list[Ints]) -> None:
    """Shift the groups into a line, with gaps as wide as the widest of them."""
    lows = np.array([axis[members].min() for members in groups])
    widths = np.array([axis[members].max() for members in groups]) - lows
    starts = (widths + widths.max()).cumsum() - widths
    for members, shift in zip(groups, starts - lows, strict=True):
        axis[members] += shift
    axis -= axis.mean()
