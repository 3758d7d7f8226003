"""The singular value decomposition of centred rows, by way of a smaller symmetric matrix."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.utils import assert_all_finite

from pared._numeric import Floats, Matrix, require_memory, single_threaded_blas
from pared._numeric.eigen import leading_eigenpairs, with_standard_signs
from pared.reduction._centered import CenteredRows
from pared.reduction._dense_rows import DenseRows
from pared.reduction._sparse_rows import SparseRows

# Squaring leaves each eigenvalue with an error near 1e-16 of the largest. Those below this share
# of it have lost too many digits, and are sought again in the space that the others leave.
_TRUSTED_SHARE = 1e-5
# A singular value below this share of the largest is rounding error.
_ZERO_SHARE = 1e-13
SAFE_SQUARES = (1e-150, 1e150)
_MAX_PROBES = 4096
_PROBES_AT_ONCE = 64
_FEW_ROWS = 100

# With no more columns than this, every axis costs little more than a few do.
FEW_COLUMNS = 128


class Spectrum(NamedTuple):
    """The leading axes of some rows. With all of them, it stands for the rows in `merge`."""

    n_rows: int
    shift: Floats  # The mean is shift + offset. Apart, they keep the digits that `merge` needs.
    offset: Floats
    singular_values: Floats  # (count,)
    axes: Floats  # (count, n_columns)
    remainder: float = 0.0  # The norm of the singular values that were not sought.

    def norm_after(self, count: int) -> float:
        """Return the norm of all the singular values but the first `count`."""
        return math.hypot(*self.singular_values[count:].tolist(), self.remainder)

    def shares(self) -> Floats:
        """Return each axis's share of the variance."""
        return (self.singular_values / (self.norm_after(0) or 1.0)) ** 2


def find_spectrum(rows: Matrix, count: int) -> Spectrum:
    """Return at least the first `count` axes, and all of them for `FEW_COLUMNS` or fewer.

    NaN and infinity are refused, at no cost to rows without them.
    """
    require_memory(32 * count * rows.shape[1], f"PCA to {count:,} axes", "Ask for fewer axes.")
    n_sought = min(rows.shape) if rows.shape[1] <= FEW_COLUMNS else count
    n_exact = n_sought if rows.shape[1] > rows.shape[0] else count
    with np.errstate(invalid="ignore", over="ignore"):
        centered = _center(rows, n_sought)
        if SAFE_SQUARES[0] < centered.trace < SAFE_SQUARES[1]:
            return spectrum_of(centered, n_sought, n_exact, unit=1.0)
        widest = float((rows.max(axis=0) - rows.min(axis=0).astype(np.float64)).max())
    if not math.isfinite(widest):
        assert_all_finite(rows, input_name="X")
    unit = safe_unit(widest)
    scaled = rows.astype(np.float64) * (1 / unit)
    return spectrum_of(_center(scaled, n_sought), n_sought, n_exact, unit)


def safe_unit(widest_range: float) -> float:
    """Return a power of two near the widest column's range, in which squares are safe."""
    if not math.isfinite(widest_range):
        raise ValueError("The values of X span more than float64 can hold. Scale X down.")
    return math.ldexp(1.0, max(math.frexp(widest_range)[1] - 1, -1000))


def summarize(rows: Matrix) -> Spectrum:
    """Return what stands for some rows in `merge`. A few rows, centred, stand for themselves."""
    if isinstance(rows, np.ndarray) and len(rows) <= _FEW_ROWS:
        shift = rows[0].astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            offset = (rows - shift).mean(axis=0)
            centered = rows - shift - offset
        if np.isfinite(centered).all():
            return Spectrum(len(rows), shift, offset, np.ones(len(rows)), centered)
    return find_spectrum(rows, min(rows.shape))


def merge(first: Spectrum, second: Spectrum) -> Spectrum:
    """Return the spectrum of two sets of rows together (Chan, Golub and LeVeque, 1979)."""
    n_rows = first.n_rows + second.n_rows
    step = (second.shift - first.shift) + (second.offset - first.offset)
    between = math.sqrt(first.n_rows * second.n_rows / n_rows) * step
    within = [each.singular_values[:, None] * each.axes for each in (first, second)]
    with single_threaded_blas():  # Threads gain little on a large stack, and stall a small one.
        _, singular_values, axes = np.linalg.svd(np.vstack([*within, between]), full_matrices=False)
    singular_values[singular_values <= _ZERO_SHARE * singular_values[0]] = 0.0
    offset = first.offset + step * (second.n_rows / n_rows)
    axes = with_standard_signs(axes[:n_rows])
    return Spectrum(n_rows, first.shift, offset, singular_values[:n_rows], axes)


def _center(rows: Matrix, count: int) -> CenteredRows:
    return DenseRows(rows, count) if isinstance(rows, np.ndarray) else SparseRows(rows)


def spectrum_of(rows: CenteredRows, n_sought: int, n_exact: int, unit: float) -> Spectrum:
    """Return `n_sought` axes of rows in units of `unit`; the first `n_exact` keep every digit."""
    values, vectors, _ = leading_eigenpairs(rows.square(), n_sought, tolerance=rows.tolerance)
    largest = max(values[0], 0.0)
    zero = _ZERO_SHARE**2 * largest
    # An offset that was taken out after squaring has cost digits too.
    n_trusted = done = _count_trusted(values, largest + rows.offset_squares)
    # One pair more than was asked for makes the variance that is left over exact too.
    while done < min(n_exact + 1, n_sought):
        values[done:], vectors[done:] = _seek_again(rows, vectors, done, zero)
        if values[done] <= zero:
            break
        done += _count_trusted(values[done:], values[done])
    values[values <= zero] = 0.0

    singular_values = np.sqrt(values)
    remainder = math.sqrt(_sum_of_other_values(rows, values, vectors))
    axes = _axes_of(rows, vectors, singular_values, n_trusted) if rows.is_wide else vectors
    shift, offset = rows.shift * unit, rows.offset * unit
    return Spectrum(rows.n_rows, shift, offset, singular_values * unit, axes, remainder * unit)


def _seek_again(
    rows: CenteredRows, vectors: Floats, done: int, zero: float
) -> tuple[Floats, Floats]:
    """Find the pairs after the first `done` anew, from products with the rows themselves."""
    count = len(vectors) - done
    if len(vectors) == rows.size:
        pairs = leading_eigenpairs(rows.square_on(vectors[done:]), count)
        return pairs.values, with_standard_signs(pairs.vectors @ vectors[done:])
    pairs = leading_eigenpairs(rows.operator, count, orthogonal_to=vectors[:done], negligible=zero)
    return pairs.values, pairs.vectors


def _sum_of_other_values(rows: CenteredRows, values: Floats, vectors: Floats) -> float:
    if len(values) == rows.size or values[-1] == 0:
        return 0.0
    difference = rows.trace - float(values.sum())
    if difference > 1e-9 * (rows.trace + rows.offset_squares):
        return difference
    # The subtraction cancelled, so measure T away from the vectors.
    total = sum(
        float(np.square(rows.times(probes - vectors.T @ (vectors @ probes))).sum())
        for probes in _probes(rows.size)
    )
    return total if total > _ZERO_SHARE**2 * values[0] else 0.0


def _probes(size: int) -> Iterator[Floats]:
    """Yield the identity's columns or, if too many, random ones that sum alike (Hutchinson)."""
    random = np.random.default_rng(0)
    for first in range(0, min(size, _MAX_PROBES), _PROBES_AT_ONCE):
        if size <= _MAX_PROBES:
            yield np.eye(size, _PROBES_AT_ONCE, -first)
        else:
            yield random.choice([-1.0, 1.0], (size, _PROBES_AT_ONCE)) / math.sqrt(_MAX_PROBES)


def _axes_of(
    rows: CenteredRows, vectors: Floats, singular_values: Floats, n_trusted: int
) -> Floats:
    """Turn eigenvectors of the Gram matrix into orthonormal axes."""
    axes = rows.times(vectors.T).T
    trusted, others = axes[:n_trusted], axes[n_trusted:]
    trusted /= singular_values[:n_trusted, None]
    if len(others):
        is_empty = singular_values[n_trusted:] == 0
        others[is_empty] = np.random.default_rng(0).standard_normal(others[is_empty].shape)
        for _ in range(2):
            others -= (others @ trusted.T) @ trusted
            others[:] = np.linalg.qr(others.T).Q.T
    return with_standard_signs(axes)


def _count_trusted(values: Floats, largest: float) -> int:
    return int(np.count_nonzero(values > _TRUSTED_SHARE * largest))
