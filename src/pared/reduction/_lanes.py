"""Products with 16 vectors at once, one in each lane."""

import numpy as np

from pared._numeric import Floats, aligned, kernel
from pared._numeric.partial_sums import sum_over_parts
from pared._numeric.simd import LANES, load, multiply_add, splat, store

TILE = 8  # Rows whose sums fit in registers.
PANEL = 4 * TILE  # Rows that stay in the cache between their two products.


def square_times(tall: Floats, lanes: Floats, means: Floats) -> Floats:
    """Return `tall.T @ (tall @ lanes - means)`, for a matrix padded to whole panels and tiles."""

    def multiply(start: int, stop: int) -> Floats:
        part, product = tall[start * PANEL : stop * PANEL], _zero_lanes(tall.shape[1])
        _add_square_product(part, lanes, -means, _zero_lanes(PANEL), product)
        return product

    return sum_over_parts(multiply, len(tall) // PANEL, work_cells=tall.size, sum_cells=lanes.size)


def _zero_lanes(length: int) -> Floats:
    lanes = aligned(np.float64, length, LANES)
    lanes.fill(0.0)
    return lanes


@kernel
def _add_square_product(
    tall: Floats, vectors: Floats, start_from: Floats, image: Floats, product: Floats
) -> None:
    """Add `tall.T @ (tall @ vectors + start_from)` to `product`, reading memory only once.

    With so few vectors BLAS would spend most of its time on repacking the matrix, twice.
    """
    for first in range(0, len(tall), PANEL):
        panel = tall[first : first + PANEL]
        for row in range(PANEL):
            store(image, (row, 0), load(start_from, 0))
        _add_product(panel, vectors, image)
        _add_product(panel.T, image, product)


@kernel(inline=True)
def _add_product(matrix: Floats, vectors: Floats, out: Floats) -> None:
    """Add `matrix @ vectors` to `out`, with the sums of a tile of rows held in registers."""
    for i in range(0, len(out), TILE):
        a, b = load(out, (i, 0)), load(out, (i + 1, 0))
        c, d = load(out, (i + 2, 0)), load(out, (i + 3, 0))
        e, f = load(out, (i + 4, 0)), load(out, (i + 5, 0))
        g, h = load(out, (i + 6, 0)), load(out, (i + 7, 0))
        for j in range(len(vectors)):
            lanes = load(vectors, (j, 0))
            a = multiply_add(splat(matrix[i, j]), lanes, a)
            b = multiply_add(splat(matrix[i + 1, j]), lanes, b)
            c = multiply_add(splat(matrix[i + 2, j]), lanes, c)
            d = multiply_add(splat(matrix[i + 3, j]), lanes, d)
            e = multiply_add(splat(matrix[i + 4, j]), lanes, e)
            f = multiply_add(splat(matrix[i + 5, j]), lanes, f)
            g = multiply_add(splat(matrix[i + 6, j]), lanes, g)
            h = multiply_add(splat(matrix[i + 7, j]), lanes, h)
        for row, sums in enumerate((a, b, c, d, e, f, g, h)):
            store(out, (i + row, 0), sums)
