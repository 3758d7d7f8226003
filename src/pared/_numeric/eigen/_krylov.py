"""Block Lanczos with full reorthogonalisation and thick restarts (Zhou and Saad, 2008)."""

import itertools
import math
import warnings

import numpy as np
from scipy.linalg.lapack import dsyevd

from pared._numeric import Floats, single_threaded_blas
from pared._numeric.eigen._types import Eigenpairs, SymmetricOperator

_ROUNDING = 8 * np.finfo(np.float64).eps
_TINY = np.finfo(np.float64).tiny
_BLOCKS_BETWEEN_RESTARTS = 10


class NotConvergedWarning(UserWarning):
    """The eigensolver ran out of passes before its residuals were small enough."""


def basis_capacity(count: int, width: int) -> int:
    """Return the most vectors that the search holds at once."""
    return 2 * count + (_BLOCKS_BETWEEN_RESTARTS + 2) * width


@single_threaded_blas()  # Its idle threads would spin while the operator needs the cores.
def block_lanczos(
    operator: SymmetricOperator,
    count: int,
    excluded: Floats,
    tolerance: float,
    negligible: float,
    max_passes: int,
) -> Eigenpairs:
    """Grow a Krylov space until the residuals of its leading Ritz pairs are small enough."""
    space = _KrylovSpace(operator, basis_capacity(count, operator.block_size), excluded)
    next_look = 0
    for passes in itertools.count(1):
        space.extend()
        out_of_passes = passes >= max_passes
        if space.length < count or not (space.is_full or out_of_passes or passes >= next_look):
            continue
        values, weights, residuals = space.ritz_pairs()
        floor = max(negligible, max(_ROUNDING, operator.rounding) * np.abs(values).max())
        allowed = np.maximum(tolerance * np.abs(values[:count]), floor or _TINY)
        excess = float((residuals[:count] / allowed).max())
        converged = excess <= 1
        if converged or out_of_passes:
            break
        # A pass seldom gains two digits, so while many are missing a costly look can wait.
        next_look = passes + min(space.look_cost_in_passes, int(np.log10(excess) / 2))
        if space.is_full:
            kept = count + (space.length - count) // 3
            space.restart(values[:kept], weights[:kept])
    if not converged:
        warnings.warn(
            f"The eigensolver did not converge in {passes} passes: a residual is "
            f"{excess:.1e} times what is allowed. The eigenvalues lie "
            "close together, and their axes may be mixed.",
            NotConvergedWarning,
            stacklevel=5,
        )
    return Eigenpairs(values[:count], weights[:count] @ space.basis[: space.length], converged)


class _KrylovSpace:
    """Orthonormal rows V and the block N that comes next, with A V' = V' H + N' C.

    V is `basis[:length]`. `projection` holds the lower triangle of H, and below it C.
    """

    def __init__(self, operator: SymmetricOperator, capacity: int, excluded: Floats) -> None:
        self.times = operator.times
        self.width = operator.block_size
        self.excluded = excluded
        self.random = np.random.default_rng(0)
        self.identity = np.eye(self.width)
        self.length = 0
        self.first_coupled = 0  # Only rounding ties the next block's image to rows before this.
        self.basis = np.empty((capacity, operator.size))
        self.projection = np.zeros((capacity, capacity))
        self._set_next_block(self.random.standard_normal((self.width, operator.size)))

    @property
    def is_full(self) -> bool:
        return self.length + 2 * self.width > len(self.basis)

    @property
    def look_cost_in_passes(self) -> int:
        """Roughly what `ritz_pairs` costs, where the operator itself costs nothing."""
        return int(20 * self.length**2 // (self.width * self.basis.shape[1]))

    def extend(self) -> None:
        """Take the next block into the space, with one pass over the operator."""
        newest = slice(self.length, self.length + self.width)
        image = np.array(self.times(self.basis[newest].T.copy()).T, dtype=np.float64, order="C")
        unit = float(np.abs(image).max()) or 1.0
        if not math.isfinite(unit):
            raise ValueError("The eigensolver met NaN or infinity in its matrix.")
        self.length += self.width
        self.projection[newest, newest] = image @ self.basis[newest].T
        image /= unit
        coupling = unit * self._set_next_block(image)
        self.first_coupled = newest.start
        self.projection[self.length : self.length + self.width, newest] = coupling

    def ritz_pairs(self) -> tuple[Floats, Floats, Floats]:
        """Return values, highest first, each vector's weights on the basis, and its residual."""
        values, weights = np.linalg.eigh(self.projection[: self.length, : self.length])
        values, weights = values[::-1].copy(), weights.T[::-1].copy()
        return values, weights, np.hypot.reduce(self._coupling() @ weights.T, axis=0, initial=0.0)

    def restart(self, values: Floats, weights: Floats) -> None:
        """Shrink the space to these Ritz vectors."""
        kept = len(values)
        coupling = self._coupling() @ weights.T
        self.basis[:kept] = weights @ self.basis[: self.length]
        self.basis[kept : kept + self.width] = self.basis[self.length : self.length + self.width]
        self.projection[:] = 0.0
        self.projection[:kept, :kept] = np.diag(values)
        self.projection[kept : kept + self.width, :kept] = coupling
        self.length, self.first_coupled = kept, 0

    def _coupling(self) -> Floats:
        return self.projection[self.length : self.length + self.width, : self.length]

    def _set_next_block(self, rows: Floats) -> Floats:
        """Store an orthonormal block for what is new in `rows`, and return their weights on it."""
        coupling = self.identity
        # Normalising a small remainder magnifies its rounding errors, which the next round removes.
        for round_number in itertools.count(1):
            if len(self.excluded):
                rows -= (rows @ self.excluded.T) @ self.excluded
            noise = _ROUNDING * math.sqrt(np.vdot(rows, rows) / self.width)
            known = self.basis[self.first_coupled if round_number == 1 else 0 : self.length]
            rows -= (rows @ known.T) @ known
            rotation, lengths, rows = _principal_directions(rows)
            # Where the space is closed under the operator, the search goes on at random.
            if lengths[0] <= noise:
                is_spent = lengths <= noise
                fresh = self.random.standard_normal(rows[is_spent].shape)
                rows[is_spent] = fresh / np.linalg.norm(fresh, axis=1, keepdims=True)
                lengths[is_spent] = 0.0
            coupling = (rotation * lengths).T @ coupling
            if round_number > 1 and lengths[0] > 0.7:
                break
        self.basis[self.length : self.length + self.width] = rows
        return coupling


def _principal_directions(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the SVD of a few long rows, shortest first; from their Gram matrix if that allows."""
    squares, rotation, _ = dsyevd(rows @ rows.T)  # NumPy's checks take longer than this does.
    if squares[0] > 1e-10 * squares[-1] > 0:
        lengths = np.sqrt(squares)
        return rotation, lengths, (rotation / lengths).T @ rows
    directions, lengths, rotation = np.linalg.svd(rows.T, full_matrices=False)
    return rotation[::-1].T, lengths[::-1], directions.T[::-1].copy()
