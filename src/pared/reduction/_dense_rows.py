"""Dense rows, in one of three forms: squared, multiplied where they lie, or copied."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, map_blocks, require_memory, single_threaded_blas
from pared._numeric.eigen import SymmetricOperator
from pared._numeric.partial_sums import sum_over_parts
from pared._numeric.simd import LANES
from pared._numeric.thin import Shifted, suits_thin_product
from pared.reduction._centered import CenteredRows, in_groups
from pared.reduction._lanes import PANEL, TILE, square_times

_BLOCK_CELLS = 2**16  # A shifted block stays in the cache until it has been multiplied.
_CACHED_BYTES = 2**23
_SAMPLE_ROWS = 32
_FLOAT32_TOLERANCE = 1e-8  # Less than rounding the axes to float32 adds to their residuals.
# Forming T'T is quicker than passes over a copy up to this order, and so much more for each axis.
_FORMED_SIZE, _FORMED_SIZE_PER_AXIS = 800, 25


class DenseRows(CenteredRows):
    """Takes the quickest way to `count` axes."""

    def __init__(self, rows: NDArray[Any], count: int) -> None:
        super().__init__(*rows.shape)
        self.shift = _rough_mean(rows)
        self._rows, self._tall = rows, rows.T if self.is_wide else rows
        self._needs_shift = bool(self.shift.any())
        self._square = None
        if rows.dtype == np.float32:
            self.tolerance = _FLOAT32_TOLERANCE
        largest_formed = _FORMED_SIZE + _FORMED_SIZE_PER_AXIS * count
        self._is_thin = _few_passes_will_do(rows, count, min(self.size, largest_formed))
        self.n_free_vectors = 1 if self._is_thin else LANES
        if self._is_thin:
            columns = Shifted(rows, self.shift).transposed()
            self.offset = columns.times(np.ones((self.n_rows, 1)))[:, 0] / self.n_rows
            self.trace = columns.sum_of_squares() - self.offset_squares
        elif self.size <= largest_formed:
            self._square = self._form_square()
            self.trace = float(self._square.trace())
        else:
            copy = self._padded[: self.length, : self.size]
            self.offset = np.einsum("ij->i" if self.is_wide else "ij->j", copy) / self.n_rows
            self.trace = float(np.einsum("ij,ij", copy, copy)) - self.offset_squares

    def square(self) -> Floats | SymmetricOperator:
        return self.operator if self._square is None else self._square

    def _form_square(self) -> Floats:
        job = f"PCA through a matrix of order {self.size:,}"
        require_memory(40 * self.size**2, job, "Ask for fewer axes.")
        sums, block_rows = np.empty(len(self.shift)), self._block_rows(min(4 * self.size, 2560))

        @np.errstate(invalid="ignore", over="ignore")
        def square_and_sums(start: int, stop: int) -> Floats:
            moments = np.zeros((self.size + 1, self.size))
            for first in range(start, stop, block_rows):
                block = self._block(where := slice(first, min(first + block_rows, stop)))
                moments[:-1] += block.T @ block
                if self.is_wide:
                    sums[where] = block @ np.ones(self.size)
                else:
                    moments[-1] += np.ones(len(block)) @ block
            return moments

        work = self._tall.size * (1 + self.size // 128)
        total = sum_over_parts(
            square_and_sums, self.length, work_cells=work, sum_cells=self.size**2
        )
        self.offset = (sums if self.is_wide else total[-1]) / self.n_rows
        return self._less_offset(total[:-1])

    def _shifted_times(self, vectors: Floats) -> Floats:
        if suits_thin_product(self._rows, vectors.shape[1]):
            return self._in_place.times(vectors)
        product = np.empty((self.length, vectors.shape[1]))

        def multiply(start: int, stop: int) -> None:
            np.matmul(self._block(slice(start, stop)), vectors, out=product[start:stop])

        map_blocks(multiply, self.length, self._block_rows(min(4 * vectors.shape[1], 512)))
        return product

    def _there_and_back(self, vectors: Floats, means: Floats) -> Floats:
        if not self._is_thin:
            return in_groups(partial(square_times, self._padded), LANES, vectors, means)
        if self.is_wide or not self._rows.flags.c_contiguous:
            return self._in_place.transposed().times(self._in_place.times(vectors) - means)

        def multiply(start: int, stop: int) -> Floats:
            part = Shifted(self._rows[start:stop], self.shift)  # It stays in the cache.
            return part.transposed().times(part.times(vectors) - means)

        work = self._rows.size // 2
        return sum_over_parts(multiply, self.length, work_cells=work, sum_cells=vectors.size)

    @cached_property
    def _in_place(self) -> Shifted:
        """The shifted T."""
        shifted = Shifted(self._rows, self.shift)
        return shifted.transposed() if self.is_wide else shifted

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
        return max(_BLOCK_CELLS // self.size, at_least, PANEL)

    @np.errstate(invalid="ignore", over="ignore")
    def _block(self, where: slice) -> Floats:
        if not self._needs_shift:
            return self._tall[where].astype(np.float64, copy=False)
        shift = self.shift[where, None] if self.is_wide else self.shift
        shifted: Floats = self._tall[where] - shift
        return shifted


def _sample(rows: NDArray[Any], most: int) -> Floats:
    return rows[:: -(-len(rows) // most)].astype(np.float64)


def _rough_mean(rows: NDArray[Any]) -> Floats:
    """Return the mean of a sample of the rows, or zeros if that is as near, to save subtracting."""
    deviations = _sample(rows, min(_SAMPLE_ROWS, 4 + len(rows) // 32))
    deviations -= rows[0]  # Measured from one of its values, a constant column's mean is exact.
    offset = deviations.mean(axis=0)
    variances = np.einsum("ij,ij->j", deviations, deviations) / len(deviations) - offset**2
    mean: Floats = rows[0] + offset
    return np.zeros_like(mean) if (np.abs(mean) <= np.sqrt(variances)).all() else mean


def _few_passes_will_do(rows: NDArray[Any], count: int, size: int) -> bool:
    """Guess whether passes with two vectors end sooner than forming a square of this size.

    They number about `count` + 8 if the axes stand clear of the rest, and many more if not.
    """
    if not suits_thin_product(rows, count):
        return False
    is_cached = rows.nbytes <= _CACHED_BYTES
    if count + 8 > (size + 200) / (20 if is_cached else 7.5 * rows.itemsize):
        return False
    # A square that is nearly as large as the rows would make no pass much quicker.
    return (is_cached and rows.size < 2 * size**2) or _axes_stand_clear(rows, count)


@np.errstate(all="ignore")
def _axes_stand_clear(rows: NDArray[Any], count: int) -> bool:
    """Say whether, in a sample of rows, so many axes have twice the variance of a typical one."""
    sample = _sample(rows, 4 * count + 4)
    sample -= sample.mean(axis=0)
    with single_threaded_blas():  # Its idle threads would spin during the passes.
        products = sample @ sample.T
    lengths = np.sqrt(products.diagonal())
    cosines = products / lengths / lengths[:, None]
    if not np.isfinite(cosines).all():
        return False
    values = np.linalg.eigvalsh(cosines)
    return bool(values[-count] > 2 * values[len(values) // 2])
