"""A 16-bit copy of a dense design, for a path that must check every column at every alpha."""

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, Singles, kernel, map_blocks
from pared.sparse._solver._dense import DenseDesign
from pared.sparse._solver._design import require_finite

_LEVELS = 32767
_BLOCK_CELLS = 2**17
_CELLS_WORTH_A_THREAD = 2**23


class Screen:
    """Reads a quarter of the bytes, and measures again whatever its rounding leaves in doubt."""

    def __init__(self, design: DenseDesign) -> None:
        self._design = design
        self._levels = np.empty((design.n_columns, design.n_rows), np.int16)
        self._units = np.empty(design.n_columns)

        def fill(start: int, stop: int) -> None:
            columns = design.take(np.arange(start, stop))
            peaks = np.maximum(columns.max(axis=1), -columns.min(axis=1))
            require_finite(peaks, design.X)
            units = self._units[start:stop] = peaks / _LEVELS
            columns /= np.where(units > 0, units, 1)[:, None]
            self._levels[start:stop] = columns

        map_blocks(fill, design.n_columns, 16 + _BLOCK_CELLS // design.n_rows, design.n_jobs)

    def correlate(self, residual: Floats, alpha: float, ignored: Ints) -> Floats:
        """Return correlations that err only outward, and past α only where `ignored`."""
        design, total = self._design, np.abs(residual).sum() or 1.0
        shares = (residual / total).astype(np.float32)
        correlations = np.empty(design.n_columns)

        def fill(start: int, stop: int) -> None:
            _multiply(self._levels[start:stop], shares, correlations[start:stop])

        map_blocks(
            fill, design.n_columns, 1 + _CELLS_WORTH_A_THREAD // design.n_rows, design.n_jobs
        )
        correlations *= total * self._units
        # Each cell is off by under one level, and each float32 operation by half an epsilon.
        levels_off = 1 + _LEVELS * (design.n_rows + 2) * float(np.finfo(np.float32).eps)
        errors = levels_off * total * self._units
        in_doubt = np.abs(np.abs(correlations) - alpha) < errors
        correlations += np.copysign(errors, correlations)
        in_doubt[ignored] = False
        if in_doubt.any():
            correlations[in_doubt] = design.take(np.flatnonzero(in_doubt)) @ residual
        return correlations


@kernel(reassociate=True)
def _multiply(levels: NDArray[np.int16], shares: Singles, products: Floats) -> None:
    for j in range(len(levels)):
        total = np.float32(0)
        for i in range(len(shares)):
            total += np.float32(levels[j, i]) * shares[i]
        products[j] = total
