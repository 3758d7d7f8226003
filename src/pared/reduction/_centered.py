"""Products with centred rows, which are never formed.

Rows are first moved by a `shift` that is near their mean, so that no large offset is left to
cancel. The small `offset` that remains is then taken out of each product.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._numeric import Floats, Matrix, map_blocks, require_memory
from pared._numeric.centering import shift_full_columns

_BLOCK_CELLS = 2**16  # A shifted block stays in the cache until it has been multiplied.
_SAMPLE_ROWS = 32
_MAX_PARTS = 16  # Partial sums, each of which one thread adds up.
_PART_CELLS = 2**19
_PARTS_BYTES = 2**27


class CenteredRows(ABC):
    """The centred rows as a tall matrix T: themselves, or if `is_wide` their transpose.

    T'T is then the smaller of the scatter matrix and the Gram matrix.
    """

    shift: Floats
    block_size: int  # For the eigensolver.

    def __init__(self, n_rows: int, n_columns: int) -> None:
        self.n_rows = n_rows
        self.is_wide = n_columns > n_rows
        self.size, self.length = sorted((n_rows, n_columns))

    @abstractmethod
    def prefers_square(self, count: int) -> bool:
        """Say whether `count` axes come sooner from `square` than from calls of `square_times`."""

    @abstractmethod
    def moments(self) -> tuple[Floats, float]:
        """Return the shifted rows' column sums and their sum of squares."""

    @abstractmethod
    def _shifted_square(self) -> tuple[Floats, Floats]:
        """Return T'T as it is before the offset is taken out, and the column sums."""

    @abstractmethod
    def _shifted_times(self, vectors: Floats) -> Floats: ...

    @abstractmethod
    def _shifted_transpose_times(self, vectors: Floats) -> Floats: ...

    def square(self) -> tuple[Floats, Floats]:
        """Return T'T, and the shifted rows' column sums."""
        require_memory(
            32 * self.size**2, f"PCA through a matrix of order {self.size:,}", "Ask for fewer axes."
        )
        square, sums = self._shifted_square()
        if self.is_wide:
            square -= square.mean(axis=0)
            square -= square.mean(axis=1, keepdims=True)
        else:
            square -= np.outer(sums, sums / self.n_rows)
        return square, sums

    def times(self, vectors: Floats) -> Floats:
        """Return T times the columns of `vectors`."""
        if self.is_wide:
            return self._shifted_times(_less_mean(vectors))
        return _less_mean(self._shifted_times(vectors))

    def square_times(self, vectors: Floats) -> Floats:
        """Return T'T times the columns of `vectors`."""
        product = self._shifted_transpose_times(self.times(vectors))
        return _less_mean(product) if self.is_wide else product


def centered(rows: Matrix) -> CenteredRows:
    """Return the centred form of dense or sparse rows."""
    return _DenseRows(rows) if isinstance(rows, np.ndarray) else _SparseRows(rows)


def _less_mean(vectors: Floats) -> Floats:
    return vectors - np.einsum("ij->j", vectors) / len(vectors)


class _DenseRows(CenteredRows):
    block_size = 8

    def __init__(self, rows: NDArray[Any]) -> None:
        super().__init__(*rows.shape)
        sample = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
        # Measured from one of its rows, a constant column's mean is exact.
        deviations = np.subtract(sample, sample[0], dtype=np.float64)
        self.shift = sample[0] + deviations.mean(axis=0)
        self._is_shifted = bool((np.abs(self.shift) > np.ptp(deviations, axis=0)).any())
        if not self._is_shifted:
            self.shift[:] = 0.0
        self._tall = rows.T if self.is_wide else rows

    def prefers_square(self, count: int) -> bool:
        return self.size <= 800 + 80 * count

    def moments(self) -> tuple[Floats, float]:
        sums = np.empty(len(self.shift))

        def add_up(block: Floats, where: slice) -> Floats:
            if self.is_wide:
                sums[where] = block.sum(axis=1)
            return np.stack([block.sum(axis=0), np.einsum("ij,ij->j", block, block)])

        totals, squares = self._sum_over_blocks(add_up, self.size)
        return sums if self.is_wide else totals, float(squares.sum())

    def _shifted_square(self) -> tuple[Floats, Floats]:
        sums = np.empty(len(self.shift))

        def multiply(block: Floats, where: slice) -> Floats:
            moments = np.zeros((self.size + 1, self.size))
            np.matmul(block.T, block, out=moments[:-1])
            if self.is_wide:
                sums[where] = block @ np.ones(self.size)
            else:
                moments[-1] = np.ones(len(block)) @ block
            return moments

        moments = self._sum_over_blocks(multiply, self.size**2, min_rows=min(4 * self.size, 2560))
        return moments[:-1], sums if self.is_wide else moments[-1]

    def _shifted_times(self, vectors: Floats) -> Floats:
        product = np.empty((self.length, vectors.shape[1]))

        def multiply(start: int, stop: int) -> None:
            np.matmul(self._block(slice(start, stop)), vectors, out=product[start:stop])

        map_blocks(multiply, self.length, self._block_rows(min(4 * vectors.shape[1], 512)))
        return product

    def _shifted_transpose_times(self, vectors: Floats) -> Floats:
        width = vectors.shape[1]
        return self._sum_over_blocks(
            lambda block, where: vectors[where].T @ block, width * self.size, min(4 * width, 512)
        ).T

    def _block_rows(self, min_rows: int) -> int:
        # Where T's rows are strided, a block needs many of them to read whole cache lines.
        is_strided = self._tall.strides[0] < self._tall.strides[1]
        return max(_BLOCK_CELLS // self.size, min_rows, 256 if is_strided else 16)

    def _block(self, where: slice) -> Floats:
        if not self._is_shifted:
            return self._tall[where].astype(np.float64, copy=False)
        with np.errstate(invalid="ignore", over="ignore"):
            return self._tall[where] - (self.shift[where, None] if self.is_wide else self.shift)

    def _sum_over_blocks(
        self, term: Callable[[Floats, slice], Floats], term_cells: int, min_rows: int = 1
    ) -> Floats:
        block_rows = self._block_rows(min_rows)

        @np.errstate(invalid="ignore", over="ignore")
        def add_up(start: int, stop: int) -> Floats:
            places = [
                slice(at, min(at + block_rows, stop)) for at in range(start, stop, block_rows)
            ]
            total = term(self._block(places[0]), places[0])
            for where in places[1:]:
                total += term(self._block(where), where)
            return total

        part_rows = _part_length(self.length, self.length * self.size, term_cells)
        return _total(map_blocks(add_up, self.length, part_rows))


class _SparseRows(CenteredRows):
    block_size = 2

    def __init__(self, rows: csr_array) -> None:
        super().__init__(*rows.shape)
        rows = rows.astype(np.float64, copy=False)
        self._rows, self.shift = shift_full_columns(rows, rows[:1].toarray()[0])

    def prefers_square(self, count: int) -> bool:
        return self.size <= 128 + 8 * count

    def moments(self) -> tuple[Floats, float]:
        return self._rows.sum(axis=0), float(np.einsum("i,i", self._rows.data, self._rows.data))

    def _shifted_square(self) -> tuple[Floats, Floats]:
        squares = self._for_each_part(lambda part, _: (part.T @ part).toarray())
        return _total(squares), self._rows.sum(axis=0)

    def _shifted_times(self, vectors: Floats) -> Floats:
        return np.concatenate(self._for_each_part(lambda part, _: part @ vectors))

    def _shifted_transpose_times(self, vectors: Floats) -> Floats:
        return _total(self._for_each_part(lambda part, where: part.T @ vectors[where]))

    @cached_property
    def _parts(self) -> list[tuple[csr_array, slice]]:
        tall = self._rows.T.tocsr() if self.is_wide else self._rows
        step = _part_length(self.length, 4 * tall.nnz, self.size**2)
        places = [slice(start, start + step) for start in range(0, self.length, step)]
        return [(tall[where], where) for where in places]

    def _for_each_part(self, work: Callable[[csr_array, slice], Floats]) -> list[Floats]:
        parts = self._parts
        return map_blocks(lambda index, _: work(*parts[index]), len(parts), 1)


def _part_length(length: int, cells: int, sum_cells: int) -> int:
    """Cut `length` rows into a power of two of parts, each worth a thread and a sum of its own."""
    affordable = max(2, _PARTS_BYTES // (8 * sum_cells))
    most = max(1, min(_MAX_PARTS, affordable, cells // _PART_CELLS))
    return -(-length // (1 << (most.bit_length() - 1)))


def _total(terms: list[Floats]) -> Floats:
    for term in terms[1:]:
        terms[0] += term
    return terms[0]
