"""The linear learner: ridge for a number, logistic regression for classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._maps import LinearLearner, LinearMap
from pared._numeric import Floats, Ints
from pared.compare._logistic import fit_logistic

_RIDGE_PENALTIES = np.logspace(-3, 5, 17)
_NEVER = -1e300  # The score of a class that the training rows lack.


def fit_linear(coordinates: Floats, y: NDArray[Any], n_classes: int) -> LinearLearner:
    # One scale for all coordinates: the penalty then suits any map, and keeps its proportions.
    center = coordinates.mean(axis=0)
    rows = coordinates - center
    scale = np.linalg.norm(rows) / np.sqrt(rows.size) or 1.0
    rows /= scale
    axes, squares = _principal_axes(rows)
    if n_classes:
        weights, intercepts = _logistic(rows @ axes, y, n_classes)
    else:
        weights, intercepts = _ridge(rows @ axes, squares, y)
    return LinearLearner(LinearMap(center, weights @ axes.T / scale), intercepts, n_classes)


def _principal_axes(rows: Floats) -> tuple[Floats, Floats]:
    """Return the directions in which the rows vary, as columns, and the sum of squares along each.

    The penalty is the same in any rotation. Axes that rounding blurs are far below the penalty.
    """
    wide = rows.shape[1] > len(rows)
    squares, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    varies = squares > 1e-12 * squares[-1]
    squares, vectors = squares[varies], vectors[:, varies]
    return rows.T @ vectors / np.sqrt(squares) if wide else vectors, squares


def _ridge(columns: Floats, squares: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Fit orthogonal columns at every penalty, and keep the best by leaving out each row.

    Generalised cross-validation would be cheaper, but overlooks rows of high leverage.
    """
    gains = 1 / (squares + _RIDGE_PENALTIES[:, None])
    weights = gains * ((y - y.mean()) @ columns)
    leverages = gains @ np.square(columns).T + 1 / len(y)
    misses = (y - y.mean() - weights @ columns.T) / np.maximum(1 - leverages, 1e-15)
    return weights[[np.square(misses).sum(axis=1).argmin()]], np.array([y.mean()])


def _logistic(columns: Floats, y: Ints, n_classes: int) -> tuple[Floats, Floats]:
    present = np.bincount(y, minlength=n_classes) > 0
    solution = np.zeros((n_classes, columns.shape[1] + 1))
    solution[present] = fit_logistic(columns, present.cumsum()[y] - 1)
    return solution[:, :-1], np.where(present, solution[:, -1], _NEVER)
