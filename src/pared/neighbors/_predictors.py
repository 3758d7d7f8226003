"""What classifiers and regressors share: a learner for each output, and the neighbours' weights."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import validate_data

from pared._estimator import check_choice, plain_targets
from pared._maps._neighbors import NeighborsLearner, weigh
from pared._numeric import Floats
from pared._numeric.search import Neighborhoods
from pared.neighbors._learned import Metric, MetricParams
from pared.neighbors._queries import IndexedRows, NearestQueries, RadiusQueries, by_query

_WeightsFunction: TypeAlias = Callable[[NDArray[Any]], Any]
Weights: TypeAlias = str | _WeightsFunction | None


class Predictor(MultiOutputMixin, IndexedRows):
    """Predicts from weighted neighbours. A subclass says which rows are the neighbours."""

    weights: Weights

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not callable(self.weights):
            check_choice(self.weights, "weights, unless a function,", ["uniform", "distance", None])

    def _validated(self, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        self._check_parameters()
        if (targets := plain_targets(y)) is not None:
            rows = self._validate_rows(X, reset=True)
            if rows.shape[0] == len(targets):
                return rows, targets
        X, y = validate_data(self, X, y, accept_sparse="csr", multi_output=True)
        return X, y if isinstance(y, np.ndarray) else y.toarray()

    def _learner(self, targets: NDArray[Any], n_classes: int) -> NeighborsLearner:
        # One search serves every output, so a learner is handed its neighbours and seeks none.
        return NeighborsLearner(self._index.rows, targets, n_classes, n_neighbors=1)

    def _weighted_neighbors(self, X: Any) -> tuple[Neighborhoods, Floats]:
        found = self._neighborhoods(X)
        if not callable(self.weights):
            return found, weigh(found, self.weights)
        weights = np.array(self._call_weights(self.weights, found), np.float64)
        if weights.shape != found.distances.shape or not np.isfinite(weights).all():
            raise ValueError("The weights function must return a finite weight for each distance.")
        if (found.reduce(np.add, weights) == 0).any():
            raise ValueError("The weights function gave no weight to any neighbour of some row.")
        return found, weights

    def _neighborhoods(self, X: Any) -> Neighborhoods:
        raise NotImplementedError

    def _call_weights(self, function: _WeightsFunction, found: Neighborhoods) -> NDArray[Any]:
        """Give the user's function distances in the shape it expects, and flatten its answer."""
        raise NotImplementedError


class NearestPredictor(Predictor, NearestQueries):
    """Predicts from the k nearest rows."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weights = "uniform",
        p: float | None = 2,
        metric: Metric = "minkowski",
        metric_params: MetricParams = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _neighborhoods(self, X: Any) -> Neighborhoods:
        return Neighborhoods.of_nearest(*self._nearest(X, None))

    def _call_weights(self, function: _WeightsFunction, found: Neighborhoods) -> NDArray[Any]:
        return np.ravel(function(found.distances.reshape(found.n_queries, -1)))


class RadiusPredictor(Predictor, RadiusQueries):
    """Predicts from the rows within a radius."""

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weights = "uniform",
        p: float | None = 2,
        metric: Metric = "minkowski",
        metric_params: MetricParams = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.weights = weights
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _neighborhoods(self, X: Any) -> Neighborhoods:
        return self._within(X, None, False)

    def _call_weights(self, function: _WeightsFunction, found: Neighborhoods) -> NDArray[Any]:
        return np.hstack(list(function(by_query(found, found.distances))))
