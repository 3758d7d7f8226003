"""The map of Isomap."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from pared._maps._linear import LinearMap
from pared._maps._record import Record
from pared._numeric import Floats, Ints, Matrix, StoredRows, kernel, map_blocks, require_memory
from pared._numeric.graph import Roads, at_nodes, links_to, visit_distances
from pared._numeric.search import METRICS, Neighborhoods, NeighborIndex

_BLOCK_CELLS = 2**16
_WIDEST_SPREAD = 100  # Of the longest link over the median, for float32.


class GeodesicGraph(Record, frozen=True, tag="geodesic-graph"):
    """Distinct rows and the links between them, in one piece. Geodesics are found when needed."""

    rows: StoredRows  # (n_nodes, n_inputs)
    metric: str
    n_neighbors: int | None  # A new row is linked to so many rows,
    radius: float | None  # or else to those this near.
    nodes: Ints  # (n_nodes,): each row's node.
    indptr: Ints  # With the next two, a CSR matrix over the nodes.
    neighbors: NDArray[np.int32]
    lengths: Floats  # In units of the next, so that their squares are in range even in float32.
    unit: float
    landmarks: Ints | None  # The nodes that rows are placed against. None is all.

    def __post_init__(self) -> None:
        self.check_array("rows", np.floating, None, None)
        n_nodes = self.rows.shape[0]
        self.check_array("nodes", np.int64, n_nodes)
        self.check_indices("nodes", n_nodes)
        if self.landmarks is not None:
            self.check_array("landmarks", np.int64, None)
            self.check_indices("landmarks", n_nodes)
        if self.metric not in METRICS:
            raise ValueError(f"GeodesicGraph.metric is not one of {', '.join(METRICS)}")
        reach = [each for each in (self.n_neighbors, self.radius) if each is not None]
        if len(reach) != 1 or not all(0 < each < math.inf for each in (*reach, self.unit)):
            raise ValueError("GeodesicGraph needs a positive unit, and n_neighbors or radius")
        self._check_links(n_nodes)

    def _check_links(self, n_nodes: int) -> None:
        self.check_array("indptr", np.int64, n_nodes + 1)
        self.check_array("neighbors", np.int32, self.indptr[-1])
        self.check_array("lengths", np.float64, self.indptr[-1])
        self.check_indices("neighbors", n_nodes)
        if self.indptr[0] != 0 or (self.indptr[1:] < self.indptr[:-1]).any():
            raise ValueError("GeodesicGraph.indptr does not rise from 0")
        if not ((self.lengths >= 0) & (self.lengths <= 1)).all():
            raise ValueError("GeodesicGraph.lengths is not within 0 to 1")
        matrix = csr_array((self.lengths, self.neighbors, self.indptr), (n_nodes, n_nodes))
        # SciPy's search for strong components never returns if a link is listed twice.
        for direction in (matrix, matrix.T):
            if not n_nodes or len(breadth_first_order(direction, 0)[0]) < n_nodes:
                raise ValueError("GeodesicGraph is not in one piece")

    @property
    def n_landmarks(self) -> int:
        return len(self.nodes if self.landmarks is None else self.landmarks)

    @property
    def roads(self) -> Roads:
        return Roads(self.indptr, self.neighbors, self.lengths)

    @cached_property
    def storage(self) -> type[np.floating[Any]]:
        """float32 for geodesics, unless rounding a path over a long link would hide short ones."""
        n_tiny = np.count_nonzero(self.lengths < self.lengths.max(initial=0) / _WIDEST_SPREAD)
        return np.float64 if 2 * n_tiny > len(self.lengths) else np.float32

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self.rows, self.metric)

    def links_from(self, rows: Matrix) -> Neighborhoods:
        """Return the nodes that new rows are linked to, and how many units away they are."""
        return self.on_nodes(links_to(self._index, rows, self.n_neighbors, self.radius))

    def on_nodes(self, links: Neighborhoods) -> Neighborhoods:
        """Turn links to the graph's rows into links to its nodes, in units."""
        distances, indices, indptr = links
        return Neighborhoods(distances / self.unit, self.nodes[indices], indptr)

    def landmark_distances(self, n_jobs: int | None = None) -> NDArray[Any]:
        """Return the geodesics in units, (n_nodes, n_landmarks). The first call finds them."""
        assert self.landmarks is not None
        if not self._found:
            require_landmark_memory(len(self.nodes), len(self.landmarks), self.storage)
            table = np.empty((len(self.nodes), len(self.landmarks)), self.storage)

            def keep(batch: Ints, distances: Floats) -> None:
                table[:, batch] = distances

            visit_distances(self.roads, at_nodes(self.landmarks), keep, n_jobs)
            self._found[:] = [table]
        return self._found[0]

    @cached_property
    def _found(self) -> list[NDArray[Any]]:
        return []


def require_landmark_memory(n_rows: int, n_landmarks: int, dtype: type[np.floating[Any]]) -> None:
    """Raise unless there is room for the geodesics from every row to every landmark."""
    job = f"Isomap on {n_rows:,} rows with {n_landmarks:,} landmarks"
    n_bytes = np.dtype(dtype).itemsize * (n_rows + n_landmarks) * n_landmarks
    require_memory(n_bytes, job, "Use a smaller n_landmarks.")


class GeodesicMap(Record, frozen=True, tag="geodesic"):
    """Links a row into a graph, and places it by its squared geodesics to the landmarks."""

    graph: GeodesicGraph
    placement: LinearMap

    def __post_init__(self) -> None:
        if not 0 < self.placement.n_inputs == self.graph.n_landmarks:
            raise ValueError("GeodesicMap.placement does not take a distance for each landmark")

    @property
    def n_inputs(self) -> int:
        return int(self.graph.rows.shape[1])

    @property
    def n_outputs(self) -> int:
        return self.placement.n_outputs

    def __call__(self, rows: Matrix) -> Floats:
        return self.place(self.graph.links_from(rows))

    def leading(self, n_outputs: int) -> Self:
        return type(self)(self.graph, self.placement.leading(n_outputs))

    def place(self, links: Neighborhoods, n_jobs: int | None = None) -> Floats:
        """Return the coordinates of points that are linked to the graph's nodes."""
        coordinates = np.empty((links.n_queries, self.n_outputs))

        @np.errstate(over="ignore")  # The caller refuses coordinates that are not finite.
        def place_batch(batch: Any, distances: Floats) -> None:
            coordinates[batch] = self.placement(np.square(distances, out=distances).T)

        if self.graph.landmarks is None:
            visit_distances(self.graph.roads, links, place_batch, n_jobs)
            return coordinates
        table = self.graph.landmark_distances(n_jobs)

        def place_block(start: int, stop: int) -> None:
            distances = np.full((stop - start, table.shape[1]), np.inf)
            _through_links(table, links.indptr[start:], links.indices, links.distances, distances)
            place_batch(slice(start, stop), distances.T)

        map_blocks(place_block, links.n_queries, _BLOCK_CELLS // table.shape[1] + 1, n_jobs)
        return coordinates


@kernel
def _through_links(
    table: NDArray[Any], indptr: Ints, nodes: Ints, lengths: Floats, distances: Floats
) -> None:
    """Lower each point's distances to the landmarks to those by way of each of its links."""
    for point in range(len(distances)):
        for link in range(indptr[point], indptr[point + 1]):
            onward, length = table[nodes[link]], lengths[link]
            for landmark in range(len(onward)):
                by_link = length + onward[landmark]
                distances[point, landmark] = min(distances[point, landmark], by_link)
            if length == 0:
                break  # The point is this node. Only the table's rounding could offer less.
