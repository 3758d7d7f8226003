"""A tall dense matrix, on which descent often needs only a few sweeps."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, block_length, kernel, map_blocks
from pared._numeric.loops import shifted_dot
from pared._numeric.simd import LANES, load, multiply_add, prefetch, splat, store, total, widen
from pared.sparse._solver._dense import DenseDesign
from pared.sparse._solver._design import require_finite
from pared.sparse._solver._optimality import optimise

# The Gram matrix of this many columns takes as long as one iteration of descent on them.
_COLUMNS_PER_ITERATION = 300
_CELLS_AHEAD = 512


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
def _measure(
    columns: _Columns, start: int, stop: int, weights: Floats, centre: bool, lengths: Floats
) -> None:
    """Correct some columns' means, which start at the anchor, and find their lengths."""
    for j in range(start, stop):
        if centre:
            columns.means[j] += shifted_dot(columns.values[j], columns.means[j], weights)
        values, mean, square = columns.values[j], columns.means[j], 0.0
        for i in range(len(weights)):
            square += (values[i] - mean) ** 2 * weights[i]
        lengths[j] = math.sqrt(square)


@kernel(reassociate=True, uncounted=True)
def _multiply(columns: _Columns, chosen: Ints, factors: Floats, products: Floats) -> None:
    for place, j in enumerate(chosen):
        products[place] = shifted_dot(columns.values[j], columns.means[j], factors)


@kernel(uncounted=True)
def _add_and_multiply(columns: _Columns, j: int, factor: float, k: int, vector: Floats) -> float:
    """Add a multiple of column j to a vector, and return the sum's product with column k.

    In one loop, the work on j, which is in the cache, hides the wait for k.
    """
    values, means, root_weights = columns
    added, wanted, added_mean, wanted_mean = values[j], values[k], means[j], means[k]
    n_whole, products = len(vector) - len(vector) % LANES, splat(0.0)
    for i in range(0, n_whole, LANES):
        prefetch(wanted, i + _CELLS_AHEAD)
        prefetch(wanted, i + _CELLS_AHEAD + LANES // 2)
        weights, cells = load(root_weights, i), widen(load(added, i)) - splat(added_mean)
        sums = multiply_add(splat(factor) * weights, cells, load(vector, i))
        store(vector, i, sums)
        cells = widen(load(wanted, i)) - splat(wanted_mean)
        products = multiply_add(sums * weights, cells, products)
    product: float = total(products)
    for i in range(n_whole, len(vector)):
        vector[i] += factor * root_weights[i] * (added[i] - added_mean)
        product += vector[i] * root_weights[i] * (wanted[i] - wanted_mean)
    return product


@kernel(uncounted=True)
def _add_columns(columns: _Columns, chosen: Ints, coef: Floats, vector: Floats) -> None:
    for place, j in enumerate(chosen):
        if coef[place] != 0:
            _add_and_multiply(columns, j, coef[place], j, vector)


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
    """Each step reaches the residual while the next column is read."""
    moved = step = 0.0
    for place, j in enumerate(chosen):
        before = chosen[place - 1] if step else j
        correlation = _add_and_multiply(columns, before, -step, j, residual)
        step = optimise(coef, place, correlation, lengths[j], alpha, positive)
        moved += (step * lengths[j]) ** 2
    if step:
        _add_and_multiply(columns, chosen[-1], -step, chosen[-1], residual)
    return moved
