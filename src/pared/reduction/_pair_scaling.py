"""Classical scaling of the values of all pairs of rows, which is both MDS and kernel PCA."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pared._estimator import check_count
from pared._maps import LinearMap, OrderedMap
from pared._maps._kernel import DistanceMap, Kernel, KernelMap
from pared._numeric import Floats, Matrix, require_memory
from pared._numeric.eigen import with_standard_signs
from pared._numeric.eigen.scaling import Scaling
from pared._numeric.pairwise import TILE, Between, TiledMatrix, fill_from, scale_tiles, squares_fill
from pared.reduction._matrix_checks import check_distances, check_symmetric
from pared.reduction._pair_functions import FunctionMap
from pared.reduction._spectrum import find_spectrum


class Fitted(NamedTuple):
    map: OrderedMap
    coordinates: Floats  # (n_rows, count)
    eigenvalues: Floats  # (count,)
    n_axes: int  # Coordinates after so many are zero.


def check_axis_count(n_components: Any, n_rows: int) -> int:
    """Return a number of axes, or raise if there are fewer rows."""
    count = check_count(n_components, "n_components")
    if count > n_rows:
        raise ValueError(
            f"n_components = {count} is more than the number of rows, n_samples = {n_rows}. "
            "Ask for fewer, or fit on more rows."
        )
    return count


def scale_points(rows: Matrix, count: int) -> Fitted:
    """Scale Euclidean distances or dot products. That is PCA, and needs no pairs."""
    require_memory(24 * count * sum(rows.shape), f"Finding {count:,} axes", "Ask for fewer.")
    spectrum = find_spectrum(rows, min(count, *rows.shape))
    lengths = spectrum.singular_values[:count]
    n_axes = int(np.count_nonzero(lengths))
    eigenvalues, axes = np.zeros(count), np.zeros((count, rows.shape[1]))
    with np.errstate(over="ignore"):  # A square may be too large to store where its root is not.
        eigenvalues[:n_axes], axes[:n_axes] = lengths[:n_axes] ** 2, spectrum.axes[:n_axes]
    center = spectrum.shift + spectrum.offset
    coordinates = LinearMap(center, axes)(rows.astype(np.float64, copy=False))
    # As for every other kernel, the sign rule looks at the coordinates and not at the axis.
    turned = with_standard_signs(coordinates.T).T
    axes[(turned != coordinates).any(axis=0)] *= -1
    return Fitted(LinearMap(center, axes), np.ascontiguousarray(turned), eigenvalues, n_axes)


def scale_by_kernel(kernel: Kernel, rows: Floats, count: int, n_jobs: int | None = None) -> Fitted:
    """Scale the values of one of the kernels that a model file can hold."""
    matrix = TiledMatrix(kernel.against(rows, n_jobs), rows, n_jobs)
    scaling = scale_tiles(matrix, count, squared_distances=kernel.name == "squared-manhattan")
    return _fitted(scaling, lambda placing: KernelMap(kernel, rows, placing))


def scale_by_function(
    between: Between, rows: Matrix, count: int, n_jobs: int | None, squared_distances: bool = False
) -> Fitted:
    """Scale the values that `between` gives for all pairs of two sets of rows."""
    matrix = TiledMatrix(fill_from(between, rows), rows, n_jobs)
    scaling = scale_tiles(matrix, count, squared_distances)
    return _fitted(scaling, lambda placing: FunctionMap(between, rows, placing))


def scale_distances(distances: NDArray[Any], count: int) -> Fitted:
    """Scale a matrix of distances."""
    check_distances(distances)
    scaling = scale_tiles(TiledMatrix(squares_fill, distances), count, True, distances.dtype)
    return _fitted(scaling, DistanceMap)


def scale_kernel_values(values: NDArray[Any], count: int, n_jobs: int | None) -> Fitted:
    """Scale a matrix of kernel values."""
    check_symmetric(values, "kernel")
    scaling = scale_tiles(TiledMatrix(_copy_tile, values, n_jobs), count, False, values.dtype)
    return _fitted(scaling, lambda placing: placing)


def _copy_tile(values: NDArray[Any], first: int, tile: Floats) -> None:
    part = values[:, first : first + TILE]
    tile[: part.shape[0], : part.shape[1]] = part


def _fitted(scaling: Scaling, make_map: Callable[[LinearMap], OrderedMap]) -> Fitted:
    fitted_map = make_map(LinearMap(scaling.means, scaling.axes))
    return Fitted(fitted_map, scaling.coordinates, scaling.eigenvalues, scaling.n_axes)
