"""A symmetric matrix of which half is stored."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, kernel, map_blocks
from pared._numeric.simd import LANES, load, multiply_add, splat, store, total, widen

PANEL_COLUMNS = 2 * LANES

_CACHED_ROWS = 64  # So many rows of a panel stay in the first cache for every vector.
_MOST_SHARES = 8
_SHARE_PRODUCTS = 2**20  # Fewer are not worth waking a thread for.


class Triangle:
    """The lower triangle in float32 or float64, as panels of 32 columns from the diagonal down.

    A panel begins with a whole square of the diagonal. Products are summed in float64.
    """

    def __init__(self, size: int, dtype: type[np.floating[Any]]) -> None:
        self.size = size
        self.rows: NDArray[Any] = np.zeros((_rows_before(size, size), PANEL_COLUMNS), dtype)

    @staticmethod
    def n_cells(size: int) -> int:
        """Return how many values a triangle of this size stores."""
        return _rows_before(size, size) * PANEL_COLUMNS

    def rows_before(self, first: int) -> int:
        """Return where in `rows` the panel that has column `first` begins."""
        return _rows_before(self.size, first)

    def panel(self, first: int) -> NDArray[Any]:
        """Return `matrix[first:, first : first + 32]` as a view. `first` is a multiple of 32."""
        start = self.rows_before(first)
        return self.rows[start : start + self.size - first, : self.size - first]

    def times(self, block: Floats, n_jobs: int | None = None) -> Floats:
        """Return the matrix times some columns, (size, b), in one pass over the triangle."""
        vectors = np.zeros((block.shape[1], self.size + PANEL_COLUMNS))
        vectors[:, : self.size] = block.T
        n_shares = min(self.rows.size * len(vectors) // _SHARE_PRODUCTS + 1, _MOST_SHARES)

        def multiply(share: int, _: int) -> Floats:
            images = np.zeros(vectors.shape)
            _multiply(self.rows, self.size, share, n_shares, vectors, images)
            return images

        images: Floats = np.sum(map_blocks(multiply, n_shares, 1, n_jobs), axis=0)
        return images[:, : self.size].T


def _rows_before(size: int, column: int) -> int:
    n_panels = -(-column // PANEL_COLUMNS)
    return n_panels * size - PANEL_COLUMNS * n_panels * (n_panels - 1) // 2


@kernel(uncounted=True)
def _multiply(
    rows: NDArray[Any], size: int, share: int, n_shares: int, vectors: Floats, images: Floats
) -> None:
    """Add the products of every `n_shares`-th panel, and of its mirror image."""
    start = 0
    for first in range(0, size, PANEL_COLUMNS):
        if first // PANEL_COLUMNS % n_shares == share:
            for top in range(first, size, _CACHED_ROWS):
                part = rows[start + top - first : start + min(top + _CACHED_ROWS, size) - first]
                for each in range(len(vectors)):
                    _multiply_part(part, top, first, vectors[each], images[each])
        start += size - first


@kernel(inline=True, uncounted=True)
def _multiply_part(part: NDArray[Any], top: int, first: int, vector: Floats, image: Floats) -> None:
    left_factors, right_factors = load(vector, first), load(vector, first + LANES)
    left_sums = right_sums = splat(0.0)
    for at in range(len(part)):
        row = np.uint64(top + at)
        left, right = widen(load(part, (at, 0))), widen(load(part, (at, LANES)))
        left_sums = multiply_add(left, splat(vector[row]), left_sums)
        right_sums = multiply_add(right, splat(vector[row]), right_sums)
        if top + at >= first + PANEL_COLUMNS:  # The square of the diagonal is its own mirror image.
            image[row] += total(multiply_add(left, left_factors, right * right_factors))
    store(image, first, load(image, first) + left_sums)
    store(image, first + LANES, load(image, first + LANES) + right_sums)
