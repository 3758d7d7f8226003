"""The index that every neighbours estimator fits, and the two kinds of question it answers."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pared._estimator import (
    METRIC_NAMES,
    check_choice,
    check_count,
    check_jobs,
    check_number,
    require_finite,
    search_metric,
    validate_rows,
)
from pared._maps import Map
from pared._numeric import Floats, Ints, Matrix, aligned, map_blocks
from pared._numeric.search import Neighborhoods, NeighborIndex
from pared.neighbors._learned import (
    Metric,
    MetricParams,
    fitted_learner,
    is_learner,
    mahalanobis_map,
    needs_fitting,
)

_COPY_BLOCK_CELLS = 2**17


class IndexedRows(BaseEstimator):
    """An estimator that keeps the rows that it was fitted on, in an index."""

    metric: Metric
    metric_params: MetricParams
    p: float | None
    n_jobs: int | None

    def _check_parameters(self) -> None:
        if not is_learner(self.metric):
            check_choice(self.metric, "metric", [*METRIC_NAMES, "mahalanobis"])
        if self.metric_params and self.metric != "mahalanobis":
            raise ValueError("metric_params goes only with metric='mahalanobis'.")
        check_jobs(self.n_jobs)

    def _validate_rows(self, X: Any, *, reset: bool) -> Matrix:
        return validate_rows(self, X, reset=reset, dtype="numeric")

    def _index_rows(self, X: Any, labels: Any) -> None:
        metric = search_metric(self.metric, self.p) if self.metric == "minkowski" else self.metric
        mapping: Map | None = None
        if is_learner(metric) or metric == "mahalanobis":
            require_finite(X)
        if is_learner(metric):
            metric = fitted_learner(metric, X, labels, getattr(self, "feature_names_in_", None))
            mapping = metric.map_
        elif metric == "mahalanobis":
            center = np.ravel(X.astype(np.float64).mean(axis=0))
            mapping = mahalanobis_map(self.metric_params, center)
        if mapping is None:
            self._index = NeighborIndex(_finite_copy(X, self.n_jobs), search_metric(metric, self.p))
        else:
            self._index = NeighborIndex(_mapped(X, mapping))
        self._map, self.effective_metric_ = mapping, metric
        self.effective_metric_params_ = dict(self.metric_params or {})
        self.n_samples_fit_ = self._index.n_rows

    def _queries(self, X: Any) -> Any:
        if not hasattr(self, "n_samples_fit_"):
            check_is_fitted(self, "n_samples_fit_")
        if X is None:
            return None
        queries = self._validate_rows(X, reset=False)
        require_finite(queries)
        return queries if self._map is None else _mapped(queries, self._map)

    def _graph(self, found: Neighborhoods, mode: str) -> csr_array | csr_matrix:
        check_choice(mode, "mode", ["connectivity", "distance"])
        values = found.distances if mode == "distance" else np.ones(len(found.indices))
        kind = csr_array if get_config()["sparse_interface"] == "sparray" else csr_matrix
        return kind((values, found.indices, found.indptr), (found.n_queries, self.n_samples_fit_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not needs_fitting(self.metric)
        return tags


class NearestQueries(IndexedRows):
    """Finds the k nearest fitted rows."""

    n_neighbors: int

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_neighbors is not None:
            check_count(self.n_neighbors, "n_neighbors")

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Ints] | Ints:
        """Find the nearest fitted rows, ordered by distance and then by row index.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_queries, n_features), optional
            By default the fitted rows, none of which is then its own neighbour.
        n_neighbors : int, optional
            By default the estimator's own.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only with `return_distance`.
        indices : ndarray of shape (n_queries, n_neighbors)
        """
        distances, indices = self._nearest(X, n_neighbors)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_array | csr_matrix:
        """Return `kneighbors` as a CSR matrix of shape (n_queries, n_samples_fit_).

        It holds ones, or with `mode="distance"` the distances, zeros among them.
        """
        return self._graph(Neighborhoods.of_nearest(*self._nearest(X, n_neighbors)), mode)

    def _nearest(self, X: Any, n_neighbors: int | None) -> tuple[Floats, Ints]:
        queries = self._queries(X)
        k = check_count(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors")
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"n_neighbors = {k} is too many for n_samples_fit = {self.n_samples_fit_}"
                f"{', as no row is its own neighbour' if X is None else ''}. "
                "Ask for fewer, or fit on more rows."
            )
        return self._index.nearest(queries, k, self.n_jobs)


class RadiusQueries(IndexedRows):
    """Finds the fitted rows within a radius."""

    radius: float

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.radius is not None:
            _checked_radius(self.radius)

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> tuple[NDArray[np.object_], NDArray[np.object_]] | NDArray[np.object_]:
        """Find the fitted rows at most `radius` away.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_queries, n_features), optional
            By default the fitted rows, none of which is then its own neighbour.
        radius : float, optional
            By default the estimator's own.
        return_distance : bool, default=True
        sort_results : bool, default=False
            Order them by distance and then by row index, and not by row index alone.

        Returns
        -------
        distances : ndarray of shape (n_queries,), holding arrays
            Only with `return_distance`.
        indices : ndarray of shape (n_queries,), holding arrays
        """
        found = self._within(X, radius, sort_results)
        indices = by_query(found, found.indices)
        return (by_query(found, found.distances), indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> csr_array | csr_matrix:
        """Return `radius_neighbors` as a CSR matrix of shape (n_queries, n_samples_fit_).

        It holds ones, or with `mode="distance"` the distances, zeros among them.
        """
        return self._graph(self._within(X, radius, sort_results), mode)

    def _within(self, X: Any, radius: float | None, by_distance: bool) -> Neighborhoods:
        queries = self._queries(X)
        radius = _checked_radius(self.radius if radius is None else radius)
        return self._index.within(queries, radius, self.n_jobs, by_distance)


def by_query(found: Neighborhoods, values: NDArray[Any]) -> NDArray[np.object_]:
    """Cut a value for each neighbour into an array for each query."""
    parts = (values[start:stop] for start, stop in itertools.pairwise(found.indptr.tolist()))
    return np.fromiter(parts, object, found.n_queries)


def _finite_copy(X: Any, n_jobs: int | None) -> Any:
    """Copy the rows, so that the caller may change theirs. Small integers fit float32 exactly."""
    dtype = np.result_type(X.dtype, np.float32)
    if not isinstance(X, np.ndarray):
        require_finite(X)
        return X.astype(dtype)
    rows = aligned(dtype.type, *X.shape)

    def copy(start: int, stop: int) -> None:
        rows[start:stop] = X[start:stop]
        require_finite(rows[start:stop])  # While they are in cache.

    map_blocks(copy, len(X), _COPY_BLOCK_CELLS // X.shape[1] + 1, n_jobs)
    return rows


def _mapped(X: Any, mapping: Map) -> Floats:
    coordinates = mapping(X.astype(np.float64, copy=False))
    if not np.isfinite(coordinates).all():
        raise ValueError("X holds values too large for this metric. Scale X down.")
    return coordinates


def _checked_radius(radius: Any) -> float:
    unbounded = isinstance(radius, float) and radius == math.inf
    return math.inf if unbounded else check_number(radius, "radius")
