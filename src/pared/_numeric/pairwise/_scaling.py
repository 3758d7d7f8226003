"""Classical scaling of a tiled matrix: whole or by products, in float64 or float32."""

import contextlib
from functools import partial
from typing import Any

import numpy as np

from pared._numeric import require_memory, single_threaded_blas
from pared._numeric.eigen import SymmetricOperator
from pared._numeric.eigen.scaling import Scaling, classical_scaling
from pared._numeric.pairwise._symmetric import TiledMatrix

_MOST_WHOLE_ROWS = 256  # Up to here LAPACK on the whole matrix is quickest,
_WHOLE_SHARE = 1 / 10  # as it is at any size for more than this share of the axes.
_WHOLE_COPIES = 6  # The matrix, its centred copy, and LAPACK's own, with its work and its vectors.
_MOST_TRIANGLE_ROWS = 3000

_TOLERANCE = 1e-10
_FLOAT32_TOLERANCE = 1e-7
# Products in float32 err by about 1e-8 of the matrix's norm. An axis whose eigenvalue is this
# share of the norm then keeps five digits.
_FLOAT32_TRUSTED_SHARE = 1e-3
_FLOAT32_LEAST_NORM = 1e-20


def scale_tiles(
    tiled: TiledMatrix, count: int, squared_distances: bool, source: Any = np.float64
) -> Scaling:
    """Apply `classical_scaling`. `source` is the dtype to which the values were once rounded."""
    precision = float(np.finfo(source).eps)
    scale = partial(
        classical_scaling, count=count, squared_distances=squared_distances, precision=precision
    )
    job, remedy = f"Finding {count:,} axes of {tiled.size:,} rows", "Set n_components to fewer."

    if tiled.size <= _MOST_WHOLE_ROWS or count > _WHOLE_SHARE * tiled.size:
        require_memory(8 * _WHOLE_COPIES * tiled.size**2, job, remedy)
        scaling = scale(tiled.whole(), tolerance=_TOLERANCE)
        if count == tiled.size and squared_distances:
            # The lowest was left out as if it were zero. It need not be, and the trace tells it.
            scaling.eigenvalues[-1] = min(scaling.means.sum() / 2 - scaling.eigenvalues.sum(), 0.0)
        return scaling

    require_memory(64 * count * tiled.size, job, remedy)
    if tiled.size <= _MOST_TRIANGLE_ROWS:
        # Here a pass is cheap, and narrow blocks keep the Krylov space small.
        times = partial(tiled.triangle().times, n_jobs=tiled.n_jobs)
        narrow = SymmetricOperator(tiled.size, times, block_size=2)
        with single_threaded_blas():
            return scale(narrow, tolerance=_TOLERANCE)
    with contextlib.suppress(OverflowError):
        scaling = scale(tiled.operator(np.float32), tolerance=_FLOAT32_TOLERANCE)
        if _float32_was_enough(scaling, tiled):
            return scaling
    return scale(tiled.operator(), tolerance=_TOLERANCE)


def _float32_was_enough(scaling: Scaling, tiled: TiledMatrix) -> bool:
    """Say whether the faintest axis stands clear of rounding."""
    norm = (
        scaling.eigenvalues[0] + tiled.size * np.abs(scaling.means - tiled.first_tile.mean()).max()
    )
    # A narrow kernel is nearly diagonal, and only what its eigenvalues add to that sets them apart.
    faintest = scaling.eigenvalues[-1] - np.abs(tiled.first_tile.diagonal()).mean()
    return bool(faintest > _FLOAT32_TRUSTED_SHARE * norm > _FLOAT32_LEAST_NORM)
