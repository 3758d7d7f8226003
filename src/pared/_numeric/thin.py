"""Products of shifted rows with a few vectors, in float64 and without a copy of the rows.

BLAS would need the shifted rows written out, and would spend most of its time on repacking them.
Here four rows and two vectors share each load, and where they run out the last is repeated.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, block_length, kernel, map_blocks
from pared._numeric.partial_sums import sum_over_parts

_FEWEST_CELLS = 2**17  # Fewer are not worth loading a kernel for.
_TERMS_PER_CELL = 4  # Adding so many takes as long as reading one cell.
_TERMS_TO_START_A_ROW = 16


def suits_thin_product(rows: NDArray[Any], n_vectors: int) -> bool:
    """Say whether `Shifted` can read the rows, and is quicker than BLAS with so many vectors."""
    is_readable = rows.dtype in (np.float32, np.float64) and rows.flags.forc
    most_vectors = min(4 + rows.shape[1] // 32, 12)
    return rows.size >= _FEWEST_CELLS and is_readable and 0 < n_vectors <= most_vectors


class Shifted(NamedTuple):
    """Rows in C or Fortran order less a row `shift`, or the transpose of that."""

    cells: NDArray[Any]
    shift: Floats
    is_transposed: bool = False

    def transposed(self) -> "Shifted":
        return Shifted(self.cells.T, self.shift, not self.is_transposed)

    def times(self, vectors: Floats) -> Floats:
        """Return the product, (n_rows, count), with vectors, (n_columns, count)."""
        vectors, (n_rows, n_columns) = vectors.T.copy(), self.cells.shape
        if not self.cells.flags.c_contiguous:
            return self.transposed()._weighted_sums(vectors).T
        product = np.empty((n_rows, len(vectors)))
        row_terms = (n_columns + _TERMS_TO_START_A_ROW) * max(len(vectors), 2)
        block_rows = block_length(n_rows, row_terms // _TERMS_PER_CELL)
        map_blocks(partial(_dot_rows, self, vectors, product), n_rows, block_rows)
        return product

    def sum_of_squares(self) -> float:
        stored = self if self.cells.flags.c_contiguous else self.transposed()
        block_rows = block_length(len(stored.cells), stored.cells.shape[1] // 2)
        return sum(map_blocks(partial(_sum_of_squares, stored), len(stored.cells), block_rows))

    def _weighted_sums(self, weights: Floats) -> Floats:
        count, (n_rows, n_columns) = len(weights), self.cells.shape

        def add_up(start: int, stop: int) -> Floats:
            padded = np.zeros((count + count % 2, stop - start + 3))
            padded[:count, :-3] = weights[:, start:stop]
            sums = np.zeros((len(padded), n_columns))
            _add_rows(self, padded, sums, start, stop)
            return sums[:count]

        work_cells = self.cells.size * count // _TERMS_PER_CELL
        return sum_over_parts(add_up, n_rows, work_cells=work_cells, sum_cells=count * n_columns)


@kernel(reassociate=True, uncounted=True)
def _dot_rows(matrix: Shifted, vectors: Floats, product: Floats, start: int, stop: int) -> None:
    for i in range(start, stop, 4):
        j, k, m = min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1)
        for u in range(0, len(vectors), 2):
            v = min(u + 1, len(vectors) - 1)
            a = b = c = d = e = f = g = h = 0.0
            for column in range(vectors.shape[1]):
                w, x = _cell(matrix, i, column), _cell(matrix, j, column)
                y, z = _cell(matrix, k, column), _cell(matrix, m, column)
                p, q = vectors[u, column], vectors[v, column]
                a, b, c, d = a + w * p, b + x * p, c + y * p, d + z * p
                e, f, g, h = e + w * q, f + x * q, g + y * q, h + z * q
            product[i, u], product[j, u], product[k, u], product[m, u] = a, b, c, d
            product[i, v], product[j, v], product[k, v], product[m, v] = e, f, g, h


@kernel(reassociate=True, uncounted=True)
def _add_rows(matrix: Shifted, weights: Floats, sums: Floats, start: int, stop: int) -> None:
    """`weights` begin at row `start`, and are zero for what is repeated."""
    for i in range(start, stop, 4):
        j, k, m = min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1)
        for u in range(0, len(weights), 2):
            a, b, c, d = weights[u, i - start : i - start + 4]
            e, f, g, h = weights[u + 1, i - start : i - start + 4]
            for column in range(sums.shape[1]):
                w, x = _cell(matrix, i, column), _cell(matrix, j, column)
                y, z = _cell(matrix, k, column), _cell(matrix, m, column)
                sums[u, column] += a * w + b * x + c * y + d * z
                sums[u + 1, column] += e * w + f * x + g * y + h * z


@kernel(reassociate=True, uncounted=True)
def _sum_of_squares(matrix: Shifted, start: int, stop: int) -> float:
    total = 0.0
    for row in range(start, stop):
        for column in range(matrix.cells.shape[1]):
            total += _cell(matrix, row, column) ** 2
    return total


@kernel(inline=True, uncounted=True)
def _cell(matrix: Shifted, row: int, column: int) -> Any:
    """As a kernel of its own, this is safe from its caller's `reassociate`."""
    if matrix.is_transposed:
        return matrix.cells[np.uint64(row), column] - matrix.shift[np.uint64(row)]
    return matrix.cells[np.uint64(row), column] - matrix.shift[column]
