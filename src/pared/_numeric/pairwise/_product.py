"""Products of the tiles of a symmetric matrix, each also used as its own mirror image.

`corners` holds each tile's first row and column. One on the diagonal counts half each time.
`vectors` and `images` are (n_groups, size, n_lanes), with zeros up to a whole tile.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel
from pared._numeric.pairwise._tiles import TILE
from pared._numeric.simd import LANES, load, multiply_add, prefetch, splat, store, total, widen

# A packed tile is a run of bands of columns. A band's factors and sums stay in the first cache.
BAND = 4 * LANES
PACKED_SHAPE = (TILE // BAND, TILE, BAND)
_CACHED_ROWS = 32  # So many rows of a band stay there too, while each vector has its turn.
_CELLS_AHEAD = 2048


@kernel(uncounted=True)
def pack_tile(tile: Floats, shift: float, packed: NDArray[Any]) -> None:
    """Write `tile - shift` in the order in which the products read it."""
    for band in range(TILE // BAND):
        for row in range(TILE):
            for column in range(BAND):
                packed[band, row, column] = tile[row, band * BAND + column] - shift


@kernel(uncounted=True)
def multiply_one_by_one(
    tiles: NDArray[Any], corners: Ints, size: int, vectors: Floats, images: Floats
) -> None:
    """Add the products with one vector in each group, summed in float64. Lanes hold columns."""
    for number in range(len(tiles)):
        top, left = corners[number, 0], corners[number, 1]
        weight, n_rows = 0.5 if top == left else 1.0, min(TILE, size - top)
        for first in range(left, min(left + TILE, size), BAND):
            for row in range(0, n_rows, _CACHED_ROWS):
                part = tiles[number, (first - left) // BAND, row : min(row + _CACHED_ROWS, n_rows)]
                for each in range(len(vectors)):
                    _multiply_part(part, top + row, first, weight, vectors[each], images[each])


@kernel(inline=True, uncounted=True)
def _multiply_part(
    part: NDArray[Any], top: int, left: int, weight: float, vector: Floats, image: Floats
) -> None:
    p, q = load(vector, (left, 0)), load(vector, (left + LANES, 0))
    r, s = load(vector, (left + 2 * LANES, 0)), load(vector, (left + 3 * LANES, 0))
    a = b = c = d = splat(0.0)
    for at in range(len(part)):
        row, sums = np.uint64(top + at), splat(0.0)
        factor = splat(vector[row, 0])
        sums, a = _add_cells(widen(load(part, (at, 0))), p, sums, factor, a)
        sums, b = _add_cells(widen(load(part, (at, LANES))), q, sums, factor, b)
        sums, c = _add_cells(widen(load(part, (at, 2 * LANES))), r, sums, factor, c)
        sums, d = _add_cells(widen(load(part, (at, 3 * LANES))), s, sums, factor, d)
        image[row, 0] += weight * total(sums)
    _add_weighted((a, b, c, d), splat(weight), image, left, LANES)


@kernel(uncounted=True)
def multiply_in_lanes(
    tiles: NDArray[Any], corners: Ints, size: int, vectors: NDArray[Any], images: NDArray[Any]
) -> None:
    """Add the products with 16 vectors in each group, summed in the tiles' own dtype."""
    for number in range(len(tiles)):
        top, left = corners[number, 0], corners[number, 1]
        for each in range(len(vectors)):
            _multiply_tile(tiles[number], top, left, size, vectors[each], images[each])


@kernel(inline=True, uncounted=True)
def _multiply_tile(
    packed: NDArray[Any], top: int, left: int, size: int, vectors: Any, images: Any
) -> None:
    """A lane holds one vector, so nothing is summed across lanes. Four rows share each load."""
    zero = splat(packed.dtype.type(0))
    weight = splat(packed.dtype.type(0.5 if top == left else 1.0))
    for band in range(TILE // BAND):
        for row in range(0, min(TILE, size - top), 4):
            at = top + row
            p, q = weight * load(vectors, (at, 0)), weight * load(vectors, (at + 1, 0))
            r, s = weight * load(vectors, (at + 2, 0)), weight * load(vectors, (at + 3, 0))
            a = b = c = d = zero
            for column in range(BAND):
                prefetch(packed, (band * TILE + row) * BAND + 4 * column + _CELLS_AHEAD)
                place = left + band * BAND + column, 0
                factors, sums = load(vectors, place), load(images, place)
                a, sums = _add_cells(splat(packed[band, row, column]), factors, a, p, sums)
                b, sums = _add_cells(splat(packed[band, row + 1, column]), factors, b, q, sums)
                c, sums = _add_cells(splat(packed[band, row + 2, column]), factors, c, r, sums)
                d, sums = _add_cells(splat(packed[band, row + 3, column]), factors, d, s, sums)
                store(images, place, sums)
            _add_weighted((a, b, c, d), weight, images, at, 1)


@kernel(inline=True)
def _add_cells(cells: Any, of_column: Any, row_sums: Any, of_row: Any, column_sums: Any) -> Any:
    return multiply_add(cells, of_column, row_sums), multiply_add(cells, of_row, column_sums)


@kernel(inline=True, uncounted=True)
def _add_weighted(sums: Any, weight: Any, images: NDArray[Any], first: int, step: int) -> None:
    for each in range(len(sums)):
        place = first + each * step, 0
        store(images, place, multiply_add(weight, sums[each], load(images, place)))
