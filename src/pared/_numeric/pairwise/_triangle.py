"""A symmetric matrix of which half is stored, or as much of that as there is room for."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, aligned, map_blocks
from pared._numeric.eigen import SymmetricOperator
from pared._numeric.pairwise._product import (
    BAND,
    PACKED_SHAPE,
    multiply_in_lanes,
    multiply_one_by_one,
    pack_tile,
)
from pared._numeric.pairwise._tiles import TILE
from pared._numeric.simd import LANES

MOST_KEPT_BYTES = 2**31  # The whole triangle of 23,000 rows in float64, and of 32,000 in float32.

_ALWAYS_KEPT_TILES = 128
_ONE_THREAD_TILES = 6
_SHARE_TILES = 200  # A share has its own sums, which so many tiles make worth clearing and adding.
_MOST_SHARES = 16
_ROUND_TILES = 2**13  # Ctrl-C waits for one share of a round.


class Triangle:
    """The tiles on and below the diagonal, less `shift`, column by column.

    `make(top, left)` returns a tile's values, (TILE, TILE). Tiles that there is no room for are
    made again for each product, which changes no digit. Without `make`, all are kept, and the
    caller fills them with `set_columns`.
    """

    def __init__(
        self,
        size: int,
        dtype: type[np.floating[Any]],
        n_jobs: int | None = None,
        make: Callable[[int, int], Floats] | None = None,
        shift: float = 0.0,
    ) -> None:
        self.size, self._n_jobs, self._make, self._shift = size, n_jobs, make, shift
        self.corners = tile_corners(size)
        n_kept = len(self.corners)
        if make is not None and n_kept > _ALWAYS_KEPT_TILES:
            room = min(MOST_KEPT_BYTES, psutil.virtual_memory().available // 3)
            n_kept = min(n_kept, room // self.n_bytes(TILE, dtype))
        self.tiles = aligned(dtype, n_kept, *PACKED_SHAPE)
        if make is None:
            self.tiles[-1] = 0.0  # Products read the columns past the matrix's end.
        else:
            map_blocks(lambda number, _: self._pack(number, self.tiles[number]), n_kept, 1, n_jobs)

    @staticmethod
    def n_bytes(size: int, dtype: type[np.floating[Any]]) -> int:
        """Return the memory that all the tiles take."""
        return math.comb(-(-size // TILE) + 1, 2) * TILE**2 * np.dtype(dtype).itemsize

    def set_columns(self, first: int, columns: NDArray[Any]) -> None:
        """Store the columns from `first` on, (size, b), which must lie within one band."""
        top, width = first - first % TILE, columns.shape[1]
        start, stop = self.corners[:, 1].searchsorted([top, top + TILE])
        band, at = divmod(first - top, BAND)
        places = self.tiles[start:stop, band, :, at : at + width]
        n_whole, n_odd = divmod(self.size - top, TILE)
        places[:n_whole] = columns[top : self.size - n_odd].reshape(n_whole, TILE, width)
        places[n_whole:, :n_odd] = columns[self.size - n_odd :]

    def narrow_operator(self) -> SymmetricOperator:
        """Return an operator that sums in float64, and whose cost grows with each vector."""
        return SymmetricOperator(self.size, partial(self._times, 1, np.float64))

    def wide_operator(self) -> SymmetricOperator:
        """Return an operator that sums in the tiles' dtype, and takes 16 vectors at a time."""
        dtype = self.tiles.dtype.type
        rounding = float(np.finfo(dtype).eps) / 4
        return SymmetricOperator(self.size, partial(self._times, LANES, dtype), LANES, rounding)

    def _pack(self, number: int, packed: NDArray[Any]) -> None:
        assert self._make is not None
        top, left = self.corners[number].tolist()
        tile = self._make(top, left)
        tile[self.size - top :] = tile[:, self.size - left :] = 0.0
        pack_tile(tile, self._shift, packed)

    @np.errstate(over="ignore", invalid="ignore")
    def _times(self, n_lanes: int, dtype: type[np.floating[Any]], block: Floats) -> Floats:
        (size, width), n_tiles = block.shape, len(self.corners)
        vectors = aligned(dtype, -(-width // n_lanes), size + -size % TILE, n_lanes)
        vectors.fill(0.0)
        for group, first in zip(vectors, range(0, width, n_lanes), strict=True):
            group[:size, : width - first] = block[:, first : first + n_lanes]
        n_shares = min(2 * math.ceil(n_tiles / _SHARE_TILES / 2), _MOST_SHARES)
        images = aligned(dtype, 1 if n_tiles <= _ONE_THREAD_TILES else n_shares, *vectors.shape)
        images.fill(0.0)

        for first in range(0, n_tiles, _ROUND_TILES):
            numbers = range(first, min(first + _ROUND_TILES, n_tiles))
            work = partial(self._multiply_share, vectors, images, numbers)
            map_blocks(work, len(images), 1, self._n_jobs)

        sums = images.sum(axis=0)[:, :size].transpose(1, 0, 2).reshape(size, -1)
        product: Floats = sums[:, :width].astype(np.float64, copy=False)
        if self._shift:
            product += self._shift * np.einsum("ij->j", block)
        if not np.isfinite(product).all():
            raise OverflowError("The values of the kernel are too large. Scale X down.")
        return product

    def _multiply_share(
        self, vectors: NDArray[Any], images: NDArray[Any], numbers: range, share: int, _: int
    ) -> None:
        multiply = multiply_in_lanes if vectors.shape[-1] == LANES else multiply_one_by_one
        start, stop = (
            numbers.start + len(numbers) * at // len(images) for at in (share, share + 1)
        )
        multiply(self.tiles[start:stop], self.corners[start:], self.size, vectors, images[share])
        for number in range(max(start, len(self.tiles)), stop):
            spare = aligned(self.tiles.dtype.type, 1, *PACKED_SHAPE)
            self._pack(number, spare[0])
            multiply(spare, self.corners[number:], self.size, vectors, images[share])


def tile_corners(size: int) -> Ints:
    """Return the first row and column of each tile on or below the diagonal, column by column."""
    starts = range(0, size, TILE)
    return np.array([(top, left) for left in starts for top in starts if top >= left])
