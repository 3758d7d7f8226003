"""The rows of a regression as the solvers see them: centred, then scaled by root weights.

Weights sum to 1, so that ½‖y − Xw‖² is scikit-learn's loss and α needs no factor.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite

from pared._numeric import Floats, Ints

# Beyond this size, or its reciprocal, squares leave the range of float64.
_LARGEST = 1e150


class Design(ABC):
    """Stands for the centred and weighted matrix, without forming it."""

    def __init__(self, shape: tuple[int, ...], weights: Floats | None, centre: bool) -> None:
        self.n_rows, self.n_columns = shape
        weights = np.ones(self.n_rows) if weights is None else weights
        self.weights = weights / weights.sum()
        self.root_weights = np.sqrt(self.weights)
        self.centre = centre
        # Subtracting a row first keeps an offset from costing digits, and a constant exactly so.
        self._anchor_row = int(weights.argmax())
        # A column's mean is filled in by the time that it can have a coefficient.
        self.means = np.zeros(self.n_columns)

    def target(self, y: Floats) -> tuple[Floats, Floats]:
        """Centre and weight targets of shape (n_targets, n_rows). Also return their means."""
        means = y[:, self._anchor_row] * self.centre
        target = np.subtract(y, means[:, None], order="C")
        if self.centre:
            shifts = target @ self.weights
            target -= shifts[:, None]
            means += shifts
        target *= self.root_weights
        size = max(target.max(), -target.min())
        if size and not 1 / _LARGEST < size < _LARGEST:
            raise ValueError(f"y varies by about {size:.0e}, which cannot be squared. Rescale it.")
        return target, means

    @abstractmethod
    def correlate(self, residual: Floats) -> Floats:
        """Return each column's product with a centred and weighted vector."""

    @abstractmethod
    def gram(self, columns: Ints) -> Floats:
        """Return the products of some columns with one another."""

    @abstractmethod
    def combine(self, columns: Ints, coef: Floats) -> Floats:
        """Return the sum of some columns, each times its coefficient, for each row of `coef`."""


def require_finite(sums: ArrayLike, X: NDArray[Any]) -> None:
    """Check X through sums that had to be taken anyway, which saves a pass over it."""
    if not np.isfinite(sums).all():
        assert_all_finite(X, input_name="X")
        raise ValueError("X holds values so large that their squares overflow. Rescale it.")
