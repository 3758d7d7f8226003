"""Sparse rows, which are centred only within each product."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._numeric import Floats, kernel
from pared._numeric.centering import shift_full_columns
from pared._numeric.eigen import SymmetricOperator
from pared._numeric.simd import LANES, load, multiply_add, splat, store
from pared.reduction._centered import CenteredRows, sum_over_parts
from pared.reduction._lanes import in_lanes, zero_lanes

_SHORT_ROW_CELLS = 4
_SMALL_SIZE = 300


class SparseRows(CenteredRows):
    """Holds T as CSR. Only where its rows are short and T'T is small does it form that."""

    n_free_vectors = LANES

    def __init__(self, rows: csr_array) -> None:
        super().__init__(*rows.shape)
        rows = rows.astype(np.float64, copy=False)
        rows, self.shift = shift_full_columns(rows, rows[:1].toarray()[0])
        self.offset = rows.sum(axis=0) / self.n_rows
        self.trace = float(np.einsum("i,i", rows.data, rows.data)) - self.offset_squares
        self._tall = rows.T.tocsr() if self.is_wide else rows

    def square(self) -> Floats | SymmetricOperator:
        tall = self._tall
        is_quick = self.size <= _SMALL_SIZE and tall.nnz <= _SHORT_ROW_CELLS * self.length
        # Taken out after squaring, a large offset would cost digits.
        if not is_quick or self.offset_squares > self.trace:
            return self.operator
        return self._less_offset((tall.T @ tall).toarray())

    def square_on(self, basis: Floats) -> Floats:
        # T times the whole basis could be as large as T made dense.
        return basis @ self._square_times(basis.T)

    def _shifted_times(self, vectors: Floats) -> Floats:
        return np.asarray(self._tall @ vectors)

    def _there_and_back(self, vectors: Floats, means: Floats) -> Floats:
        return in_lanes(self._square_times_lanes, vectors, means)

    def _square_times_lanes(self, lanes: Floats, start_from: Floats) -> Floats:
        tall = self._tall

        def multiply(start: int, stop: int) -> Floats:
            product = zero_lanes(self.size + 1)
            bounds = tall.indptr[start : stop + 1]
            _add_square_product(bounds, tall.indices, tall.data, lanes, start_from, product)
            return product

        total = sum_over_parts(multiply, self.length, work_cells=4 * tall.nnz, sum_cells=lanes.size)
        product, image_sums = total[:-1], total[-1]
        # The image sums to zero but for rounding, which the offset would magnify.
        return product if self.is_wide else product - np.outer(self.offset, image_sums)


@kernel
def _add_square_product(
    bounds: NDArray[Any],
    columns: NDArray[Any],
    values: Floats,
    vectors: Floats,
    start_from: Floats,
    product: Floats,
) -> None:
    """With `image = T @ vectors + start_from`, add `T' @ image`, and below it the image's sums."""
    sums = splat(0.0)
    for row in range(len(bounds) - 1):
        image = load(start_from, 0)
        for cell in range(bounds[row], bounds[row + 1]):
            image = multiply_add(splat(values[cell]), load(vectors, (columns[cell], 0)), image)
        for cell in range(bounds[row], bounds[row + 1]):
            place = (columns[cell], 0)
            store(product, place, multiply_add(splat(values[cell]), image, load(product, place)))
        sums += image
    store(product, (len(vectors), 0), sums)
