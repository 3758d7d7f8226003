"""Dense rows, centred block by block or once and for all."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, map_blocks, require_memory
from pared._numeric.eigen import SymmetricOperator, suits_lapack
from pared._numeric.simd import LANES
from pared.reduction._centered import CenteredRows, sum_over_parts
from pared.reduction._lanes import PANEL, TILE, add_square_product, in_lanes, zero_lanes

_BLOCK_CELLS = 2**16  # A shifted block stays in the cache until it has been multiplied.
_SMALL_CELLS = 2**18  # So few are shifted once, and multiplied by BLAS in one piece.
_SAMPLE_ROWS = 32


class DenseRows(CenteredRows):
    """Forms T'T in one pass if that is the quicker way to `count` axes, else copies the rows."""

    def __init__(self, rows: NDArray[Any], count: int) -> None:
        super().__init__(*rows.shape)
        self._tall = rows.T if self.is_wide else rows
        self.shift = _rough_mean(rows)
        self._is_shifted = not self.shift.any()
        self._is_small = rows.size <= _SMALL_CELLS
        self.n_free_vectors = 1 if self._is_small else LANES
        if self._is_small:
            self._tall, self._is_shifted = self._block(slice(None)), True
        self._square = None
        if self._repays_forming(count):
            self._square = self._form_square()
            self.trace = float(self._square.trace())
        else:
            shifted = self._tall if self._is_small else self._padded[: self.length, : self.size]
            self._tall, self._is_shifted = shifted, True
            self.offset = np.einsum("ij->i" if self.is_wide else "ij->j", shifted) / self.n_rows
            self.trace = float(np.einsum("ij,ij", shifted, shifted)) - self.offset_squares

    def square(self) -> Floats | SymmetricOperator:
        return self.operator if self._square is None else self._square

    def _repays_forming(self, count: int) -> bool:
        """Small rows stay in the cache, where passes with two vectors cost little."""
        if self._is_small:
            return suits_lapack(self.size - 100, count)
        return self.size <= 800 + 25 * count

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

        block_rows = self._block_rows(min(4 * self.size, 2560))
        moments = self._sum_over_blocks(square_and_sums, block_rows)
        self.offset = (sums if self.is_wide else moments[-1]) / self.n_rows
        return self._less_offset(moments[:-1])

    def _shifted_times(self, vectors: Floats) -> Floats:
        product = np.empty((self.length, vectors.shape[1]))

        def multiply(start: int, stop: int) -> None:
            np.matmul(self._block(slice(start, stop)), vectors, out=product[start:stop])

        map_blocks(multiply, self.length, self._block_rows(min(4 * vectors.shape[1], 512)))
        return product

    def _there_and_back(self, vectors: Floats, means: Floats) -> Floats:
        if self._is_small:
            return np.asarray((vectors.T.copy() @ self._tall.T - means[:, None]) @ self._tall).T
        return in_lanes(self._square_times_lanes, vectors, means)

    def _square_times_lanes(self, lanes: Floats, start_from: Floats) -> Floats:
        padded = self._padded

        def multiply(start: int, stop: int) -> Floats:
            product = zero_lanes(padded.shape[1])
            part = padded[start * PANEL : stop * PANEL]
            add_square_product(part, lanes, start_from, zero_lanes(PANEL), product)
            return product

        n_panels = len(padded) // PANEL
        return sum_over_parts(multiply, n_panels, work_cells=padded.size, sum_cells=lanes.size)

    @cached_property
    def _padded(self) -> Floats:
        """The shifted T in float64 and C order, with zeros up to whole panels and tiles."""
        shape = (self.length + -self.length % PANEL, self.size + -self.size % TILE)
        require_memory(8 * shape[0] * shape[1], "PCA's centred copy of X", "Fit a sample of rows.")
        padded = np.zeros(shape)

        def fill(start: int, stop: int) -> None:
            padded[start:stop, : self.size] = self._block(slice(start, stop))

        map_blocks(fill, self.length, self._block_rows(PANEL))
        return padded

    def _block_rows(self, at_least: int) -> int:
        if self._is_small:
            return self.length
        return max(_BLOCK_CELLS // self.size, at_least, PANEL)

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
    sample = rows[:: -(-len(rows) // _SAMPLE_ROWS)]
    # Measured from one of its values, a constant column's mean is exact.
    deviations = np.subtract(sample, sample[0], dtype=np.float64)
    offset = deviations.mean(axis=0)
    variances = np.einsum("ij,ij->j", deviations, deviations) / len(sample) - offset**2
    mean: Floats = sample[0] + offset
    return np.zeros_like(mean) if (np.abs(mean) <= np.sqrt(variances)).all() else mean
