"""A tall dense matrix, on which descent often needs only a few sweeps."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel, map_blocks
from pared.sparse._solver._dense import DenseDesign, block_length
from pared.sparse._solver._design import require_finite
from pared.sparse._solver._optimality import optimise

# The Gram matrix of this many columns takes as long as one iteration of descent on them.
_COLUMNS_PER_ITERATION = 300


class _Columns(NamedTuple):
    """Column j of the design is `(values[j] - means[j]) * root_weights`."""

    values: NDArray[Any]
    means: Floats
    root_weights: Floats


class TallDesign:
    """Centres and weights each column as it is read: a copy would take as long as the sweeps."""

    def __init__(self, design: DenseDesign) -> None:
        self._design, self.gram = design, design.gram
        self._columns = _Columns(design.transposed(), design.means, design.root_weights)
        design.means[:] = design.anchor
        self.lengths = np.empty(design.n_columns)

        def measure(start: int, stop: int) -> None:
            _measure(self._columns, start, stop, design.weights, design.centre, self.lengths)

        self._in_blocks(measure, design.n_columns)
        require_finite(self.lengths, design.X)

    def correlate(self, residual: Floats, columns: Ints | None = None) -> Floats:
        chosen = np.arange(len(self.lengths)) if columns is None else columns
        products, factors = np.empty(len(chosen)), residual * self._design.root_weights

        def fill(start: int, stop: int) -> None:
            _multiply(self._columns, chosen[start:stop], factors, products[start:stop])

        self._in_blocks(fill, len(chosen))
        return products

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        combination = np.zeros(self._design.n_rows)
        _add_columns(self._columns, columns, coef, combination)
        return combination

    def gram_cost(self, columns: Ints) -> float:
        return len(columns) / _COLUMNS_PER_ITERATION

    def sweep(
        self, columns: Ints, alpha: float, positive: bool, coef: Floats, residual: Floats
    ) -> float:
        return _sweep(self._columns, columns, self.lengths, alpha, positive, coef, residual)

    def _in_blocks(self, work: Callable[[int, int], None], n_columns: int) -> None:
        design = self._design
        map_blocks(work, n_columns, block_length(n_columns, design.n_rows), design.n_jobs)


@kernel(reassociate=True, uncounted=True)
def _dot(columns: _Columns, j: int, factors: Floats) -> float:
    """Return the product of a column that is centred but not weighted."""
    values, mean, total = columns.values[j], columns.means[j], 0.0
    for i in range(len(factors)):
        total += (values[i] - mean) * factors[i]
    return total


@kernel(reassociate=True, uncounted=True)
def _measure(
    columns: _Columns, start: int, stop: int, weights: Floats, centre: bool, lengths: Floats
) -> None:
    """Correct some columns' means, which start at the anchor, and find their lengths."""
    for j in range(start, stop):
        if centre:
            columns.means[j] += _dot(columns, j, weights)
        values, mean, square = columns.values[j], columns.means[j], 0.0
        for i in range(len(weights)):
            square += (values[i] - mean) ** 2 * weights[i]
        lengths[j] = math.sqrt(square)


@kernel(uncounted=True)
def _multiply(columns: _Columns, chosen: Ints, factors: Floats, products: Floats) -> None:
    for place in range(len(chosen)):
        products[place] = _dot(columns, chosen[place], factors)


@kernel(reassociate=True, uncounted=True)
def _pair_products(columns: _Columns, j: int, k: int, vector: Floats) -> tuple[float, float, float]:
    """Return the products of two columns with a vector, and with each other."""
    values, means, root_weights = columns
    first, second, first_mean, second_mean = values[j], values[k], means[j], means[k]
    with_first = with_second = overlap = 0.0
    for i in range(len(vector)):
        a, b = (
            (first[i] - first_mean) * root_weights[i],
            (second[i] - second_mean) * root_weights[i],
        )
        with_first += a * vector[i]
        with_second += b * vector[i]
        overlap += a * b
    return with_first, with_second, overlap


@kernel(uncounted=True)
def _add_pair(columns: _Columns, j: int, k: int, a: float, b: float, vector: Floats) -> None:
    """Add `a` times column j and `b` times column k."""
    values, means, root_weights = columns
    first, second, first_mean, second_mean = values[j], values[k], means[j], means[k]
    for i in range(len(vector) if a or b else 0):
        vector[i] += (a * (first[i] - first_mean) + b * (second[i] - second_mean)) * root_weights[i]


@kernel(uncounted=True)
def _add_columns(columns: _Columns, chosen: Ints, coef: Floats, vector: Floats) -> None:
    for place, j in enumerate(chosen):
        _add_pair(columns, j, j, coef[place], 0.0, vector)


@kernel(uncounted=True)
def _sweep(
    columns: _Columns,
    chosen: Ints,
    lengths: Floats,
    alpha: float,
    positive: bool,
    coef: Floats,
    residual: Floats,
) -> float:
    """Two columns at a time halve the passes over the residual. An odd one pairs with itself."""
    moved = 0.0
    for place in range(0, len(chosen), 2):
        later = min(place + 1, len(chosen) - 1)
        j, k = chosen[place], chosen[later]
        first, second, overlap = _pair_products(columns, j, k, residual)
        a = optimise(coef, place, first, lengths[j], alpha, positive)
        b = optimise(coef, later, second - a * overlap, lengths[k], alpha, positive)
        _add_pair(columns, j, k, -a, -b, residual)
        moved += (a * lengths[j]) ** 2 + (b * lengths[k]) ** 2
    return moved
