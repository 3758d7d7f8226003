"""Classical scaling (Torgerson, 1952), and the placing of new rows (Gower, 1968).

With J = I − 11ᵀ/n, the rows' inner products about their mean are J K J for a kernel matrix K, and
−½ J D J for squared distances D. That is K or −½ D in the space orthogonal to the constant vector,
so an operator is never centred.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np

from pared._numeric import Floats
from pared._numeric.eigen._leading import leading_eigenpairs
from pared._numeric.eigen._types import Eigenpairs, SymmetricOperator

_EPSILON = float(np.finfo(np.float64).eps)
_NOISE_MARGIN = 16


class MissingAxesWarning(UserWarning):
    """The rows span fewer dimensions than were asked for."""


class Scaling(NamedTuple):
    """Coordinates, and how to place a new row among them.

    A row whose kernel values or squared distances to the fitted rows are `r` lies at
    `axes @ (r - means)`, which is a `LinearMap(means, axes)`.
    """

    eigenvalues: Floats  # (count,), highest first. Those after `n_axes` are noise or negative.
    n_axes: int  # Coordinates and axes after so many are zero.
    coordinates: Floats  # (size, count)
    means: Floats  # (size,), of each column of the matrix as it was given.
    axes: Floats  # (count, size)


def classical_scaling(
    matrix: Floats | SymmetricOperator,
    count: int,
    *,
    squared_distances: bool = False,
    precision: float = _EPSILON,
    tolerance: float = 1e-12,
) -> Scaling:
    """Return the coordinates whose inner products come nearest to those of the centred matrix.

    Parameters
    ----------
    matrix : ndarray of shape (size, size), or SymmetricOperator
        Kernel values, or squared distances. It is not changed.
    count
        How many axes. Those that do not exist are zero; see `warn_of_missing_axes`.
    precision
        The relative rounding error of the entries. What it could explain is not an axis.
    tolerance
        As in `leading_eigenpairs`.

    Examples
    --------
    >>> squares = np.array([[0.0, 1, 25], [1, 0, 16], [25, 16, 0]])
    >>> scaling = classical_scaling(squares, 2, squared_distances=True)
    >>> scaling.coordinates.T
    array([[-2., -1.,  3.],
           [ 0.,  0.,  0.]])
    >>> scaling.axes @ ([4, 1, 9] - scaling.means) + 7
    array([7., 7.])
    """
    factor = -0.5 if squared_distances else 1.0
    if isinstance(matrix, SymmetricOperator):
        means = matrix.times(np.full((matrix.size, 1), 1 / matrix.size))[:, 0]
    else:
        means = matrix.mean(axis=0)
    size = len(means)
    # Independent errors in the entries move an eigenvalue by √size times their own size.
    rounding = max(4 * _EPSILON, precision / math.sqrt(size))
    # The matrix's norm is about its centred eigenvalues plus this.
    constant_part = abs(factor) * math.sqrt(size) * float(np.hypot.reduce(means, initial=0.0))

    eigenvalues, vectors = np.zeros(count), np.zeros((count, size))
    if n_possible := min(count, size - 1):
        eigenvalues[:n_possible], vectors[:n_possible], _ = _centered_eigenpairs(
            matrix, means, factor, n_possible, tolerance, rounding * constant_part
        )
    noise = _NOISE_MARGIN * rounding * (constant_part + np.abs(eigenvalues).max())
    n_axes = int(np.count_nonzero(eigenvalues > noise))

    # An axis that sums to zero takes a new row's own mean out of it.
    vectors = vectors[:n_axes] - vectors[:n_axes].mean(axis=1, keepdims=True)
    roots = np.sqrt(eigenvalues[:n_axes, None])
    coordinates, axes = np.zeros((size, count)), np.zeros((count, size))
    coordinates[:, :n_axes], axes[:n_axes] = (vectors * roots).T, factor * vectors / roots
    return Scaling(eigenvalues, n_axes, coordinates, means, axes)


def warn_of_missing_axes(n_axes: int, count: int) -> None:
    """Tell the caller of a `fit` if only `n_axes` of `count` coordinates are other than zero."""
    if n_axes < count:
        warnings.warn(
            f"Only {n_axes} of the {count} axes asked for exist: the rows span no more "
            "dimensions. The coordinates on the others are zeros.",
            MissingAxesWarning,
            stacklevel=3,
        )


def _centered_eigenpairs(
    matrix: Floats | SymmetricOperator,
    means: Floats,
    factor: float,
    count: int,
    tolerance: float,
    negligible: float,
) -> Eigenpairs:
    if isinstance(matrix, np.ndarray):
        centered = matrix - means
        centered -= (means - means.mean())[:, None]
        centered *= factor
        return leading_eigenpairs(centered, count, tolerance=tolerance, negligible=negligible)
    operator = matrix._replace(times=lambda block: factor * matrix.times(block))
    constant = np.full((1, matrix.size), 1 / math.sqrt(matrix.size))
    return leading_eigenpairs(
        operator, count, orthogonal_to=constant, tolerance=tolerance, negligible=negligible
    )
