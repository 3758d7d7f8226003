"""Multinomial logistic regression, for the thousands of small fits that a comparison makes.

A general solver spends most of such a fit in Python, holding the GIL. Here the columns are
orthogonal, so scaling them is a good preconditioner, and conjugate gradients need few steps.
"""

import math

import numpy as np

from pared._numeric import Floats, Ints, kernel

# In nats over all rows, where a difference below 1 is within the noise of the data.
_NEGLIGIBLE_GAIN = 1e-4
_MAX_STEPS = 1000


def fit_logistic(columns: Floats, y: Ints) -> Floats:
    """Minimise the class-balanced log loss plus ‖weights‖² / 2.

    `columns` is (n_rows, n_columns), centred and orthogonal, and `y` holds every code from 0 up.
    Returns (n_classes, n_columns + 1), with the intercepts last.
    """
    counts = np.bincount(y)
    row_weights = (len(y) / len(counts) / counts)[y]
    design = np.ones((len(y), columns.shape[1] + 1))
    design[:, :-1] = columns
    penalties = np.append(np.ones(columns.shape[1]), 0.0)
    scales = (row_weights @ np.square(design) / (4 * len(counts)) + penalties) ** -0.5
    design *= scales
    by_column = np.zeros((4, len(counts), len(scales)))
    by_row = np.zeros((4, len(counts), len(y)))
    _descend(design, y, row_weights, penalties * scales**2, by_column, by_row)
    return np.asarray(by_column[0] * scales)


@kernel(reassociate=True)
def _descend(
    design: Floats,
    y: Ints,
    row_weights: Floats,
    penalties: Floats,
    by_column: Floats,
    by_row: Floats,
) -> None:
    """Take Polak-Ribière directions, and along each a Newton step, halved until the loss falls."""
    weights, direction, gradient, loss_gradient = (
        by_column[0],
        by_column[1],
        by_column[2],
        by_column[3],
    )
    logits, changes, probabilities, residuals = by_row[0], by_row[1], by_row[2], by_row[3]
    loss = _move(logits, changes, 0.0, y, row_weights, probabilities, residuals)
    last_norm = math.inf
    for _ in range(_MAX_STEPS):
        np.dot(residuals, design, loss_gradient)
        norm = overlap = 0.0
        for c in range(len(weights)):
            for j in range(len(penalties)):
                entry = loss_gradient[c, j] + penalties[j] * weights[c, j]
                norm += entry * entry
                overlap += entry * gradient[c, j]
                gradient[c, j] = entry
        if norm < _NEGLIGIBLE_GAIN:
            return

        momentum = (norm - overlap) / last_norm if norm > overlap else 0.0
        last_norm = norm
        slope = penalty_slope = penalty_curvature = 0.0
        for c in range(len(weights)):
            for j in range(len(penalties)):
                direction[c, j] = momentum * direction[c, j] - gradient[c, j]
                slope += direction[c, j] * gradient[c, j]
                penalty_slope += penalties[j] * direction[c, j] * weights[c, j]
                penalty_curvature += penalties[j] * direction[c, j] * direction[c, j]
        np.dot(direction, design.T, changes)

        step = -slope / (penalty_curvature + _curvature(changes, probabilities, row_weights))
        moved = _move(logits, changes, step, y, row_weights, probabilities, residuals)
        while step and moved + step * (penalty_slope + step * penalty_curvature / 2) > loss:
            step /= 2
            moved = _move(logits, changes, -step, y, row_weights, probabilities, residuals)
        loss = moved
        for c in range(len(weights)):
            for j in range(len(penalties)):
                weights[c, j] += step * direction[c, j]


@kernel
def _move(
    logits: Floats,
    changes: Floats,
    step: float,
    y: Ints,
    row_weights: Floats,
    probabilities: Floats,
    residuals: Floats,
) -> float:
    """Add a step to the logits, bring what follows from them up to date, and return the loss."""
    loss = 0.0
    for i in range(len(y)):
        highest, total = -math.inf, 0.0
        for c in range(len(logits)):
            logits[c, i] += step * changes[c, i]
            highest = logits[c, i] if logits[c, i] > highest else highest
        for c in range(len(logits)):
            probabilities[c, i] = math.exp(logits[c, i] - highest)
            total += probabilities[c, i]
        for c in range(len(logits)):
            probabilities[c, i] /= total
            residuals[c, i] = row_weights[i] * (probabilities[c, i] - (y[i] == c))
        loss += row_weights[i] * (math.log(total) + highest - logits[y[i], i])
    return loss


@kernel
def _curvature(changes: Floats, probabilities: Floats, row_weights: Floats) -> float:
    """The loss's second derivative along a direction: each row's variance of its logits' change."""
    curvature = 0.0
    for i in range(len(row_weights)):
        mean = mean_square = 0.0
        for c in range(len(changes)):
            mean += probabilities[c, i] * changes[c, i]
            mean_square += probabilities[c, i] * changes[c, i] * changes[c, i]
        curvature += row_weights[i] * (mean_square - mean * mean)
    return curvature
