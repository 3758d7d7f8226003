"""A symmetric matrix of any size, in a fixed amount of memory."""

import math
from functools import partial
from typing import Any

import numpy as np
import psutil

from pared._numeric import Floats, Matrix, kernel, map_blocks
from pared._numeric._uncounted import uncounted
from pared._numeric.eigen import SymmetricOperator
from pared._numeric.pairwise._tiles import TILE, Fill, aligned_floats
from pared._numeric.simd import LANES, load, multiply_add, splat, store

MOST_KEPT_BYTES = 2**31  # The whole triangle of 23,000 rows.

_TILE_BYTES = 8 * TILE**2
_SHARE_TILES = 200  # A share has its own sums, which so many tiles make worth clearing and adding.
_MOST_SHARES = 16
_ROUND_TILES = 2**13  # Ctrl-C waits for one share of a round.


class TiledMatrix:
    """The values of all pairs of rows, as the tiles on and below the diagonal.

    As many tiles are kept as there is room for, and the others are made again for each product.
    How many were kept changes no digit of a result.
    """

    def __init__(self, fill: Fill, rows: Matrix, n_jobs: int | None = None) -> None:
        self.fill, self.rows, self.n_jobs = fill, rows, n_jobs
        self.size = rows.shape[0]
        self.n_strips = -(-self.size // TILE)
        self.n_tiles = self.n_strips * (self.n_strips + 1) // 2

    def whole(self) -> Floats:
        """Return the matrix, (size, size)."""
        matrix = np.empty((self.size, self.size))

        def copy_tile(number: int, _: int) -> None:
            (top, left), tile = _corner(number), aligned_floats(TILE, TILE)
            self.fill(self.rows[top : top + TILE], left, tile)
            values = tile[: self.size - top, : self.size - left]
            matrix[top : top + TILE, left : left + TILE] = values
            matrix[left : left + TILE, top : top + TILE] = values.T

        map_blocks(copy_tile, self.n_tiles, 1, self.n_jobs)
        return matrix

    def operator(self) -> SymmetricOperator:
        """Return the matrix as an operator, which holds the kept tiles for as long as it lives."""
        room = min(MOST_KEPT_BYTES, psutil.virtual_memory().available // 3)
        kept = aligned_floats(min(self.n_tiles, room // _TILE_BYTES), TILE, TILE)
        return SymmetricOperator(self.size, partial(self._times, kept, set()), block_size=LANES)

    def _times(self, kept: Floats, made: set[int], block: Floats) -> Floats:
        width = block.shape[1]
        padded = np.pad(block, [(0, -self.size % TILE), (0, -width % LANES)])
        vectors = aligned_floats(padded.shape[1] // LANES, len(padded), LANES)
        vectors[:] = padded.reshape(len(padded), -1, LANES).transpose(1, 0, 2)
        n_shares = min(2 * math.ceil(self.n_tiles / _SHARE_TILES / 2), _MOST_SHARES)
        images = aligned_floats(n_shares, *vectors.shape)

        def multiply_share(numbers: range, share: int, _: int) -> None:
            spare = aligned_floats(TILE, TILE)
            if numbers.start == 0:
                images[share] = 0.0
            for number in numbers[share::n_shares]:
                top, left = _corner(number)
                tile = kept[number] if number < len(kept) else spare
                if number not in made:
                    self._make(top, left, tile)
                if tile is not spare:
                    made.add(number)
                _multiply(tile, top, left, self.size, vectors, images[share])

        for first in range(0, self.n_tiles, _ROUND_TILES):
            numbers = range(first, min(first + _ROUND_TILES, self.n_tiles))
            map_blocks(partial(multiply_share, numbers), n_shares, 1, self.n_jobs)
        product: Floats = np.hstack(images.sum(axis=0))[: self.size, :width]
        return product

    def _make(self, top: int, left: int, tile: Floats) -> None:
        tile[self.size - top :] = 0.0
        self.fill(self.rows[top : top + TILE], left, tile)
        if top == left:  # Every tile is used twice, and this one is its own mirror image.
            tile[: self.size - top, : self.size - left] *= 0.5


def _corner(number: int) -> tuple[int, int]:
    """Return the first row and column of a tile. Tiles are numbered strip by strip."""
    strip = (math.isqrt(8 * number + 1) - 1) // 2
    return strip * TILE, (number - strip * (strip + 1) // 2) * TILE


@uncounted
@kernel
def _multiply(
    tile: Floats, top: int, left: int, size: int, vectors: Floats, images: Floats
) -> None:
    """Add the products of a tile and of its mirror image with each group of 16 vectors.

    A lane holds one vector, so nothing is summed across lanes. Four rows share each load.
    """
    for group in range(len(vectors)):
        vector, image = vectors[group], images[group]
        for row in range(0, min(TILE, size - top), 4):
            at = top + row
            first, second = load(vector, (at, 0)), load(vector, (at + 1, 0))
            third, fourth = load(vector, (at + 2, 0)), load(vector, (at + 3, 0))
            a = b = c = d = splat(0.0)
            for column in range(min(TILE, size - left)):
                factors, sums = load(vector, (left + column, 0)), load(image, (left + column, 0))
                a, sums = _add_cell(tile[row, column], a, factors, sums, first)
                b, sums = _add_cell(tile[row + 1, column], b, factors, sums, second)
                c, sums = _add_cell(tile[row + 2, column], c, factors, sums, third)
                d, sums = _add_cell(tile[row + 3, column], d, factors, sums, fourth)
                store(image, (left + column, 0), sums)
            row_sums = a, b, c, d
            for each in range(4):
                store(image, (at + each, 0), load(image, (at + each, 0)) + row_sums[each])


@kernel(inline=True)
def _add_cell(
    value: float, row_sums: Any, column_factors: Any, column_sums: Any, row_factors: Any
) -> Any:
    cell = splat(value)
    return multiply_add(cell, column_factors, row_sums), multiply_add(
        cell, row_factors, column_sums
    )
