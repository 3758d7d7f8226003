"""Metrics that are the Euclidean distance after a map: a learned one, or a given matrix."""

from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_array

from pared._maps import LinearMap
from pared._numeric import Floats

Metric: TypeAlias = str | BaseEstimator
MetricParams: TypeAlias = dict[str, Any] | None

_ROUNDING = 1e-6  # Of a matrix that was computed in float32.


def is_learner(metric: Any) -> bool:
    """Tell an estimator of `pared.metric`, fitted, unfitted or frozen, by its methods."""
    return hasattr(metric, "pair_distances") and not isinstance(metric, type)


def needs_fitting(metric: Any) -> bool:
    """Such a metric takes dense rows and one label for each."""
    return is_learner(metric) and not hasattr(metric, "map_")


def fitted_learner(learner: Any, X: Any, y: Any, feature_names: Any) -> Any:
    """Return the learner if it is fitted to such columns, or else a clone fitted to X and y."""
    if needs_fitting(learner):
        return clone(learner).fit(X, y)
    if learner.n_features_in_ != X.shape[1]:
        raise ValueError(
            f"The metric was learned on {learner.n_features_in_} columns, and X has {X.shape[1]}."
        )
    learned_names = getattr(learner, "feature_names_in_", feature_names)
    if feature_names is not None and not np.array_equal(learned_names, feature_names):
        raise ValueError("The metric was learned on other columns than X's, or in another order.")
    return learner


def mahalanobis_map(metric_params: MetricParams, center: Floats) -> LinearMap:
    """Return the map under which (a − b)ᵀ VI (a − b) is the squared distance."""
    if not isinstance(metric_params, dict) or list(metric_params) not in (["V"], ["VI"]):
        raise ValueError(
            "metric='mahalanobis' needs metric_params={'V': a covariance} or {'VI': its inverse}."
        )
    [(name, given)] = metric_params.items()
    matrix = check_array(given, dtype=np.float64, input_name=name)
    if matrix.shape != (len(center), len(center)):
        raise ValueError(f"{name} has shape {matrix.shape}, and X has {len(center)} columns.")

    # With ones on the diagonal, columns in small units keep their digits.
    units = np.sqrt(np.abs(matrix.diagonal()))
    units[units == 0] = 1
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2 / units / units[:, None])
    if name == "VI" and values[0] >= -_ROUNDING * values[-1]:
        return LinearMap(center, (vectors * np.sqrt(values.clip(min=0))).T * units)
    if name == "V" and values[0] > len(values) * np.finfo(float).eps * values[-1]:
        return LinearMap(center, (vectors / np.sqrt(values)).T / units)
    raise ValueError(f"{name} must be positive {'semi-' if name == 'VI' else ''}definite.")
