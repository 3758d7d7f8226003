"""How well coordinates keep the geodesics."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, kernel, map_blocks
from pared._numeric.eigen.scaling import Scaling
from pared._numeric.triangle import PANEL_COLUMNS, Triangle

_BLOCK_CELLS = 2**18
_ROUNDING = 1e-13


def measure_errors(squares: Triangle, scaling: Scaling, n_jobs: int | None) -> tuple[float, float]:
    """Return the residual variance and the reconstruction error, from one pass over the squares.

    The first is 1 − r² between geodesic and embedded distances, over all pairs. The second is the
    Frobenius norm of what the axes leave of the centred matrix, over the number of rows.
    """
    size = squares.size
    coordinates = np.ascontiguousarray(scaling.coordinates.T)

    def sum_panels(start: int, stop: int) -> Floats:
        sums = np.zeros(4)
        rows = squares.rows[squares.rows_before(start) :]
        _sum_over_pairs(rows, start, stop, coordinates, np.empty(PANEL_COLUMNS), sums)
        return sums

    block_size = PANEL_COLUMNS * (_BLOCK_CELLS // (PANEL_COLUMNS * size) + 1)
    sums = np.sum(map_blocks(sum_panels, size, block_size, n_jobs), axis=0)
    n_pairs = max(size * (size - 1) / 2, 1)
    geodesic, embedded, product = sums[:3] / n_pairs
    kept, means = scaling.eigenvalues[: scaling.n_axes], scaling.means
    geodesic_variance = size * means.sum() / (2 * n_pairs) - geodesic**2
    embedded_variance = size * kept.sum() / n_pairs - embedded**2
    if geodesic_variance <= _ROUNDING * geodesic**2:
        explained = 1.0  # All geodesics are equal, so there is nothing to explain.
    else:
        explained = (product - geodesic * embedded) ** 2 / (geodesic_variance * embedded_variance)

    centered = (2 * sums[3] - 2 * size * means @ means + means.sum() ** 2) / 4
    return max(1 - float(explained), 0.0), math.sqrt(max(centered - kept @ kept, 0)) / size


@kernel(reassociate=True, uncounted=True)
def _sum_over_pairs(
    rows: NDArray[Any], start: int, stop: int, coordinates: Floats, apart: Floats, sums: Floats
) -> None:
    """Sum g, e, ge and g⁴ for geodesics g and embedded distances e, over some panels' pairs."""
    size, at = coordinates.shape[1], 0
    for first in range(start, stop, PANEL_COLUMNS):
        for row in range(first, size):
            width = min(row - first, PANEL_COLUMNS)
            for column in range(PANEL_COLUMNS):
                apart[column] = 0.0
            for axis in range(len(coordinates)):
                own, others = coordinates[axis, row], coordinates[axis, first:]
                for column in range(width):
                    apart[column] += (others[column] - own) ** 2
            geodesics = embedded = products = fourth_powers = 0.0
            for column in range(width):
                square = np.float64(rows[at, column])
                geodesic, distance = math.sqrt(square), math.sqrt(apart[column])
                geodesics += geodesic
                embedded += distance
                products += geodesic * distance
                fourth_powers += square * square
            for place, value in enumerate((geodesics, embedded, products, fourth_powers)):
                sums[place] += value
            at += 1
