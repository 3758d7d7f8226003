"""A tall dense matrix, on which descent often needs only a few sweeps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel, map_blocks
from pared.sparse._solver._dense import DenseDesign, block_length
from pared.sparse._solver._design import require_finite
from pared.sparse._solver._optimality import shrunk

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
        self._in_blocks(
            lambda start, stop: _measure(self._columns, start, stop, design.centre, self.lengths),
            design.n_columns,
        )
        require_finite(self.lengths, design.X)

    def correlate(self, residual: Floats, columns: Ints | None = None) -> Floats:
        chosen = np.arange(len(self.lengths)) if columns is None else columns
        products = np.empty(len(chosen))

        def fill(start: int, stop: int) -> None:
            _multiply(self._columns, chosen[start:stop], residual, products[start:stop])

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

    def _in_blocks(self, work: Any, n_columns: int) -> None:
        design = self._design
        map_blocks(work, n_columns, block_length(n_columns, design.n_rows), design.n_jobs)


@kernel(reassociate=True, uncounted=True)
def _dot(columns: _Columns, j: int, vector: Floats) -> float:
    values, mean, total = columns.values[j], columns.means[j], 0.0
    for i in range(len(vector)):
        total += (values[i] - mean) * columns.root_weights[i] * vector[i]
    return total


@kernel(uncounted=True)
def _add_column(columns: _Columns, j: int, factor: float, vector: Floats) -> None:
    values, mean = columns.values[j], columns.means[j]
    for i in range(len(vector)):
        vector[i] += factor * (values[i] - mean) * columns.root_weights[i]


@kernel(reassociate=True, uncounted=True)
def _measure(columns: _Columns, start: int, stop: int, centre: bool, lengths: Floats) -> None:
    """Correct the means, which start at the anchor, and find the lengths."""
    values, means, root_weights = columns
    for j in range(start, stop):
        if centre:
            means[j] += _dot(columns, j, root_weights)
        column, mean, square = values[j], means[j], 0.0
        for i in range(len(column)):
            square += ((column[i] - mean) * root_weights[i]) ** 2
        lengths[j] = np.sqrt(square)


@kernel(uncounted=True)
def _multiply(columns: _Columns, chosen: Ints, vector: Floats, products: Floats) -> None:
    for place in range(len(chosen)):
        products[place] = _dot(columns, chosen[place], vector)


@kernel(uncounted=True)
def _add_columns(columns: _Columns, chosen: Ints, coef: Floats, vector: Floats) -> None:
    for place in range(len(chosen)):
        if coef[place] != 0:
            _add_column(columns, chosen[place], coef[place], vector)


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
    moved = 0.0
    for place, j in enumerate(chosen):
        square = lengths[j] ** 2
        if square > 0:
            correlation = _dot(columns, j, residual)
            best = shrunk(correlation + square * coef[place], alpha, positive) / square
            if best != coef[place]:
                step, coef[place] = best - coef[place], best
                _add_column(columns, j, -step, residual)
                moved += step * square * step
    return moved
