"""The learners that follow a map: nearest neighbours, and a ridge or logistic model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._maps import AnyLearner, NeighborsLearner
from pared._numeric import Floats
from pared.compare._linear import fit_linear
from pared.compare._sweep import sweep_neighbors

# A learner is named by its number of neighbours, and the linear one by None.
NEIGHBOR_COUNTS = (1, 5, 15, 45)
LEARNERS = (None, *NEIGHBOR_COUNTS)
# With one width there is nothing to share, and above this a search's float32 filter is quicker.
_WIDEST_LONE_SWEEP = 128


def fit_learner(
    n_neighbors: int | None, coordinates: Floats, y: NDArray[Any], n_classes: int
) -> AnyLearner:
    if n_neighbors is None:
        return fit_linear(coordinates, y, n_classes)
    return _fit_neighbors(n_neighbors, coordinates, y, n_classes)


def predict_with_each(
    coordinates: Floats, y: NDArray[Any], n_classes: int, queries: Floats, widths: Sequence[int]
) -> Floats:
    """Return what `LEARNERS` predict from the first coordinates: (n_widths, n_learners, n)."""
    if not (np.isfinite(coordinates).all() and np.isfinite(queries).all()):
        raise ValueError("some coordinates are not finite")
    predictions = np.empty((len(widths), len(LEARNERS), len(queries)))
    for predicted, width in zip(predictions, widths, strict=True):
        predicted[0] = fit_linear(coordinates[:, :width], y, n_classes).predict(queries[:, :width])
    if widths[0] == widths[-1] > _WIDEST_LONE_SWEEP:
        widest = _fit_neighbors(max(NEIGHBOR_COUNTS), coordinates, y, n_classes)
        distances, rows = widest.index.nearest(queries, widest.n_neighbors)
        predictions[:, 1:] = [
            widest.combine(distances[:, :k], rows[:, :k]) for k in NEIGHBOR_COUNTS
        ]
    else:
        weights = _class_weights(y, n_classes)
        predictions[:, 1:] = sweep_neighbors(
            coordinates, y, weights, queries, widths, NEIGHBOR_COUNTS
        )
    return predictions


def _fit_neighbors(
    n_neighbors: int, coordinates: Floats, y: NDArray[Any], n_classes: int
) -> NeighborsLearner:
    return NeighborsLearner(
        rows=np.ascontiguousarray(coordinates),
        targets=y,
        n_classes=n_classes,
        n_neighbors=min(n_neighbors, len(y)),
        weights="distance",
        class_weights=_class_weights(y, n_classes),
    )


def _class_weights(y: NDArray[Any], n_classes: int) -> Floats | None:
    """Balanced accuracy counts every class alike, so the votes do too."""
    return 1 / np.bincount(y, minlength=n_classes).clip(1) if n_classes else None
