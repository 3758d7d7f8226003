"""Dense rows, centred block by block or once and for all."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, kernel, map_blocks, require_memory
from pared._numeric.eigen import SymmetricOperator
from pared._numeric.simd import LANES, load, multiply_add, splat, store
from pared.reduction._centered import CenteredRows, sum_over_parts, zero_lanes

_BLOCK_CELLS = 2**16  # A shifted block stays in the cache until it has been multiplied.
_SMALL_CELLS = 2**18  # So few are shifted once, and multiplied in one piece.
_SAMPLE_ROWS = 32
_TILE = 8  # Rows whose sums fit in registers.
_PANEL = 4 * _TILE  # Rows that stay in the cache between their two products.


class DenseRows(CenteredRows):
    """Forms T'T in one pass if that is the quicker way to `count` axes, else copies the rows."""

    def __init__(self, rows: NDArray[Any], count: int) -> None:
        super().__init__(*rows.shape)
        self._tall = rows.T if self.is_wide else rows
        self.shift = _rough_mean(rows)
        self._is_shifted = not self.shift.any()
        if rows.size <= _SMALL_CELLS:
            self._tall, self._is_shifted = self._block(slice(None)), True
        self._square = None
        if self.size <= 800 + 25 * count:
            self._square = self._form_square()
            self.trace = float(self._square.trace())
        else:
            shifted = self._padded[: self.length, : self.size]
            self._tall, self._is_shifted = shifted, True
            self.offset = np.einsum("ij->i" if self.is_wide else "ij->j", shifted) / self.n_rows
            self.trace = float(np.einsum("ij,ij", shifted, shifted)) - self.offset_squares

    def square(self) -> Floats | SymmetricOperator:
        return self.operator if self._square is None else self._square

    def _form_square(self) -> Floats:
        job = f"PCA through a matrix of order {self.size:,}"
        require_memory(40 * self.size**2, job, "Ask for fewer axes.")
        sums = np.empty(len(self.shift))

        def square_and_sums(where: slice) -> Floats:
            block = self._block(where)
            moments = np.zeros((self.size + 1, self.size))
            np.matmul(block.T, block, out=moments[:-1])
            if self.is_wide:
                sums[where] = block @ np.ones(self.size)
            else:
                moments[-1] = np.ones(len(block)) @ block
            return moments

        moments = self._sum_over_blocks(square_and_sums, self._block_rows(min(4 * self.size, 2560)))
        self.offset = (sums if self.is_wide else moments[-1]) / self.n_rows
        square = moments[:-1]
        if self.is_wide:
            square -= square.mean(axis=0)
            square -= square.mean(axis=1, keepdims=True)
        else:
            square -= np.outer(self.offset, moments[-1])
        return square

    def _shifted_times(self, vectors: Floats) -> Floats:
        product = np.empty((self.length, vectors.shape[1]))

        def multiply(start: int, stop: int) -> None:
            np.matmul(self._block(slice(start, stop)), vectors, out=product[start:stop])

        map_blocks(multiply, self.length, self._block_rows(min(4 * vectors.shape[1], 512)))
        return product

    def _square_times_lanes(self, lanes: Floats) -> Floats:
        padded = self._padded
        start_from = np.zeros(LANES) if self.is_wide else -(self.offset @ lanes)

        def multiply(start: int, stop: int) -> Floats:
            product = zero_lanes(padded.shape[1])
            part = padded[start * _PANEL : stop * _PANEL]
            _add_square_product(part, lanes, start_from, zero_lanes(_PANEL), product)
            return product

        n_panels = len(padded) // _PANEL
        total = sum_over_parts(multiply, n_panels, work_cells=padded.size, sum_cells=lanes.size)
        return total[: self.size]

    @cached_property
    def _padded(self) -> Floats:
        """The shifted T in float64 and C order, with zeros up to whole panels and tiles."""
        shape = (self.length + -self.length % _PANEL, self.size + -self.size % _TILE)
        require_memory(8 * shape[0] * shape[1], "PCA's centred copy of X", "Fit a sample of rows.")
        padded = np.zeros(shape)

        def fill(start: int, stop: int) -> None:
            padded[start:stop, : self.size] = self._block(slice(start, stop))

        map_blocks(fill, self.length, self._block_rows(_PANEL))
        return padded

    def _block_rows(self, at_least: int) -> int:
        if self._tall.size <= _SMALL_CELLS:
            return self.length
        return max(_BLOCK_CELLS // self.size, at_least, _PANEL)

    @np.errstate(invalid="ignore", over="ignore")
    def _block(self, where: slice) -> Floats:
        if self._is_shifted:
            return self._tall[where].astype(np.float64, copy=False)
        shift = self.shift[where, None] if self.is_wide else self.shift
        shifted: Floats = self._tall[where] - shift
        return shifted

    def _sum_over_blocks(self, term: Callable[[slice], Floats], block_rows: int) -> Floats:
        @np.errstate(invalid="ignore", over="ignore")
        def add_up(start: int, stop: int) -> Floats:
            total = term(slice(start, min(start + block_rows, stop)))
            for first in range(start + block_rows, stop, block_rows):
                total += term(slice(first, min(first + block_rows, stop)))
            return total

        cells = self._tall.size * (1 + self.size // 128)
        return sum_over_parts(add_up, self.length, work_cells=cells, sum_cells=self.size**2)


def _rough_mean(rows: NDArray[Any]) -> Floats:
    """Return the mean of a sample of the rows, or zeros if that is as near, to save subtracting."""
    sample = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
    # Measured from one of its values, a constant column's mean is exact.
    deviations = np.subtract(sample, sample[0], dtype=np.float64)
    mean: Floats = sample[0] + deviations.mean(axis=0)
    return np.zeros_like(mean) if (np.abs(mean) <= deviations.std(axis=0)).all() else mean


@kernel
def _add_square_product(
    tall: Floats, vectors: Floats, start_from: Floats, image: Floats, product: Floats
) -> None:
    """Add `tall.T @ (tall @ vectors + start_from)` to `product`, reading memory only once.

    With so few vectors BLAS would spend most of its time on repacking the matrix, twice.
    """
    for first in range(0, len(tall), _PANEL):
        panel = tall[first : first + _PANEL]
        for row in range(_PANEL):
            store(image, (row, 0), load(start_from, 0))
        _add_product(panel, vectors, image)
        _add_product(panel.T, image, product)


@kernel(inline=True)
def _add_product(matrix: Floats, vectors: Floats, out: Floats) -> None:
    """Add `matrix @ vectors` to `out`, with the sums of a tile of rows held in registers."""
    for i in range(0, len(out), _TILE):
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
