"""How well coordinates keep the geodesics."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel, map_blocks
from pared._numeric.eigen.scaling import Scaling
from pared._numeric.pairwise import BAND, TILE, Triangle

_BLOCK_TILES = 4
_ROUNDING = 1e-13


def measure_errors(squares: Triangle, scaling: Scaling, n_jobs: int | None) -> tuple[float, float]:
    """Return the residual variance and the reconstruction error, from one pass over the squares.

    The first is 1 − r² between geodesic and embedded distances, over all pairs. The second is the
    Frobenius norm of what the axes leave of the centred matrix, over the number of rows.
    """
    size = squares.size
    coordinates = np.ascontiguousarray(scaling.coordinates.T)

    def sum_tiles(start: int, stop: int) -> Floats:
        sums, tiles = np.zeros(4), squares.tiles[start:stop]
        _sum_over_pairs(tiles, squares.corners[start:], coordinates, np.empty(BAND), sums)
        return sums

    sums = np.sum(map_blocks(sum_tiles, len(squares.tiles), _BLOCK_TILES, n_jobs), axis=0)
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


@kernel(uncounted=True)
def _sum_over_pairs(
    tiles: NDArray[Any], corners: Ints, coordinates: Floats, apart: Floats, sums: Floats
) -> None:
    """Sum g, e, ge and g⁴ for geodesics g and embedded distances e, below the diagonal."""
    for number in range(len(tiles)):
        top, left = corners[number, 0], corners[number, 1]
        for first in range(left, left + TILE, BAND):
            for row in range(max(top, first), min(top + TILE, coordinates.shape[1])):
                squares = tiles[number, (first - left) // BAND, row - top, : row - first]
                _add_row(squares, coordinates, row, first, apart, sums)


@kernel(inline=True, reassociate=True, uncounted=True)
def _add_row(
    squares: NDArray[Any], coordinates: Floats, row: int, first: int, apart: Floats, sums: Floats
) -> None:
    for column in range(BAND):
        apart[column] = 0.0
    for axis in range(len(coordinates)):
        own, others = coordinates[axis, row], coordinates[axis, first:]
        for column in range(len(squares)):
            apart[column] += (others[column] - own) ** 2
    geodesics = embedded = products = fourth_powers = 0.0
    for column in range(len(squares)):
        square = np.float64(squares[column])
        geodesic, distance = math.sqrt(square), math.sqrt(apart[column])
        geodesics += geodesic
        embedded += distance
        products += geodesic * distance
        fourth_powers += square * square
    for place, value in enumerate((geodesics, embedded, products, fourth_powers)):
        sums[place] += value
