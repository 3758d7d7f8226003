"""A centred copy of a tall dense matrix, on which descent often needs only a few sweeps."""

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared._numeric.loops import dot, subtract_multiple, subtract_rows
from pared.sparse._solver._dense import DenseDesign
from pared.sparse._solver._design import require_finite
from pared.sparse._solver._optimality import shrunk

# The Gram matrix of this many columns takes as long as one iteration of descent on them.
_COLUMNS_PER_ITERATION = 300


class TallCopy:
    def __init__(self, design: DenseDesign) -> None:
        self._rows = design.take(np.arange(design.n_columns))
        self.lengths: Floats = np.sqrt(np.einsum("ij,ij->i", self._rows, self._rows))
        require_finite(self.lengths, design.X)

    def correlate(self, residual: Floats, columns: Ints | None = None) -> Floats:
        if columns is None or 2 * len(columns) > len(self._rows):
            return (self._rows @ residual)[slice(None) if columns is None else columns]
        return self._rows[columns] @ residual

    def gram(self, columns: Ints) -> Floats:
        taken = self._rows[columns]
        return taken @ taken.T

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        factors, combination = np.zeros(len(self._rows)), np.zeros(self._rows.shape[1])
        factors[columns] = -coef
        subtract_rows(self._rows, combination, factors, combination)
        return combination

    def gram_cost(self, columns: Ints) -> float:
        return len(columns) / _COLUMNS_PER_ITERATION

    def sweep(
        self, columns: Ints, alpha: float, positive: bool, coef: Floats, residual: Floats
    ) -> float:
        return _sweep(self._rows, columns, self.lengths, alpha, positive, coef, residual)


@kernel
def _sweep(
    rows: Floats,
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
            best = shrunk(dot(rows[j], residual) + square * coef[place], alpha, positive) / square
            if best != coef[place]:
                step, coef[place] = best - coef[place], best
                subtract_multiple(residual, step, rows[j])
                moved += step * square * step
    return moved
