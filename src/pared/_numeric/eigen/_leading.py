"""The choice between LAPACK and Lanczos, and the sign of an eigenvector."""

import contextlib

import numpy as np
import scipy.linalg

from pared._numeric import Floats, map_blocks, require_memory, single_threaded_blas
from pared._numeric.eigen._krylov import basis_capacity, block_lanczos
from pared._numeric.eigen._types import Eigenpairs, SymmetricOperator

# On a matrix that is at hand, LAPACK is quicker than Lanczos up to this order, and so much more
# for each eigenpair.
_LAPACK_SIZE, _LAPACK_SIZE_PER_PAIR = 160, 5
_SUBSET_SHARE = 1 / 5  # For more than this share, it is quickest to find them all.
_ONE_THREAD_SIZE = 600  # Up to here threads gain less than their spinning afterwards costs.
_BLOCK_CELLS = 120_000  # BLAS multiplies a block this small without repacking it.
_ONE_THREAD_CELLS = 2**19
_MANY_PAIRS = 16
_SIGN_TIE = 1e-6


def leading_eigenpairs(
    matrix: Floats | SymmetricOperator,
    count: int,
    *,
    orthogonal_to: Floats | None = None,
    tolerance: float = 1e-12,
    negligible: float = 0.0,
    max_passes: int = 5000,
) -> Eigenpairs:
    """Return the eigenpairs that are highest by value (not by size), repeated ones included.

    The same input always gives the same result, with the signs of `with_standard_signs`.

    Parameters
    ----------
    matrix : ndarray of shape (size, size), or SymmetricOperator
        It must be symmetric, which is not checked.
    count
        How many pairs to return.
    orthogonal_to : ndarray of shape (m, size), optional
        Orthonormal rows. The problem is solved in the space that they leave.
    tolerance, negligible
        Lanczos stops once every residual |Av - λv| is within `tolerance` times |λ|, or within
        `negligible`, or within rounding of the norm of A. Errors in an operator's own products
        come on top, so ask no more than about 1e-7 of one that works in float32.
    max_passes
        After so many products, warn with `NotConvergedWarning` and return the best pairs so far.

    Examples
    --------
    >>> leading_eigenpairs(np.diag([1.0, -9.0, 3.0]), 2).values
    array([3., 1.])
    """
    operator = matrix if isinstance(matrix, SymmetricOperator) else _as_operator(matrix)
    excluded = np.empty((0, operator.size)) if orthogonal_to is None else orthogonal_to
    room = operator.size - len(excluded)
    if not 1 <= count <= room:
        raise ValueError(f"Cannot find {count} eigenpairs in a space of {room} dimensions.")

    # Two vectors tell a repeated eigenvalue. For many pairs, more save passes.
    width = max(operator.block_size, min(count, 2 if count < _MANY_PAIRS else 4))
    operator = operator._replace(block_size=width)
    n_held = min(basis_capacity(count, width), 2 * operator.size)
    require_memory(16 * n_held * operator.size, f"Finding {count:,} axes", "Ask for fewer.")

    pairs = None
    if isinstance(matrix, SymmetricOperator) or room > _LAPACK_SIZE + _LAPACK_SIZE_PER_PAIR * count:
        pairs = _by_lanczos(operator, count, excluded, tolerance, negligible, max_passes)
    elif not len(excluded):
        pairs = _by_lapack(matrix, count)
    pairs = pairs or _in_full(operator, count, excluded)
    return pairs._replace(vectors=with_standard_signs(pairs.vectors))


def with_standard_signs(vectors: Floats) -> Floats:
    """Turn each row so that its largest entry is positive: the first, of those within 1e-6 of it.

    >>> with_standard_signs(np.array([[0.6, -0.8], [-0.5, 0.5]]))
    array([[-0.6,  0.8],
           [ 0.5, -0.5]])
    """
    sizes = np.abs(vectors)
    deciding = (sizes >= (1 - _SIGN_TIE) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    signs = np.copysign(1.0, vectors[np.arange(len(vectors)), deciding])
    turned: Floats = np.multiply(vectors, signs[:, None], order="C")
    return turned


def _as_operator(matrix: Floats) -> SymmetricOperator:
    def times(vectors: Floats) -> Floats:
        if matrix.size <= _ONE_THREAD_CELLS:
            return matrix @ vectors
        block_rows = max(_BLOCK_CELLS // len(matrix), vectors.shape[1])
        parts = map_blocks(
            lambda start, stop: matrix[start:stop] @ vectors, len(matrix), block_rows
        )
        return np.concatenate(parts)

    return SymmetricOperator(len(matrix), times)


def _by_lanczos(
    operator: SymmetricOperator,
    count: int,
    excluded: Floats,
    tolerance: float,
    negligible: float,
    max_passes: int,
) -> Eigenpairs | None:
    """Return None if the search would fill much of the space, which LAPACK then does better."""
    width = operator.block_size
    while 2 * basis_capacity(count, width) <= operator.size - len(excluded):
        operator = operator._replace(block_size=width)
        pairs = block_lanczos(operator, count, excluded, tolerance, negligible, max_passes)
        # A block of b vectors finds b copies of an eigenvalue at most, so b copies may hide more.
        if not pairs.converged or _most_copies(pairs.values, tolerance, negligible) < width:
            return pairs
        width = min(4 * width, count)
    return None


def _most_copies(values: Floats, tolerance: float, negligible: float) -> int:
    """Count the longest run of equal values but the last, where more copies would be cut off."""
    resolution = 100 * np.maximum(tolerance * np.abs(values[:-1]), negligible)
    run_ends = np.flatnonzero(-np.diff(values) > resolution + 1e-13 * np.abs(values).max())
    return int(np.diff(run_ends, prepend=-1).max(initial=0))


def _in_full(operator: SymmetricOperator, count: int, excluded: Floats) -> Eigenpairs:
    """Write the operator out as a matrix, on a basis of the space that is not excluded."""
    if not len(excluded):
        return _by_lapack(operator.times(np.eye(operator.size)), count)
    basis = np.linalg.qr(excluded.T, mode="complete").Q[:, len(excluded) :].copy()
    pairs = _by_lapack(basis.T @ operator.times(basis), count)
    return pairs._replace(vectors=pairs.vectors @ basis.T)


def _by_lapack(matrix: Floats, count: int) -> Eigenpairs:
    matrix = np.asarray_chkfinite(matrix, dtype=np.float64)
    size = len(matrix)
    values = vectors = np.empty(0)
    with single_threaded_blas() if size <= _ONE_THREAD_SIZE else contextlib.nullcontext():
        if count < _SUBSET_SHARE * size:
            wanted = (size - count, size - 1)
            values, vectors = scipy.linalg.eigh(matrix, subset_by_index=wanted, check_finite=False)
        if len(values) < count:  # LAPACK also comes up short when a subset ends inside a cluster.
            values, vectors = np.linalg.eigh(matrix)
    return Eigenpairs(values[::-1][:count].copy(), vectors.T[::-1][:count])
