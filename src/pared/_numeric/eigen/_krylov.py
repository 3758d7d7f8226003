"""Block Lanczos with full reorthogonalisation and thick restarts (Zhou and Saad, 2008)."""

import itertools
import math
import warnings

import numpy as np
from scipy.linalg.lapack import dsyevd

from pared._numeric import Floats, aligned, single_threaded_blas
from pared._numeric.eigen._gram_schmidt import ROUNDING, TINY, orthonormalize
from pared._numeric.eigen._types import Eigenpairs, SymmetricOperator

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
    next_look, last_look, last_digits = 0, 0, math.inf
    for passes in itertools.count(1):
        space.extend()
        out_of_passes = passes >= max_passes
        if space.length < count or not (space.is_full or out_of_passes or passes >= next_look):
            continue
        values, weights, residuals = space.ritz_pairs()
        floor = max(negligible, max(ROUNDING, operator.rounding) * np.abs(values).max())
        allowed = np.maximum(tolerance * np.abs(values[:count]), floor or TINY)
        excess = float((residuals[:count] / allowed).max())
        converged = excess <= 1
        if converged or out_of_passes:
            break
        # A costly look can wait while many digits are missing. A pass seldom gains two of them,
        # or twice as many as it has lately.
        digits = math.log10(min(excess, 1 / TINY))
        most_per_pass = min(max(2 * (last_digits - digits) / (passes - last_look), 0.25), 2)
        next_look = passes + min(space.look_cost_in_passes, int(digits / most_per_pass))
        last_look, last_digits = passes, digits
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
        self.excluded = np.ascontiguousarray(excluded)
        self.random = np.random.default_rng(0)
        self.length = 0
        self.first_coupled = 0  # Only rounding ties the next block's image to rows before this.
        self.basis = aligned(np.float64, capacity, operator.size)
        self.projection = np.zeros((capacity, capacity), order="F")
        for place in range(self.width):
            self._fill_at_random(place)

    @property
    def is_full(self) -> bool:
        return self.length + 2 * self.width > len(self.basis)

    @property
    def look_cost_in_passes(self) -> int:
        """Roughly what `ritz_pairs` costs, where the operator itself costs nothing."""
        return int(20 * (self.length**2 + 100) // (self.width * self.basis.shape[1]))

    def extend(self) -> None:
        """Take the next block into the space, with one pass over the operator."""
        newest = slice(self.length, self.length + self.width)
        images = self.times(self.basis[newest].T.copy())
        self.length += self.width
        self.basis[self.length : self.length + self.width] = images.T
        for source in range(newest.start, newest.stop):
            place, weights = source + self.width, self.projection[:, source]
            if not orthonormalize(self.basis, place, self.first_coupled, self.excluded, weights):
                self._fill_at_random(place)  # The space is closed under the operator.
        self.first_coupled = newest.start

    def ritz_pairs(self) -> tuple[Floats, Floats, Floats]:
        """Return values, highest first, each vector's weights on the basis, and its residual."""
        values, weights, _ = dsyevd(self.projection[: self.length, : self.length], lower=1)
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

    def _fill_at_random(self, place: int) -> None:
        self.random.standard_normal(out=self.basis[place])
        orthonormalize(self.basis, place, place, self.excluded, np.zeros(place + 1))
