"""The spectrum of rows that are read in batches, in memory that does not grow with their number."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dsyrk

from pared._numeric import Floats, require_memory
from pared._numeric.eigen import SymmetricOperator
from pared.reduction._batches import Batches
from pared.reduction._centered import CenteredRows
from pared.reduction._spectrum import SAFE_SQUARES, Spectrum, safe_unit, spectrum_of

# Up to here the scatter matrix is formed, in one pass and 512 MiB at most.
_SCATTER_COLUMNS = 8192
# Up to here every axis costs less than the passes that finding just some may take.
_ALL_AXES_COLUMNS = 2048
_VECTORS_PER_PASS = 64


def are_few(batches: Batches) -> bool:
    """Say whether the rows take no more memory than a scatter matrix may."""
    n_rows, n_columns = batches.shape
    return n_rows * n_columns <= min(n_columns, _SCATTER_COLUMNS) ** 2


def streamed_spectrum(batches: Batches, count: int | None) -> tuple[Spectrum, np.dtype[Any]]:
    """Return at least `count` axes, or with None all of them, and the dtype of the rows."""
    n_columns = batches.shape[1]
    if count is None and n_columns > _SCATTER_COLUMNS:
        raise ValueError(
            f"{n_columns:,} columns are too many for a covariance matrix, so only the leading axes "
            "can be found. Give n_components as a count."
        )
    n_exact = n_columns if count is None else max(count, 1)
    n_sought = n_columns if n_columns <= _ALL_AXES_COLUMNS else n_exact
    require_memory(32 * n_sought * n_columns, f"PCA to {n_sought:,} axes", "Ask for fewer axes.")
    with np.errstate(invalid="ignore", over="ignore"):
        rows = StreamedRows(batches, unit=1.0)
        if not SAFE_SQUARES[0] < rows.trace < SAFE_SQUARES[1]:
            rows = StreamedRows(batches, safe_unit(_widest_range(batches)))
    return spectrum_of(rows, n_sought, n_exact, rows.unit), rows.dtype


class StreamedRows(CenteredRows):
    """Rows in units of `unit`. Making this takes one pass over them, and so does each product."""

    n_free_vectors = _VECTORS_PER_PASS

    def __init__(self, batches: Batches, unit: float) -> None:
        super().__init__(*batches.shape)
        # A Gram matrix would need every pair of batches, so the rows never count as wide.
        self.is_wide, (self.length, self.size) = False, batches.shape
        self._batches, self.unit = batches, unit
        self.dtype: np.dtype[Any] = np.dtype(np.float32)
        self._scatter: Floats | None = None
        if self.size <= _SCATTER_COLUMNS:
            require_memory(24 * self.size**2, f"PCA of {self.size:,} columns", "Use fewer.")
            self._scatter = np.zeros((self.size, self.size), order="F")
        self._measure()

    def square(self) -> Floats | SymmetricOperator:
        return self.operator if self._scatter is None else self._scatter.T

    def square_on(self, basis: Floats) -> Floats:
        square, means = np.zeros((len(basis), len(basis))), basis @ self.offset
        for block in self._blocks():
            image = block @ basis.T - means
            square += image.T @ image
        return square

    def _measure(self) -> None:
        sums, squares, n_rows = np.zeros(self.size), 0.0, 0
        for batch in self._batches:
            if not n_rows:
                self.shift = _mean(np.divide(batch, self.unit, dtype=np.float64))
            self.dtype = np.result_type(self.dtype, batch.dtype)
            block = self._shifted(batch)
            n_rows += len(block)
            sums += block.sum(axis=0)
            squares += np.einsum("ij,ij", block, block)
            if self._scatter is not None:
                dsyrk(1.0, block, 1.0, self._scatter, trans=1, overwrite_c=1)
        if n_rows != self.n_rows:
            raise ValueError(f"X changed from {self.n_rows:,} rows to {n_rows:,} as it was read.")
        self.offset = sums / n_rows
        self.trace = squares - self.offset_squares
        if self._scatter is not None:
            self._scatter += np.triu(self._scatter, 1).T
            self._scatter -= np.outer(self.offset, sums)

    def _shifted_times(self, vectors: Floats) -> Floats:
        return np.concatenate([block @ vectors for block in self._blocks()])

    def _there_and_back(self, vectors: Floats, means: Floats) -> Floats:
        product = np.zeros(vectors.shape)
        for block in self._blocks():
            product += block.T @ (block @ vectors - means)
        return product

    def _blocks(self) -> Iterator[Floats]:
        return map(self._shifted, self._batches)

    def _shifted(self, batch: NDArray[Any]) -> Floats:
        scaled = batch if self.unit == 1 else np.divide(batch, self.unit, dtype=np.float64)
        shifted: Floats = scaled - self.shift
        return shifted


def _mean(rows: Floats) -> Floats:
    """Measured from one of its values, a constant column's mean is exact."""
    mean: Floats = rows[0] + (rows - rows[0]).mean(axis=0)
    return mean


def _widest_range(batches: Batches) -> float:
    low, high = np.full(batches.shape[1], np.inf), np.full(batches.shape[1], -np.inf)
    for batch in batches:
        low, high = np.minimum(low, batch.min(axis=0)), np.maximum(high, batch.max(axis=0))
    return float((high - low).max())
