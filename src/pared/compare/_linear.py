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
        weights, intercepts = _ridge((y - y.mean()) @ rows @ axes, squares, y)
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


def _ridge(products: Floats, squares: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Fit from y's product with each axis. Generalised cross-validation picks the penalty."""
    shrinkage = squares / (squares + _RIDGE_PENALTIES[:, None])
    explained = products**2 / squares
    unexplained = max(len(y) * y.var() - explained.sum(), 0.0)
    errors = unexplained + np.square(1 - shrinkage) @ explained
    # The intercept costs a degree of freedom. Counting one more keeps the criterion from falling
    # to zero where the rows can be fitted exactly.
    freedom = np.maximum(len(y) - 2 - shrinkage.sum(axis=1), 1e-9)
    best = np.argmin(errors / freedom**2)
    return (shrinkage[best] * products / squares)[np.newaxis], np.array([y.mean()])


def _logistic(columns: Floats, y: Ints, n_classes: int) -> tuple[Floats, Floats]:
    present = np.bincount(y, minlength=n_classes) > 0
    solution = np.zeros((n_classes, columns.shape[1] + 1))
    solution[present] = fit_logistic(columns, present.cumsum()[y] - 1)
    return solution[:, :-1], np.where(present, solution[:, -1], _NEVER)
