"""Neighbours for their own sake."""

from typing import Any, Self

from pared.neighbors._learned import Metric, MetricParams
from pared.neighbors._queries import NearestQueries, RadiusQueries


class NearestNeighbors(NearestQueries, RadiusQueries):
    """Exact search for the nearest rows, or for all rows within a radius.

    Parameters
    ----------
    n_neighbors : int, default=5
        The default for `kneighbors`.
    radius : float, default=1.0
        The default for `radius_neighbors`.
    metric : str or estimator, default="minkowski"
        "euclidean" or "l2"; "manhattan", "cityblock" or "l1"; "cosine"; or "minkowski" with `p`.
        Or "mahalanobis"; or an estimator of `pared.metric`, which is used as it is if fitted,
        and is otherwise cloned and fitted to the X and y of `fit`.
    metric_params : dict, optional
        For "mahalanobis" alone: `{"V": covariance}` or `{"VI": its inverse}`.
    p : {1, 2}, default=2
    n_jobs : int, optional
        The number of threads; by default every core.

    Attributes
    ----------
    effective_metric_ : str, or the fitted estimator
    effective_metric_params_ : dict
    n_samples_fit_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [0, 1]])
    >>> search.kneighbors([[3, 0]])
    (array([[3.        , 3.16227766]]), array([[0, 2]]))
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        metric: Metric = "minkowski",
        metric_params: MetricParams = None,
        p: float | None = 2,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.metric = metric
        self.metric_params = metric_params
        self.p = p
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index X, an array or sparse matrix of shape (n_samples, n_features).

        Labels y, (n_samples,), serve only to fit a learned metric.
        """
        self._check_parameters()
        self._index_rows(self._validate_rows(X, reset=True), y)
        return self
