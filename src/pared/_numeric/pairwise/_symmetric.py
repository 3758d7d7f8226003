"""A symmetric matrix of any size, in a fixed amount of memory."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from pared._numeric import Floats, Matrix, aligned, map_blocks
from pared._numeric.eigen import SymmetricOperator
from pared._numeric.pairwise._product import PACKED_SHAPE, multiply_tile, pack_tile
from pared._numeric.pairwise._tiles import TILE, Fill
from pared._numeric.simd import LANES
from pared._numeric.triangle import PANEL_COLUMNS, Triangle

MOST_KEPT_BYTES = 2**31  # The whole triangle of 23,000 rows in float64, and of 32,000 in float32.

_SHARE_TILES = 200  # A share has its own sums, which so many tiles make worth clearing and adding.
_MOST_SHARES = 16
_ROUND_TILES = 2**13  # Ctrl-C waits for one share of a round.


class TiledMatrix:
    """The values of all pairs of rows, as the tiles on and below the diagonal."""

    def __init__(self, fill: Fill, rows: Matrix, n_jobs: int | None = None) -> None:
        self.fill, self.rows, self.n_jobs = fill, rows, n_jobs
        self.size = rows.shape[0]
        self.n_tiles = math.comb(-(-self.size // TILE) + 1, 2)

    def values(self, top: int, left: int, room: Floats) -> Floats:
        """Make a tile in `room`, (TILE, TILE), and return the part of it that is in the matrix."""
        self.fill(self.rows[top : top + TILE], left, room)
        return room[: self.size - top, : self.size - left]

    @cached_property
    def first_tile(self) -> Floats:
        """A sample of the values."""
        return self.values(0, 0, aligned(np.float64, TILE, TILE))

    def whole(self) -> Floats:
        """Return the matrix, (size, size)."""
        matrix = np.empty((self.size, self.size))

        def copy_tile(number: int, _: int) -> None:
            top, left = _corner(number)
            values = self.values(top, left, aligned(np.float64, TILE, TILE))
            matrix[top : top + TILE, left : left + TILE] = values
            matrix[left : left + TILE, top : top + TILE] = values.T

        map_blocks(copy_tile, self.n_tiles, 1, self.n_jobs)
        return matrix

    def triangle(self) -> Triangle:
        """Return the lower half, in the form that is quickest to multiply by a few vectors."""
        triangle = Triangle(self.size, np.float64)

        def copy_tile(number: int, _: int) -> None:
            top, left = _corner(number)
            values = self.values(top, left, aligned(np.float64, TILE, TILE))
            for first in range(left, left + values.shape[1], PANEL_COLUMNS):
                part = values[max(first - top, 0) :, first - left :][:, :PANEL_COLUMNS]
                triangle.panel(first)[max(top - first, 0) :][: len(part)] = part

        map_blocks(copy_tile, self.n_tiles, 1, self.n_jobs)
        return triangle

    def operator(self, dtype: type[np.floating[Any]] = np.float64) -> SymmetricOperator:
        """Return the matrix as an operator that stores and multiplies in `dtype`.

        It keeps as many tiles as there is room for, and makes the others again for each product.
        How many it kept changes no digit. A product beyond `dtype` raises OverflowError.
        """
        rounding = float(np.finfo(dtype).eps) / 4
        return SymmetricOperator(self.size, _Products(self, dtype), LANES, rounding)


class _Products:
    def __init__(self, matrix: TiledMatrix, dtype: type[np.floating[Any]]) -> None:
        self.matrix, self.dtype = matrix, dtype
        room = min(MOST_KEPT_BYTES, psutil.virtual_memory().available // 3)
        n_kept = min(matrix.n_tiles, room // (np.dtype(dtype).itemsize * TILE**2))
        self.kept = aligned(dtype, n_kept, *PACKED_SHAPE)
        self.n_ready = 0
        self.n_shares = min(2 * math.ceil(matrix.n_tiles / _SHARE_TILES / 2), _MOST_SHARES)
        # Taking a typical value out spends the digits on the differences, and leaves no subnormals.
        self.shift = float(matrix.first_tile.mean())

    @np.errstate(over="ignore", invalid="ignore")
    def __call__(self, block: Floats) -> Floats:
        (size, width), n_tiles = block.shape, self.matrix.n_tiles
        vectors = aligned(self.dtype, -(-width // LANES), size + -size % TILE, LANES)
        vectors[:] = 0.0
        for group, first in zip(vectors, range(0, width, LANES), strict=True):
            group[:size, : width - first] = block[:, first : first + LANES]
        images = aligned(self.dtype, self.n_shares, *vectors.shape)
        images[:] = 0.0

        for first in range(0, n_tiles, _ROUND_TILES):
            numbers = range(first, min(first + _ROUND_TILES, n_tiles))
            work = partial(self._multiply_share, vectors, images, numbers)
            map_blocks(work, self.n_shares, 1, self.matrix.n_jobs)
        self.n_ready = len(self.kept)

        product: Floats = np.hstack(images.sum(axis=0), dtype=np.float64)[:size, :width]
        product += self.shift * np.einsum("ij->j", block)
        if not np.isfinite(product).all():
            raise OverflowError("The values of the kernel are too large. Scale X down.")
        return product

    def _multiply_share(
        self, vectors: NDArray[Any], images: NDArray[Any], numbers: range, share: int, _: int
    ) -> None:
        tile, spare = aligned(np.float64, TILE, TILE), aligned(self.dtype, *PACKED_SHAPE)
        groups = list(zip(vectors, images[share], strict=True))
        for number in numbers[share :: self.n_shares]:
            top, left = _corner(number)
            packed = self.kept[number] if number < len(self.kept) else spare
            if number >= self.n_ready:
                n_rows, n_columns = self.matrix.values(top, left, tile).shape
                tile[n_rows:] = tile[:, n_columns:] = 0.0
                # Every tile is used twice, and one on the diagonal is its own mirror image.
                pack_tile(tile, self.shift, 0.5 if top == left else 1.0, packed)
            for group in groups:
                multiply_tile(packed, top, left, *group)


def _corner(number: int) -> tuple[int, int]:
    """Return the first row and column of a tile. Tiles are numbered strip by strip."""
    strip = (math.isqrt(8 * number + 1) - 1) // 2
    return strip * TILE, (number - strip * (strip + 1) // 2) * TILE
