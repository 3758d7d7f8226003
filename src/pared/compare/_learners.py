"""The learners that follow a map: nearest neighbours, and a ridge or logistic model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, RidgeCV

from pared._maps import AnyLearner, LinearLearner, LinearMap, NeighborsLearner
from pared._numeric import Floats

# A learner is named by its number of neighbours, and the linear one by None.
NEIGHBOR_COUNTS = (1, 5, 15, 45)
LEARNERS = (None, *NEIGHBOR_COUNTS)

_RIDGE_PENALTIES = np.logspace(-3, 5, 9)
_NEVER = -1e300  # The score of a class that the training rows lack.


def fit_learner(
    n_neighbors: int | None, coordinates: Floats, y: NDArray[Any], n_classes: int
) -> AnyLearner:
    if n_neighbors is None:
        return _fit_linear(coordinates, y, n_classes)
    return _fit_neighbors(n_neighbors, coordinates, y, n_classes)


def predict_with_each(
    coordinates: Floats, y: NDArray[Any], n_classes: int, queries: Floats
) -> Iterator[NDArray[Any]]:
    """Yield what each of `LEARNERS` predicts. One search serves every number of neighbours."""
    yield _fit_linear(coordinates, y, n_classes).predict(queries)
    widest = _fit_neighbors(max(NEIGHBOR_COUNTS), coordinates, y, n_classes)
    distances, indices = widest.index.nearest(queries, widest.n_neighbors)
    for count in NEIGHBOR_COUNTS:
        yield widest.combine(distances[:, :count], indices[:, :count])


def _fit_neighbors(
    n_neighbors: int, coordinates: Floats, y: NDArray[Any], n_classes: int
) -> NeighborsLearner:
    # Balanced accuracy counts every class alike, so the votes do too.
    class_weights = 1 / np.bincount(y, minlength=n_classes).clip(1) if n_classes else None
    return NeighborsLearner(
        rows=np.ascontiguousarray(coordinates),
        targets=y,
        n_classes=n_classes,
        n_neighbors=min(n_neighbors, len(y)),
        weights="distance",
        class_weights=class_weights,
    )


def _fit_linear(coordinates: Floats, y: NDArray[Any], n_classes: int) -> LinearLearner:
    # One scale for all coordinates: the penalty then suits any map, and keeps its proportions.
    center = coordinates.mean(axis=0)
    scaled = coordinates - center
    scale = np.linalg.norm(scaled) / np.sqrt(scaled.size) or 1.0
    scaled /= scale
    weights, intercepts = _logistic(scaled, y, n_classes) if n_classes else _ridge(scaled, y)
    return LinearLearner(LinearMap(center, weights / scale), intercepts, n_classes)


def _ridge(rows: Floats, y: Floats) -> tuple[Floats, Floats]:
    ridge = RidgeCV(_RIDGE_PENALTIES).fit(rows, y)
    return ridge.coef_[np.newaxis], np.array([ridge.intercept_])


def _logistic(rows: Floats, y: NDArray[Any], n_classes: int) -> tuple[Floats, Floats]:
    present = np.unique(y)
    weights, intercepts = np.zeros((n_classes, rows.shape[1])), np.full(n_classes, _NEVER)
    intercepts[present] = 0
    if len(present) > 1:
        logistic = LogisticRegression(class_weight="balanced", max_iter=500).fit(rows, y)
        # With two classes there is one row of weights, for the second against the first.
        scored = present[-len(logistic.coef_) :]
        weights[scored], intercepts[scored] = logistic.coef_, logistic.intercept_
    return weights, intercepts
