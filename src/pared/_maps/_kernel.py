"""The maps of kernel PCA and of classical MDS."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pared._maps._linear import LinearMap
from pared._maps._record import Record
from pared._numeric import Floats, Matrix
from pared._numeric.pairwise import (
    Fill,
    fill_from,
    project,
    rbf_fill,
    squared_manhattan_fill,
    squares_fill,
)
from pared._numeric.search import unit_rows

_KERNEL_NAMES = ("rbf", "poly", "sigmoid", "cosine", "squared-manhattan")
_DENSE_ROWS = 4096  # Sparse rows are made dense so many at a time.

# Arithmetic such as 1 - r can leave a distance below zero by this share of the largest.
NEGATIVE_ROUNDING = 1e-7


def require_no_negative(distances: Matrix) -> None:
    """Raise if a distance is further below zero than rounding could put it."""
    values = distances if isinstance(distances, np.ndarray) else distances.data
    lowest = values.min(initial=0)
    if lowest < 0 and lowest < -NEGATIVE_ROUNDING * values.max():
        raise ValueError(f"Negative values in data: a distance cannot be {lowest:g}.")


class Kernel(Record, frozen=True, tag="kernel-function"):
    """A function of two rows, with the parameters of scikit-learn's kernel of the same name."""

    name: str
    gamma: float = 1.0
    degree: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if self.name not in _KERNEL_NAMES:
            raise ValueError(f"Kernel.name is not one of {', '.join(_KERNEL_NAMES)}")
        numbers = self.gamma, self.degree, self.coef0
        if not all(map(math.isfinite, numbers)) or min(self.gamma, self.degree) < 0:
            raise ValueError("Kernel has a parameter that is negative or not finite")

    def against(self, rows: Floats, n_jobs: int | None = None) -> Fill:
        """Return what fills tiles with the values of queries and these rows."""
        if self.name == "rbf":
            return rbf_fill(rows, self.gamma, n_jobs)
        if self.name == "squared-manhattan":
            return squared_manhattan_fill(rows, n_jobs)
        if self.name == "cosine":
            return fill_from(lambda queries, part: unit_rows(queries) @ part.T, unit_rows(rows))
        return fill_from(self._of_dot_products, rows)

    def _of_dot_products(self, queries: NDArray[Any], rows: Floats) -> Floats:
        values: Floats = queries @ rows.T
        values *= self.gamma
        values += self.coef0
        if self.name == "sigmoid":
            return np.tanh(values, out=values)
        # NumPy knows that a square is a product, but takes the usual cube by logarithms.
        return values * values * values if self.degree == 3 else values**self.degree


class KernelMap(Record, frozen=True, tag="kernel"):
    """Takes a row to its kernel values with the fitted rows, and those to coordinates."""

    kernel: Kernel
    rows: Floats  # (n_rows, n_inputs)
    placing: LinearMap  # From n_rows values.

    def __post_init__(self) -> None:
        self.check_array("rows", np.float64, self.placing.n_inputs, None)

    @property
    def n_inputs(self) -> int:
        return int(self.rows.shape[1])

    @property
    def n_outputs(self) -> int:
        return self.placing.n_outputs

    def __call__(self, rows: Matrix) -> Floats:
        if isinstance(rows, np.ndarray):
            return project(self._fill, rows, self.placing.center, self.placing.axes)
        starts = range(0, rows.shape[0], _DENSE_ROWS)
        return np.vstack([self(rows[start : start + _DENSE_ROWS].toarray()) for start in starts])

    def leading(self, n_outputs: int) -> Self:
        return type(self)(self.kernel, self.rows, self.placing.leading(n_outputs))

    @cached_property
    def _fill(self) -> Fill:
        return self.kernel.against(self.rows)


class DistanceMap(Record, frozen=True, tag="distance"):
    """Takes a row of distances to the fitted points to its coordinates among them."""

    placing: LinearMap  # From squared distances.

    @property
    def n_inputs(self) -> int:
        return self.placing.n_inputs

    @property
    def n_outputs(self) -> int:
        return self.placing.n_outputs

    def __call__(self, distances: NDArray[Any]) -> Floats:
        require_no_negative(distances)
        return project(squares_fill, distances, self.placing.center, self.placing.axes)

    def leading(self, n_outputs: int) -> Self:
        return type(self)(self.placing.leading(n_outputs))
