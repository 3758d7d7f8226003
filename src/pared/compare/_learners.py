"""The learners that follow a map: nearest neighbours, and a ridge or logistic model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._maps import AnyLearner, NeighborsLearner
from pared._numeric import Floats
from pared.compare._linear import fit_linear

# A learner is named by its number of neighbours, and the linear one by None.
NEIGHBOR_COUNTS = (1, 5, 15, 45)
LEARNERS = (None, *NEIGHBOR_COUNTS)


def fit_learner(
    n_neighbors: int | None, coordinates: Floats, y: NDArray[Any], n_classes: int
) -> AnyLearner:
    if n_neighbors is None:
        return fit_linear(coordinates, y, n_classes)
    return _fit_neighbors(n_neighbors, coordinates, y, n_classes)


def predict_with_each(
    coordinates: Floats, y: NDArray[Any], n_classes: int, queries: Floats
) -> Iterator[NDArray[Any]]:
    """Yield what each of `LEARNERS` predicts. One search serves every number of neighbours."""
    yield fit_linear(coordinates, y, n_classes).predict(queries)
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
