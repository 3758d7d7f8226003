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
        """Tally predictions, (..., n_rows), along their last axis."""
        hits = (predicted == truth).reshape(-1, len(truth))
        cells = np.arange(len(hits))[:, None] * self.n_classes + truth
        right = np.bincount(cells[hits], minlength=len(hits) * self.n_classes)
        tallies = np.empty((len(hits), 2, self.n_classes))
        tallies[:, 0] = right.reshape(len(hits), -1)
        tallies[:, 1] = np.bincount(truth, minlength=self.n_classes)
        return tallies.reshape(*predicted.shape[:-1], -1)

    def score(self, tallies: Floats) -> Floats:
        right, rows = np.split(tallies, 2, axis=-1)
        return np.asarray((right / np.maximum(rows, 1)).sum(axis=-1) / (rows > 0).sum(axis=-1))

    def noise(self, tallies: Floats) -> Floats:
        """Return the standard error that so few rows imply, were they independent.

        Each class gets one more right and one more wrong, or a few rows without a miss would
        seem certain (Agresti and Caffo, 2000).
        """
        right, rows = np.split(tallies, 2, axis=-1)
        share, present = (right + 1) / (rows + 2), rows > 0
        variance = (present * share * (1 - share) / (rows + 2)).sum(axis=-1)
        return np.asarray(np.sqrt(variance) / present.sum(axis=-1))


class RSquared:
    """One less the squared error over the target's squared spread."""

    def __init__(self, y: Floats) -> None:
        # Sums of squares cancel unless they are taken near the mean.
        self.mean, self.unit = y.mean(), np.ptp(y)

    def tally(self, truth: Floats, predicted: NDArray[Any]) -> Floats:
        losses, spread = np.square((predicted - truth) / self.unit), (truth - self.mean) / self.unit
        squares = np.square(spread)
        of_truth = len(truth), spread.sum(), squares.sum(), np.square(squares).sum()
        of_losses = (each.sum(axis=-1) for each in (losses, np.square(losses), losses * squares))
        return np.stack(np.broadcast_arrays(*of_truth, *of_losses), axis=-1)

    def score(self, tallies: Floats) -> Floats:
        return np.asarray(1 - self._over_spread(tallies[..., 4], tallies))

    def noise(self, tallies: Floats) -> Floats:
        """Return the standard error of the ratio, by the delta method, were rows independent."""
        fourth_powers, loss, squared_loss, products = np.moveaxis(tallies[..., 3:], -1, 0)
        ratio = self._over_spread(loss, tallies)
        variance = squared_loss - 2 * ratio * products + ratio**2 * fourth_powers
        return self._over_spread(np.sqrt(np.maximum(variance, 0)), tallies)

    def _over_spread(self, loss: Floats, tallies: Floats) -> Floats:
        """Divide by the target's squared spread. Where it has none, return 1."""
        rows, total, squares = np.moveaxis(tallies[..., :3], -1, 0)
        squared_spread = squares - total**2 / rows
        varies = squared_spread > 1e-12 * squares
        return np.where(varies, loss / np.where(varies, squared_spread, 1), 1.0)


Scoring = BalancedAccuracy | RSquared


def pooled_score(scoring: Scoring, fold_tallies: Floats) -> tuple[Floats, Floats]:
    """Return the score over all folds, the first axis, and its jackknife standard error."""
    total = fold_tallies.sum(axis=0)
    without_each_fold = scoring.score(total - fold_tallies)
    return scoring.score(total), np.sqrt((len(fold_tallies) - 1) * without_each_fold.var(axis=0))
