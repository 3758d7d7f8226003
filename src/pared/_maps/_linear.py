"""The map of PCA and of learned metrics."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._maps._record import Record
from pared._numeric import Floats, Matrix, map_blocks
from pared._numeric.centering import shift_full_columns
from pared._numeric.thin import Shifted, suits_thin_product

_BLOCK_CELLS = 2**17  # A centred block stays in the cache until it has been multiplied.
_SHORT_ROW_CELLS = 128
_SPARSE_BLOCK_ROWS = 2**13


class LinearMap(Record, frozen=True, tag="linear"):
    """Takes a row x to `axes @ (x - center)`, as float32 for float32 rows and else as float64.

    The centre is subtracted first, so that a large offset costs no digits.
    """

    center: Floats  # (n_inputs,)
    axes: Floats  # (n_outputs, n_inputs)

    def __post_init__(self) -> None:
        self.check_array("center", np.float64, None)
        self.check_array("axes", np.float64, None, self.n_inputs)

    @property
    def n_inputs(self) -> int:
        return len(self.center)

    @property
    def n_outputs(self) -> int:
        return len(self.axes)

    def __call__(self, rows: Matrix) -> NDArray[Any]:
        if (
            isinstance(rows, np.ndarray)
            and rows.flags.c_contiguous
            and suits_thin_product(rows, self.n_outputs)
        ):
            return self._map_thin(rows)
        dtype = np.float32 if rows.dtype == np.float32 else np.float64
        coordinates = np.empty((rows.shape[0], self.n_outputs), dtype)
        if isinstance(rows, np.ndarray):
            self._map_dense(rows, coordinates)
        else:
            self._map_sparse(csr_array(rows), coordinates)
        return coordinates

    def leading(self, n_outputs: int) -> Self:
        return type(self)(self.center, self.axes[:n_outputs])

    @cached_property
    def _weights(self) -> Floats:
        return np.ascontiguousarray(self.axes.T)

    @cached_property
    def _in_float32(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The centre, the weights, and the coordinates of what rounding took from the centre."""
        center = self.center.astype(np.float32)
        lost = self.axes @ (self.center - center)
        return center, self._weights.astype(np.float32), lost.astype(np.float32)

    @np.errstate(over="ignore")
    def _map_thin(self, rows: NDArray[Any]) -> NDArray[Any]:
        return Shifted(rows, self.center).times(self.axes.T).astype(rows.dtype, copy=False)

    def _map_dense(self, rows: NDArray[Any], coordinates: NDArray[Any]) -> None:
        in_float32 = coordinates.dtype == np.float32
        center, weights, lost = (
            self._in_float32 if in_float32 else (self.center, self._weights, None)
        )

        # Each block reads all the weights, so it needs rows enough to make that worth while.
        block_rows = max(_BLOCK_CELLS // max(self.n_inputs, 1), min(4 * self.n_outputs, 512), 8)
        # NumPy is slow to start on each row, unless both arrays are whole and alike.
        has_many_short = len(rows) > 4 * block_rows and self.n_inputs <= _SHORT_ROW_CELLS
        n_copies = block_rows if has_many_short and rows.flags.c_contiguous else 1
        centers = center[None].repeat(n_copies, axis=0)
        losses = None if lost is None else lost[None].repeat(n_copies, axis=0)

        @np.errstate(invalid="ignore", over="ignore")
        def map_block(start: int, stop: int) -> None:
            block = coordinates[start:stop]
            np.matmul(rows[start:stop] - centers[: stop - start], weights, out=block)
            if losses is not None:
                block -= losses[: stop - start]

        map_blocks(map_block, len(rows), block_rows)

    def _map_sparse(self, rows: csr_array, coordinates: NDArray[Any]) -> None:
        @np.errstate(invalid="ignore", over="ignore")
        def map_block(start: int, stop: int) -> None:
            shifted, shift = shift_full_columns(_row_view(rows, start, stop), self.center)
            unshifted = self.axes @ (self.center - shift)
            np.subtract(shifted @ self._weights, unshifted, out=coordinates[start:stop])

        map_blocks(map_block, rows.shape[0], _SPARSE_BLOCK_ROWS)


def _row_view(rows: csr_array, start: int, stop: int) -> csr_array:
    """Return `rows[start:stop]` without SciPy's look at every cell."""
    if stop - start == rows.shape[0]:
        return rows
    bounds = rows.indptr[start : stop + 1]
    cells = slice(bounds[0], bounds[-1])
    arrays = (rows.data[cells], rows.indices[cells], bounds - bounds[0])
    return csr_array(arrays, shape=(stop - start, rows.shape[1]))
