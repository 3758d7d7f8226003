"""Classical scaling of a tiled matrix: whole or by products, in float64 or float32."""

import contextlib
from functools import partial
from typing import Any

import numpy as np

from pared._numeric import Floats, Matrix, aligned, map_blocks, require_memory
from pared._numeric.eigen.scaling import Scaling, classical_scaling
from pared._numeric.pairwise._tiles import TILE, Fill
from pared._numeric.pairwise._triangle import Triangle, tile_corners

# The whole matrix is quickest up to so many rows, and so many more for each axis.
_WHOLE_ROWS, _WHOLE_ROWS_PER_AXIS = 500, 8
_WHOLE_COPIES = 6  # The matrix, its centred copy, and LAPACK's own, with its work and its vectors.
_MOST_NARROW_ROWS = 3000  # Up to here a pass is cheap, and few vectors keep the Krylov space small.

_TOLERANCE = 1e-10
_FLOAT32_TOLERANCE = 1e-7
# Products in float32 err by about 1e-8 of the matrix's norm. An axis whose eigenvalue is this
# share of the norm then keeps five digits.
_FLOAT32_TRUSTED_SHARE = 1e-3
_FLOAT32_LEAST_NORM = 1e-20


class TiledMatrix:
    """The values of all pairs of rows, made a tile at a time."""

    def __init__(self, fill: Fill, rows: Matrix, n_jobs: int | None = None) -> None:
        self.fill, self.rows, self.n_jobs = fill, rows, n_jobs
        self.size = rows.shape[0]

    def tile(self, top: int, left: int) -> Floats:
        """Return a tile, (TILE, TILE). Past the matrix's end it may hold anything."""
        tile = aligned(np.float64, TILE, TILE)
        self.fill(self.rows[top : top + TILE], left, tile)
        return tile

    def whole(self) -> Floats:
        """Return the matrix, (size, size)."""
        matrix, corners = np.empty((self.size, self.size)), tile_corners(self.size).tolist()

        def copy_tile(number: int, _: int) -> None:
            top, left = corners[number]
            values = self.tile(top, left)[: self.size - top, : self.size - left]
            matrix[top : top + TILE, left : left + TILE] = values
            if top > left:
                matrix[left : left + TILE, top : top + TILE] = values.T

        map_blocks(copy_tile, len(corners), 1, self.n_jobs)
        return matrix

    def triangle(self, dtype: type[np.floating[Any]] = np.float64, shift: float = 0.0) -> Triangle:
        """Return the lower half, which stores the values less `shift` as `dtype`."""
        return Triangle(self.size, dtype, self.n_jobs, self.tile, shift)


def scale_tiles(
    tiled: TiledMatrix, count: int, squared_distances: bool, source: Any = np.float64
) -> Scaling:
    """Apply `classical_scaling`. `source` is the dtype to which the values were once rounded."""
    precision = float(np.finfo(source).eps)
    scale = partial(
        classical_scaling, count=count, squared_distances=squared_distances, precision=precision
    )
    job, remedy = f"Finding {count:,} axes of {tiled.size:,} rows", "Set n_components to fewer."

    if tiled.size <= _WHOLE_ROWS + _WHOLE_ROWS_PER_AXIS * count:
        require_memory(8 * _WHOLE_COPIES * tiled.size**2, job, remedy)
        scaling = scale(tiled.whole(), tolerance=_TOLERANCE)
        if count == tiled.size and squared_distances:
            # The lowest was left out as if it were zero. It need not be, and the trace tells it.
            scaling.eigenvalues[-1] = min(scaling.means.sum() / 2 - scaling.eigenvalues.sum(), 0.0)
        return scaling

    require_memory(64 * count * tiled.size, job, remedy)
    if tiled.size <= _MOST_NARROW_ROWS:
        return scale(tiled.triangle().narrow_operator(), tolerance=_TOLERANCE)
    sample = tiled.tile(0, 0)
    # Taking a typical value out spends the digits on the differences, and leaves no subnormals.
    shift = float(sample.mean())
    with contextlib.suppress(OverflowError):
        scaling = scale(
            tiled.triangle(np.float32, shift).wide_operator(), tolerance=_FLOAT32_TOLERANCE
        )
        if _float32_was_enough(scaling, sample):
            return scaling
    return scale(tiled.triangle(np.float64, shift).wide_operator(), tolerance=_TOLERANCE)


def _float32_was_enough(scaling: Scaling, sample: Floats) -> bool:
    """Say whether the faintest axis stands clear of rounding."""
    means = scaling.means
    norm = scaling.eigenvalues[0] + len(means) * np.abs(means - sample.mean()).max()
    # A narrow kernel is nearly diagonal, and only what its eigenvalues add to that sets them apart.
    faintest = scaling.eigenvalues[-1] - np.abs(sample.diagonal()).mean()
    return bool(faintest > _FLOAT32_TRUSTED_SHARE * norm > _FLOAT32_LEAST_NORM)
