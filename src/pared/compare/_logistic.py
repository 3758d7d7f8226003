"""Multinomial logistic regression, for the thousands of small fits that a comparison makes.

A general solver spends most of such a fit in Python, holding the GIL. Here the columns are
orthogonal, so scaling them is a good preconditioner, and conjugate gradients need few steps.
"""

import math

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared._numeric._exp import exp
from pared._numeric.simd import LANES, load, maximum, splat, store, total

# In nats over all rows, where a difference below 1 is within the noise of the data.
_NEGLIGIBLE_GAIN = 1e-4
_MAX_STEPS = 1000


def fit_logistic(columns: Floats, y: Ints) -> Floats:
    """Minimise the class-balanced log loss plus ‖weights‖² / 2.

    `columns` is (n_rows, n_columns), centred and orthogonal, and `y` holds every code from 0 up.
    Returns (n_classes, n_columns + 1), with the intercepts last.
    """
    counts = np.bincount(y)
    # Rows of no weight fill the last vector.
    n_rows, n_padded = len(y), -(-len(y) // LANES) * LANES
    row_weights, codes = np.zeros(n_padded), np.zeros(n_padded, np.int64)
    row_weights[:n_rows], codes[:n_rows] = (n_rows / len(counts) / counts)[y], y
    design = np.zeros((n_padded, columns.shape[1] + 1))
    design[:n_rows, :-1], design[:, -1] = columns, 1
    penalties = np.append(np.ones(columns.shape[1]), 0.0)
    squares = np.einsum("i,ij,ij->j", row_weights, design, design)
    scales = (squares / (4 * len(counts)) + penalties) ** -0.5
    design *= scales
    by_column = np.zeros((4, len(counts), len(scales)))
    by_row = np.zeros((4, len(counts), n_padded))
    _descend(design, codes, row_weights, penalties * scales**2, by_column, by_row)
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
    for at in range(0, len(y), LANES):
        highest, sums = splat(-math.inf), splat(0.0)
        for c in range(len(logits)):
            moved = load(logits, (c, at)) + splat(step) * load(changes, (c, at))
            store(logits, (c, at), moved)
            highest = maximum(moved, highest)
        for c in range(len(logits)):
            odds = exp(load(logits, (c, at)) - highest)
            store(probabilities, (c, at), odds)
            sums += odds
        shrink = splat(1.0) / sums
        for c in range(len(logits)):
            shares = load(probabilities, (c, at)) * shrink
            store(probabilities, (c, at), shares)
            store(residuals, (c, at), shares * load(row_weights, at))
        for i in range(at, at + LANES):
            residuals[y[i], i] -= row_weights[i]
            loss -= row_weights[i] * _log_probability(logits, probabilities, y[i], i)
    return loss


@kernel(inline=True)
def _log_probability(logits: Floats, probabilities: Floats, code: int, row: int) -> float:
    if probabilities[code, row] > 1e-300:
        return math.log(probabilities[code, row])
    # It has underflowed, so go by way of the likeliest class.
    best = 0
    for c in range(len(logits)):
        best = c if logits[c, row] > logits[best, row] else best
    return math.log(probabilities[best, row]) + float(logits[code, row] - logits[best, row])


@kernel
def _curvature(changes: Floats, probabilities: Floats, row_weights: Floats) -> float:
    """The loss's second derivative along a direction: each row's variance of its logits' change."""
    curvature = splat(0.0)
    for at in range(0, len(row_weights), LANES):
        mean = mean_square = splat(0.0)
        for c in range(len(changes)):
            change = load(changes, (c, at))
            weighted = load(probabilities, (c, at)) * change
            mean, mean_square = mean + weighted, mean_square + weighted * change
        curvature += load(row_weights, at) * (mean_square - mean * mean)
    return float(total(curvature))
