"""Every method that `pared fit` can try. To add one, add an entry."""

from collections.abc import Sequence

import numpy as np

from pared._errors import InputError
from pared.compare._method import Method, RankedAxes, RankedColumns, Shape
from pared.compare._training import Training
from pared.reduction import PCA
from pared.selection import ReliefF

# Past this, a model is no longer small.
_MAX_SIZE = 128


def _fewer_columns(shape: Shape) -> int:
    return min(shape.columns - 1, _MAX_SIZE)


def _fewer_dimensions(shape: Shape) -> int:
    return min(shape.encoded - 1, shape.rows - 1, _MAX_SIZE)


def _every_column(training: Training, size: int) -> RankedColumns:
    return RankedColumns(np.arange(training.encoder.n_inputs))


def _relieff(training: Training, size: int) -> RankedColumns:
    relief = ReliefF(categorical_features=training.dataset.categorical, task=training.task)
    weights = relief.fit(training.values, training.y).feature_importances_
    order = np.argsort(-weights, kind="stable")
    return RankedColumns(order, weights[order])


def _pca(training: Training, size: int) -> RankedAxes:
    return RankedAxes(PCA(min(size, *training.encoded.shape)).fit(training.encoded).map_)


_ENTRIES = [
    Method("none", _every_column, lambda shape: shape.columns, cost=lambda _: 0, nested=False),
    Method(
        "relieff",
        _relieff,
        _fewer_columns,
        cost=lambda s: s.rows**2 * (s.columns + 20) * 4e-11,
        ranks_columns=True,
    ),
    Method(
        "pca",
        _pca,
        _fewer_dimensions,
        cost=lambda s: (s.rows * s.encoded * 3e-11 + 5e-7 * _MAX_SIZE) * min(s.rows, s.encoded),
    ),
]

METHODS = {method.name: method for method in _ENTRIES}


def methods_named(names: Sequence[str] | None) -> list[Method]:
    """Return the entries with these names, or all, in the catalogue's order."""
    if not names:
        return list(METHODS.values())
    for name in names:
        if name not in METHODS:
            raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return [method for method in METHODS.values() if method.name in names]
