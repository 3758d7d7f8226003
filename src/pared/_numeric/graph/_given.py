"""Linking points that are known only by a matrix of distances.

In a sparse matrix, a pair that is not stored cannot be linked. A stored zero is a distance.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pared._numeric import Floats, Ints, Matrix, map_blocks
from pared._numeric.graph._links import first_copies, require_in_range
from pared._numeric.search import Neighborhoods

_BLOCK_CELLS = 2**18


class GivenGraph(NamedTuple):
    """As `NeighborGraph`, for the distances between the distinct points."""

    distances: Matrix
    links: Neighborhoods
    node_of_row: Ints

    def nearest_among(
        self, starts: Ints, candidates: Ints, n_jobs: int | None
    ) -> tuple[Floats, Ints]:
        """Return each start's distance to its nearest candidate, and that one's place."""
        if isinstance(self.distances, csr_array):
            raise ValueError(
                "The neighbour graph is in several pieces, which sparse distances cannot join. "
                "Store and link more neighbours for each point, or pass dense distances."
            )
        links = given_links(self.distances[np.ix_(starts, candidates)], 1, None, n_jobs)
        return links.distances, links.indices


def given_graph(
    distances: Matrix, n_neighbors: int | None, radius: float | None, n_jobs: int | None = None
) -> GivenGraph:
    """Link the distinct points by count or, if that is None, by radius.

    >>> graph = given_graph(np.array([[0.0, 1, 5], [1, 0, 4], [5, 4, 0]]), 1, None)
    >>> graph.links.indices
    array([1, 0, 1])
    """
    links = given_links(distances, n_neighbors, radius, n_jobs, own=True)
    require_in_range(links.distances)
    distinct, node_of_row = first_copies(links)
    if len(distinct) == links.n_queries:
        return GivenGraph(distances, links, node_of_row)
    graph = given_graph(distances[distinct[:, None], distinct], n_neighbors, radius, n_jobs)
    return graph._replace(node_of_row=graph.node_of_row[node_of_row])


def given_links(
    distances: Matrix,
    n_neighbors: int | None,
    radius: float | None,
    n_jobs: int | None = None,
    *,
    own: bool = False,
) -> Neighborhoods:
    """Link each row to its nearest columns, the first of those that tie.

    With `own`, rows and columns are the same points, and none is linked to itself. Without it, a
    row with no column in its radius gets the nearest.
    """
    n_rows, n_columns = distances.shape
    n_wanted = min((n_neighbors or 1) + own, n_columns)
    reach = radius or 0.0

    def link(start: int, stop: int) -> tuple[Floats, Ints, Ints]:
        rows, columns, values = _candidates(distances[start:stop], n_wanted, reach)
        order = np.lexsort((columns, values, rows))
        order = order[rows[order] + start != columns[order]] if own else order
        rows, columns, values = rows[order], columns[order], values[order]
        ranks = np.arange(len(rows)) - rows.searchsorted(rows)
        is_kept = ranks < n_neighbors if n_neighbors else (values <= reach) | (ranks < (not own))
        return values[is_kept], columns[is_kept], np.bincount(rows[is_kept], minlength=stop - start)

    blocks = map_blocks(link, n_rows, _BLOCK_CELLS * n_rows // (distances.size + 1) + 1, n_jobs)
    lengths, ends, counts = map(np.concatenate, zip(*blocks, strict=True))
    if not (own or counts.all()):
        raise ValueError(f"Row {counts.argmin()} of X stores no distance to a fitted point.")
    return Neighborhoods(lengths, ends.astype(np.int64), np.append(0, counts.cumsum()))


def _candidates(block: Matrix, n_wanted: int, radius: float) -> tuple[Ints, Ints, Floats]:
    """Return cells that include each row's nearest few, and all within the radius."""
    if isinstance(block, csr_array):
        cells = block.tocoo()
        rows, columns, values = cells.row.astype(np.int64), cells.col.astype(np.int64), cells.data
    else:
        reach = np.partition(block, n_wanted - 1, axis=1)[:, n_wanted - 1, None]
        rows, columns = np.nonzero(block <= np.maximum(reach, radius, dtype=np.float64))
        values = block[rows, columns]
    # Rounding may have left a distance a hair below zero.
    return rows, columns, values.astype(np.float64).clip(min=0)
