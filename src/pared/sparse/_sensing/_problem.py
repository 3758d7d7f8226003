"""A recovery problem, its answer, and the check that an answer is the L1 minimiser."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from pared._estimator import check_number
from pared.sparse._sensing._atoms import Atoms, Numbers, as_numbers, require_finite

# What counts as rounding error, as a share of the length of y.
_DOUBLE_ROUNDING = 1e-11
_SINGLE_ROUNDING = 3e-7


@dataclass(frozen=True, eq=False)
class Recovery:
    """The coefficients that a pursuit found, and what is known about them.

    Attributes
    ----------
    coef : ndarray of shape (n_atoms,)
        Complex if A or y is.
    residual : float
        ‖A coef − y‖₂.
    optimal : bool
        Whether `dual` proves that `coef` has the least L1 norm, to the tolerance asked for.
    dual : ndarray of shape (n_measurements,), or None
        A vector λ with every entry of Aᴴλ at most 1 in size. No solution can have an L1 norm
        below Re(λᴴy) − noise·‖λ‖₂. None from `matching_pursuit`, which proves nothing.

    Examples
    --------
    >>> from pared.sparse import basis_pursuit
    >>> recovery = basis_pursuit([[1.0, 2.0]], [4.0])
    >>> recovery.coef, recovery.residual, recovery.optimal, recovery.dual
    (array([0., 2.]), 0.0, True, array([0.5]))
    """

    coef: Numbers
    residual: float
    optimal: bool
    dual: Numbers | None = None


class Candidate(NamedTuple):
    """What a solver proposes."""

    coef: Numbers
    dual: Numbers


def length(vector: Numbers) -> float:
    return math.sqrt(np.vdot(vector, vector).real)


class Problem:
    """Holds y and the noise divided by the length of y, so that no solver sees their unit."""

    def __init__(self, atoms: Atoms, y: Any, noise: float) -> None:
        noise = check_number(noise, "noise")
        is_single = np.asarray(y).dtype in (np.float32, np.complex64)
        y = as_numbers(y, "y")
        if y.shape != (atoms.n_rows,):
            raise ValueError(
                f"y has shape {y.shape}, but A has {atoms.n_rows} rows. "
                "Pass one signal's measurements, with a value for each row."
            )
        require_finite(y, "y")
        self.atoms = atoms
        self.dtype = np.result_type(atoms.dtype, y)
        self.unit = float(linalg.norm(y, check_finite=False)) or 1.0  # Safe from overflow.
        self.y: Numbers = (y / self.unit).astype(self.dtype, copy=False)
        self.noise = noise / self.unit
        self.rounding = _SINGLE_ROUNDING if is_single else _DOUBLE_ROUNDING

    def misfit(self, coef: Numbers) -> float:
        return length(self.atoms.combine(coef) - self.y)

    def error(self, candidate: Candidate, misfit: float, peak: float) -> float:
        """Return the least tolerance at which a candidate is optimal.

        `peak` is the largest size in Aᴴλ. By weak duality, λ / `peak` bounds the L1 norm below.
        """
        norm = float(np.abs(candidate.coef).sum())
        reach = float(np.vdot(candidate.dual, self.y).real) - self.noise * length(candidate.dual)
        bound = reach / peak if peak else 0.0
        gap = abs(1 - bound / norm) if norm else 0.0
        return max(gap, misfit - self.noise) if math.isfinite(gap + misfit) else math.inf

    def judge(self, candidate: Candidate, tol: float) -> tuple[Recovery, float]:
        """Check a candidate against A and y alone. Return it in y's unit, with its error."""
        misfit = self.misfit(candidate.coef)
        peak = float(np.abs(self.atoms.correlate(candidate.dual)).max())
        error = self.error(candidate, misfit, peak)
        coef, dual = candidate.coef * self.unit, candidate.dual / (peak or 1.0)
        return Recovery(coef, misfit * self.unit, error <= tol, dual), error

    def require_within_reach(self, distance: float, tol: float) -> None:
        """Raise if y lies too far, at `distance`, from the span of the atoms."""
        if distance > self.noise + tol:
            raise ValueError(
                f"The system is infeasible: no combination of the atoms comes closer to y than "
                f"{distance * self.unit:.6g}, and noise is {self.noise * self.unit:.6g}. "
                "If the measurements are noisy, pass a noise above that distance."
            )
