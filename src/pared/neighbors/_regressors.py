"""Regression by the mean of the neighbours."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from pared._numeric import Floats
from pared.neighbors._predictors import NearestPredictor, Predictor, RadiusPredictor


class _Regressor(RegressorMixin, Predictor):
    def fit(self, X: Any, y: Any) -> Self:
        """Index X, (n_samples, n_features), and keep y, (n_samples,) or (n_samples, n_outputs)."""
        X, y = self._validated(X, y)
        y = check_array(y, dtype=np.float64, ensure_2d=False, copy=True, input_name="y")
        self._index_rows(X, None)  # Numbers are no labels to learn a metric from.
        self._outputs_2d = y.ndim == 2
        self._learners = [self._learner(output, 0) for output in y.reshape(len(y), -1).T]
        return self

    def predict(self, X: Any) -> Floats:
        """Return the neighbours' weighted mean, (n_queries,) or (n_queries, n_outputs).

        With `X=None`, each fitted row is predicted from the others.
        """
        found, weights = self._weighted_neighbors(X)
        if n_alone := np.count_nonzero(found.sizes == 0):
            warnings.warn(
                f"{n_alone} of the rows have no neighbours within the radius; predicting NaN.",
                stacklevel=2,
            )
        means = np.column_stack([each.decide(found, weights) for each in self._learners])
        return means if self._outputs_2d else means[:, 0]


class KNeighborsRegressor(_Regressor, NearestPredictor):
    """Predicts the mean target of the k nearest rows.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights, p, metric, metric_params, n_jobs
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As for `NearestNeighbors`.

    Examples
    --------
    >>> KNeighborsRegressor(2).fit([[0], [1], [5]], [10, 20, 90]).predict([[2]])
    array([15.])
    """


class RadiusNeighborsRegressor(_Regressor, RadiusPredictor):
    """Predicts the mean target of the rows within a radius; with none, NaN and a warning.

    Parameters
    ----------
    radius : float, default=1.0
    weights, p, metric, metric_params, n_jobs
        As for `RadiusNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As for `NearestNeighbors`.

    Examples
    --------
    >>> RadiusNeighborsRegressor(3).fit([[0], [1], [5]], [10, 20, 90]).predict([[2]])
    array([40.])
    """
