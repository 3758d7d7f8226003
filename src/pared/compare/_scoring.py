"""Balanced accuracy and R², from tallies that add up over folds.

Pooling folds, where one might average their scores, keeps a score meaningful when a fold lacks a
class or holds only a few rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats


class BalancedAccuracy:
    """The mean, over the classes present, of the share of their rows that were predicted right."""

    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes

    def tally(self, truth: NDArray[Any], predicted: NDArray[Any]) -> Floats:
        right = np.bincount(truth, weights=truth == predicted, minlength=self.n_classes)
        return np.concatenate([right, np.bincount(truth, minlength=self.n_classes)])

    def score(self, tallies: Floats) -> Floats:
        right, rows = np.split(tallies, 2, axis=-1)
        return np.asarray((right / np.maximum(rows, 1)).sum(axis=-1) / (rows > 0).sum(axis=-1))


class RSquared:
    """One less the squared error over the target's squared spread."""

    def __init__(self, y: Floats) -> None:
        # Sums of squares cancel unless they are taken near the mean.
        self.mean, self.unit = y.mean(), np.ptp(y)

    def tally(self, truth: Floats, predicted: NDArray[Any]) -> Floats:
        errors, spread = (predicted - truth) / self.unit, (truth - self.mean) / self.unit
        return np.array([errors @ errors, len(truth), spread.sum(), spread @ spread])

    def score(self, tallies: Floats) -> Floats:
        squared_error, rows, total, squares = np.moveaxis(tallies, -1, 0)
        squared_spread = squares - total**2 / rows
        varies = squared_spread > 1e-12 * squares
        return np.where(varies, 1 - squared_error / np.where(varies, squared_spread, 1), 0.0)


Scoring = BalancedAccuracy | RSquared


def pooled_score(scoring: Scoring, fold_tallies: Floats) -> tuple[Floats, Floats]:
    """Return the score over all folds, the first axis, and its jackknife standard error."""
    total = fold_tallies.sum(axis=0)
    without_each_fold = scoring.score(total - fold_tallies)
    return scoring.score(total), np.sqrt((len(fold_tallies) - 1) * without_each_fold.var(axis=0))
