"""The singular value decomposition of centred rows, by way of a smaller symmetric matrix."""

import math
from typing import NamedTuple

import numpy as np

from pared._numeric import Floats, Matrix, require_memory
from pared._numeric.eigen import SymmetricOperator, leading_eigenpairs, with_standard_signs
from pared.reduction._centered import CenteredRows, centered

# Squaring leaves each eigenvalue with an error near 1e-16 of the largest. Those below this share
# of it have lost too many digits, and are sought again in the space that the others leave.
_TRUSTED_SHARE = 1e-5
# A singular value below this share of the largest is rounding error.
_ZERO_SHARE = 1e-13
_SAFE_SQUARES = (1e-150, 1e150)
_MAX_PROBES = 512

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


class NotFiniteError(ValueError):
    """The rows hold NaN or infinity, or lie so far apart that their differences do."""


def find_spectrum(rows: Matrix, count: int) -> Spectrum:
    """Return at least the first `count` axes, and all of them for `FEW_COLUMNS` or fewer."""
    require_memory(32 * count * rows.shape[1], f"PCA to {count:,} axes", "Ask for fewer axes.")
    with np.errstate(invalid="ignore", over="ignore"):
        problem = _Problem(centered(rows), count)
        if _SAFE_SQUARES[0] < problem.trace < _SAFE_SQUARES[1]:
            return problem.solve(unit=1.0)
        widest = float((rows.max(axis=0) - rows.min(axis=0).astype(np.float64)).max())
    if not math.isfinite(widest):
        raise NotFiniteError("The values of X span more than float64 can hold. Scale X down.")
    unit = 2.0 ** max(math.frexp(widest)[1] - 1, -1000)
    return _Problem(centered(rows.astype(np.float64) / unit), count).solve(unit)


def merge(first: Spectrum, second: Spectrum) -> Spectrum:
    """Return the spectrum of two sets of rows together (Chan, Golub and LeVeque, 1979)."""
    n_rows = first.n_rows + second.n_rows
    step = (second.shift - first.shift) + (second.offset - first.offset)
    between = math.sqrt(first.n_rows * second.n_rows / n_rows) * step
    within = [each.singular_values[:, None] * each.axes for each in (first, second)]
    _, singular_values, axes = np.linalg.svd(np.vstack([*within, between]), full_matrices=False)
    singular_values[singular_values <= _ZERO_SHARE * singular_values[0]] = 0.0
    offset = first.offset + step * (second.n_rows / n_rows)
    axes = with_standard_signs(axes[:n_rows])
    return Spectrum(n_rows, first.shift, offset, singular_values[:n_rows], axes)


class _Problem:
    """The eigenproblem of T'T, where T is the centred rows in their tall form."""

    def __init__(self, rows: CenteredRows, count: int) -> None:
        self.rows = rows
        self.n_sought = rows.size if len(rows.shift) <= FEW_COLUMNS else count
        self.n_exact = self.n_sought if rows.is_wide else count
        self.operator = SymmetricOperator(rows.size, rows.square_times, rows.block_size)
        self.square: Floats | SymmetricOperator = self.operator
        if rows.prefers_square(self.n_sought):
            self.square, self.sums = rows.square()
            self.trace = float(self.square.trace())
        else:
            self.sums, squares = rows.moments()
            self.trace = squares - float(np.square(self.sums).sum()) / rows.n_rows

    def solve(self, unit: float) -> Spectrum:
        values, vectors, _ = leading_eigenpairs(self.square, self.n_sought)
        n_trusted = _count_trusted(values)
        zero = _ZERO_SHARE**2 * max(values[0], 0.0)
        self._refine(values, vectors, n_trusted, zero)
        values[values <= zero] = 0.0
        singular_values = np.sqrt(values)
        remainder = math.sqrt(self._sum_of_other_values(values, vectors, zero))
        axes = self._axes_of(vectors, singular_values, n_trusted) if self.rows.is_wide else vectors
        return Spectrum(
            self.rows.n_rows,
            self.rows.shift * unit,
            self.sums / self.rows.n_rows * unit,
            singular_values * unit,
            axes,
            remainder * unit,
        )

    def _refine(self, values: Floats, vectors: Floats, done: int, zero: float) -> None:
        """Find the small pairs again, from the rows and not their square, until all is exact."""
        # The variance that is left over must be right too, and its largest value makes it so.
        while 0 < done < min(self.n_exact + 1, self.n_sought):
            values[done:], vectors[done:], _ = leading_eigenpairs(
                self.operator, self.n_sought - done, orthogonal_to=vectors[:done], negligible=zero
            )
            if values[done] <= zero:
                break
            done += _count_trusted(values[done:])

    def _sum_of_other_values(self, values: Floats, vectors: Floats, zero: float) -> float:
        size = self.rows.size
        if len(values) == size or values[-1] == 0:
            return 0.0
        difference = self.trace - float(values.sum())
        if difference > 1e-10 * self.trace:
            return difference
        # The subtraction cancelled, so measure T on other directions: all, or a random sample.
        random = np.random.default_rng(0).standard_normal((size, min(size, _MAX_PROBES)))
        probes = np.linalg.qr(random).Q
        probes -= vectors.T @ (vectors @ probes)
        blocks = np.array_split(probes, _MAX_PROBES // 32, axis=1)
        total = sum(float(np.square(self.rows.times(block)).sum()) for block in blocks)
        return total * size / probes.shape[1] if total > zero else 0.0

    def _axes_of(self, vectors: Floats, singular_values: Floats, n_trusted: int) -> Floats:
        """Turn eigenvectors of the Gram matrix into orthonormal axes."""
        axes = self.rows.times(vectors.T).T
        trusted, others = axes[:n_trusted], axes[n_trusted:]
        trusted /= singular_values[:n_trusted, None]
        if len(others):
            is_empty = singular_values[n_trusted:] == 0
            others[is_empty] = np.random.default_rng(0).standard_normal(others[is_empty].shape)
            for _ in range(2):
                others -= (others @ trusted.T) @ trusted
                others[:] = np.linalg.qr(others.T).Q.T
        return with_standard_signs(axes)


def _count_trusted(values: Floats) -> int:
    return int(np.count_nonzero(values > _TRUSTED_SHARE * max(values[0], 0.0)))
