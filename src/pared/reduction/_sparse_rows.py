"""Sparse rows, which are centred only within each product."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._numeric import Floats, kernel
from pared._numeric.centering import shift_full_columns
from pared._numeric.eigen import SymmetricOperator
from pared._numeric.partial_sums import sum_over_parts
from pared.reduction._centered import CenteredRows, in_groups

_SHORT_ROW_CELLS = 32
_SMALL_SIZE = 300

_Unsigned = NDArray[np.unsignedinteger[Any]]


class SparseRows(CenteredRows):
    """Holds T as CSR. Only where its rows are short and T'T is small does it form that."""

    def __init__(self, rows: csr_array) -> None:
        super().__init__(*rows.shape)
        rows = rows.astype(np.float64, copy=False)
        rows, self.shift = shift_full_columns(rows, rows[:1].toarray()[0])
        self.offset = rows.sum(axis=0) / self.n_rows
        self.trace = float(np.einsum("i,i", rows.data, rows.data)) - self.offset_squares
        self._tall = rows.T.tocsr() if self.is_wide else rows
        # Numba adds no test for a negative index to an unsigned one.
        self._bounds = self._tall.indptr.astype(np.uint64)
        self._columns = self._tall.indices.astype(np.uint32)

    def square(self) -> Floats | SymmetricOperator:
        tall = self._tall
        is_quick = self.size <= _SMALL_SIZE and tall.nnz <= _SHORT_ROW_CELLS * self.length
        # Taken out after squaring, a large offset would cost digits.
        if not is_quick or self.offset_squares > self.trace:
            return self.operator
        square = np.zeros((self.size, self.size))
        _add_square(self._bounds, self._columns, tall.data, square)
        return self._less_offset(square)

    def square_on(self, basis: Floats) -> Floats:
        # T times the whole basis could be as large as T made dense.
        return basis @ self._square_times(basis.T)

    def _shifted_times(self, vectors: Floats) -> Floats:
        return np.asarray(self._tall @ vectors)

    def _there_and_back(self, vectors: Floats, means: Floats) -> Floats:
        return in_groups(self._square_times_two, 2, vectors, means)

    def _square_times_two(self, vectors: Floats, means: Floats) -> Floats:
        values = self._tall.data

        def multiply(start: int, stop: int) -> Floats:
            bounds, product = self._bounds[start : stop + 1], np.zeros((self.size + 1, 2))
            _add_square_product(bounds, self._columns, values, vectors, means, product)
            return product

        work = 2 * len(values)
        total = sum_over_parts(multiply, self.length, work_cells=work, sum_cells=16 * vectors.size)
        product, image_sums = total[:-1], total[-1]
        # The image sums to zero but for rounding, which the offset would magnify.
        return product if self.is_wide else product - np.outer(image_sums, self.offset).T


@kernel(uncounted=True)
def _add_square(bounds: _Unsigned, columns: _Unsigned, values: Floats, square: Floats) -> None:
    for row in range(len(bounds) - 1):
        for cell in range(bounds[row], bounds[row + 1]):
            for other in range(bounds[row], bounds[row + 1]):
                square[columns[cell], columns[other]] += values[cell] * values[other]


@kernel(uncounted=True)
def _add_square_product(
    bounds: _Unsigned,
    columns: _Unsigned,
    values: Floats,
    vectors: Floats,
    means: Floats,
    product: Floats,
) -> None:
    """With `image = T @ vectors - means`, add `T' @ image`, and below it the image's sums."""
    for row in range(len(bounds) - 1):
        first, second = -means[0], -means[1]
        for cell in range(bounds[row], bounds[row + 1]):
            first += values[cell] * vectors[columns[cell], 0]
            second += values[cell] * vectors[columns[cell], 1]
        for cell in range(bounds[row], bounds[row + 1]):
            value, column = values[cell], columns[cell]
            product[column, 0] += value * first
            product[column, 1] += value * second
        product[-1, 0] += first
        product[-1, 1] += second
