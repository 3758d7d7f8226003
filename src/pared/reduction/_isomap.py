"""Isomap."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from pared._estimator import (
    METRIC_NAMES,
    check_choice,
    check_count,
    check_jobs,
    check_number,
    search_metric,
)
from pared._maps._geodesic import GeodesicGraph, GeodesicMap
from pared._numeric import Floats, Ints, Matrix
from pared._numeric.eigen.scaling import warn_of_missing_axes
from pared._numeric.graph import (
    DisconnectedGraphWarning,
    GivenGraph,
    NeighborGraph,
    given_graph,
    joined,
    neighbor_graph,
)
from pared.reduction._graph_checks import check_below_rows
from pared.reduction._isomap_given import GivenGeodesicMap
from pared.reduction._isomap_solver import (
    fit_isomap,
    geodesics_between,
    lay_out,
    require_isomap_memory,
    spread_landmarks,
)
from pared.reduction._matrix_checks import PairTransformer, check_distances

MOST_EXACT_ROWS = 20_000
_USUAL_LANDMARKS = 256
_LANDMARKS_PER_AXIS = 8


class Isomap(PairTransformer):
    """Find coordinates that keep the distances along the surface on which the rows lie.

    Each row is linked to its neighbours, shortest paths through the links stand for geodesics,
    and classical scaling turns those into coordinates. A repeated row counts once. A graph in
    several pieces is joined by the shortest links between them, with a warning.

    Parameters
    ----------
    n_neighbors : int or None, default=5
        Link each row to so many. None if `radius` is given.
    radius : float or None, default=None
        Link each row to all that are at most this far away.
    n_components : int, default=2
    n_landmarks : int, "auto" or None, default="auto"
        Find geodesics from only so many rows, and place the others against them. None is exact at
        any size, and takes 2 n² bytes. "auto" is exact up to 20,000 distinct rows, and above that
        takes 256 landmarks, or 8 for each component if that is more.
    metric : {"minkowski", "euclidean", "manhattan", "cosine", "precomputed"}, default="minkowski"
        With "precomputed", `fit` takes distances, (n_samples, n_samples), and `transform` takes
        those from new points to the fitted ones. If sparse, only stored pairs can be linked.
    p : {1, 2}, default=2
        The power of the Minkowski distance.
    tol, max_iter
        Accepted as scikit-learn's Isomap accepts them, and without effect: the solver always runs
        to full accuracy, and warns if it cannot.
    n_jobs : int or None, default=None
        Threads for `fit`. None is every core.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    n_landmarks_ : int or None
        How many landmarks there were, or None if the fit was exact. The next two, and
        `reconstruction_error`, are then those of the landmarks alone.
    eigenvalues_ : ndarray of shape (n_components,)
    residual_variance_ : float
        1 − r² between the geodesics and the distances in the embedding.
    dist_matrix_ : ndarray of shape (n_samples, n_samples)
        The geodesics. They are not kept, but found again each time that this is read.
    map_ : OrderedMap
        What `transform` applies. A model file can hold it, unless the distances were precomputed.

    Examples
    --------
    >>> from pared.reduction import Isomap
    >>> corner = [[0, 0], [1, 0], [3, 0], [3, 4]]
    >>> isomap = Isomap(n_neighbors=1, n_components=1).fit(corner)
    >>> isomap.embedding_.T
    array([[-2.75, -1.75,  0.25,  4.25]])
    >>> isomap.transform([[3, 5]])
    array([[5.25]])
    """

    map_: GeodesicMap | GivenGeodesicMap

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = None,
        n_components: int = 2,
        n_landmarks: int | str | None = "auto",
        metric: str = "minkowski",
        p: float = 2,
        tol: float = 0,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.metric = metric
        self.p = p
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed rows X, (n_samples, n_features), or a matrix of distances; dense or sparse."""
        rows = self._validate_rows(X, reset=True)
        count = check_below_rows(self.n_components, "n_components", rows.shape[0])
        n_jobs = check_jobs(self.n_jobs)
        graph, distinct_of_row = self._link(rows, count, n_jobs)
        fitted = fit_isomap(graph, count, n_jobs)
        warn_of_missing_axes(fitted.n_axes, count)

        self.map_ = fitted.map
        if self.metric == "precomputed":
            _, distinct = np.unique(distinct_of_row, return_index=True)
            self.map_ = GivenGeodesicMap(fitted.map, distinct, rows.shape[1])
        self.embedding_ = fitted.coordinates[distinct_of_row].astype(rows.dtype, copy=False)
        self.n_landmarks_ = None if graph.landmarks is None else graph.n_landmarks
        self.eigenvalues_ = fitted.eigenvalues
        self.residual_variance_ = fitted.residual_variance
        self._reconstruction_error = fitted.reconstruction_error
        self._node_of_row = graph.nodes[distinct_of_row]
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return `embedding_`, (n_samples, n_components)."""
        return self.fit(X).embedding_

    def reconstruction_error(self) -> float:
        """Return ‖K(D) − K(D_fit)‖ / n_samples, where K doubly centres −½ of the squares.

        D holds the geodesics and D_fit the distances in the embedding. The norm is Frobenius's.
        """
        check_is_fitted(self)
        return self._reconstruction_error

    @property
    def dist_matrix_(self) -> Floats:
        check_is_fitted(self)
        return geodesics_between(self.map_.graph, self._node_of_row, self.n_jobs)

    def _link(self, rows: Matrix, count: int, n_jobs: int | None) -> tuple[GeodesicGraph, Ints]:
        """Return the graph in one piece, and which of its distinct rows each row is."""
        n_rows = rows.shape[0]
        check_choice(self.metric, "metric", [*METRIC_NAMES, "precomputed"])
        reach = self._reach(n_rows)
        require_isomap_memory(n_rows, self._landmark_count(n_rows, count))
        linked: NeighborGraph | GivenGraph
        if self.metric == "precomputed":
            check_distances(rows)
            linked = given_graph(rows, *reach, n_jobs)
            points: Matrix = np.empty((linked.links.n_queries, 0))
            metric = "euclidean"
        else:
            metric = search_metric(self.metric, self.p)
            linked = neighbor_graph(rows, *reach, metric, n_jobs)
            points = linked.search.rows
        lengths, n_pieces = joined(linked, n_jobs)
        if n_pieces > 1:
            setting = "n_neighbors" if self.radius is None else "radius"
            warnings.warn(
                f"The neighbour graph is in {n_pieces:,} disconnected components, which were "
                f"joined by their shortest links. A larger {setting} would connect more of them.",
                DisconnectedGraphWarning,
                stacklevel=3,
            )
        nodes, (indptr, neighbors, in_units), unit = lay_out(lengths)
        landmarks = spread_landmarks(len(nodes), self._landmark_count(len(nodes), count))
        graph = GeodesicGraph(
            points, metric, *reach, nodes, indptr, neighbors, in_units, unit, landmarks
        )
        return graph, linked.node_of_row

    def _reach(self, n_rows: int) -> tuple[int | None, float | None]:
        if self.radius is None:
            return check_below_rows(self.n_neighbors, "n_neighbors", n_rows), None
        if self.n_neighbors is not None:
            raise ValueError(
                "Both n_neighbors and radius are provided. To link by radius, use "
                f"Isomap(n_neighbors=None, radius={self.radius})."
            )
        return None, check_number(self.radius, "radius", strictly=True)

    def _landmark_count(self, n_rows: int, count: int) -> int | None:
        """Return None for an exact fit."""
        if isinstance(self.n_landmarks, str):
            check_choice(self.n_landmarks, "n_landmarks", ["auto"])
            is_small = n_rows <= MOST_EXACT_ROWS
            wanted = n_rows if is_small else max(_USUAL_LANDMARKS, _LANDMARKS_PER_AXIS * count)
        elif self.n_landmarks is None:
            wanted = n_rows
        else:
            wanted = check_count(self.n_landmarks, "n_landmarks", at_least=count + 1)
        return wanted if wanted < n_rows else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
