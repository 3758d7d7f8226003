"""The product of one tile of a symmetric matrix with 16 vectors, in float32 or float64."""

from typing import Any

from numpy.typing import NDArray

from pared._numeric import Floats, kernel
from pared._numeric.pairwise._tiles import TILE
from pared._numeric.simd import load, multiply_add, prefetch, splat, store

# A packed tile is a run of bands of columns. A band's factors and sums stay in the first cache.
BAND = 64
PACKED_SHAPE = (TILE // BAND, TILE, BAND)
_CELLS_AHEAD = 2048


@kernel(uncounted=True)
def pack_tile(tile: Floats, shift: float, weight: float, packed: NDArray[Any]) -> None:
    """Write `weight * (tile - shift)` in the order in which `multiply_tile` reads it."""
    for band in range(TILE // BAND):
        for row in range(TILE):
            for column in range(BAND):
                packed[band, row, column] = weight * (tile[row, band * BAND + column] - shift)


@kernel(uncounted=True)
def multiply_tile(
    packed: NDArray[Any], top: int, left: int, vectors: NDArray[Any], images: NDArray[Any]
) -> None:
    """Add to `images`, (size, 16), the products of a tile and its mirror image with `vectors`.

    A lane holds one vector, so nothing is summed across lanes. Four rows share each load.
    """
    zero = splat(packed.dtype.type(0))
    for band in range(TILE // BAND):
        for row in range(0, TILE, 4):
            at = top + row
            first, second = load(vectors, (at, 0)), load(vectors, (at + 1, 0))
            third, fourth = load(vectors, (at + 2, 0)), load(vectors, (at + 3, 0))
            a = b = c = d = zero
            for column in range(BAND):
                prefetch(packed, (band * TILE + row) * BAND + 4 * column + _CELLS_AHEAD)
                place = left + band * BAND + column, 0
                factors, sums = load(vectors, place), load(images, place)
                a, sums = _add_cell(packed[band, row, column], factors, a, first, sums)
                b, sums = _add_cell(packed[band, row + 1, column], factors, b, second, sums)
                c, sums = _add_cell(packed[band, row + 2, column], factors, c, third, sums)
                d, sums = _add_cell(packed[band, row + 3, column], factors, d, fourth, sums)
                store(images, place, sums)
            row_sums = a, b, c, d
            for each in range(4):
                store(images, (at + each, 0), load(images, (at + each, 0)) + row_sums[each])


@kernel(inline=True)
def _add_cell(cell: float, of_column: Any, row_sums: Any, of_row: Any, column_sums: Any) -> Any:
    cells = splat(cell)
    return multiply_add(cells, of_column, row_sums), multiply_add(cells, of_row, column_sums)
