"""How far coefficients are from solving min ½‖y − Xw‖² + α‖w‖₁.

Throughout the solver, a column's *correlation* is its product with the residual y − Xw. At the
optimum it is α·sign(w) where w is not zero, and at most α in size elsewhere.
"""

import math
from typing import NamedTuple, Protocol

from pared._numeric import Floats, kernel

# The error of a computed correlation, as a share of the sizes of the terms that it sums.
_ROUNDING = 1e-14


class Balance(NamedTuple):
    """The four numbers that give the objective and the duality gap at any α."""

    squared_error: float
    penalty: float  # ‖w‖₁
    alignment: float  # w · correlations
    strongest: float  # The largest correlation, less its rounding error.

    def objective(self, alpha: float) -> float:
        return self.squared_error / 2 + alpha * self.penalty

    def gap(self, alpha: float) -> float:
        """Bound the excess objective, with the residual shrunk into a feasible dual point."""
        shrink = alpha / self.strongest if self.strongest > alpha else 1.0
        gap = (1 - shrink) ** 2 * self.squared_error / 2 + alpha * self.penalty
        return max(gap - shrink * self.alignment, 0.0)


class Outcome(NamedTuple):
    gap: float
    n_iter: int


class Solver(Protocol):
    """Solves one problem at one α after another, each from the solution before."""

    @property
    def coef(self) -> Floats: ...

    @property
    def correlations(self) -> Floats: ...

    @property
    def total(self) -> float:
        """The scale of the gap: ‖y‖², which is twice the objective at zero."""

    def solve(self, alpha: float, max_gap: float, max_iter: int) -> Outcome: ...


@kernel(inline=True)
def strength(correlation: float, positive: bool) -> float:
    """Return the α below which a column with this correlation is worth a coefficient."""
    return correlation if positive else abs(correlation)


@kernel(inline=True)
def optimise(
    coef: Floats, place: int, correlation: float, length: float, alpha: float, positive: bool
) -> float:
    """Move one coefficient to its best value, given the others. Return how far it moved."""
    if length == 0:
        return 0.0
    pull = correlation + length**2 * coef[place]
    best = math.copysign(max(strength(pull, positive) - alpha, 0.0), pull) / length**2
    step = float(best - coef[place])
    if step:
        coef[place] = best
    return step


@kernel(reassociate=True)
def rounding_error(coef: Floats, lengths: Floats, total: float) -> float:
    """Bound the error in the correlation of a column of length 1."""
    size = math.sqrt(total)
    for j in range(len(coef)):
        size += abs(coef[j]) * lengths[j]
    return _ROUNDING * size


@kernel
def weigh(
    coef: Floats, correlations: Floats, lengths: Floats, total: float, positive: bool
) -> tuple[float, float, float]:
    """Return the last three fields of a `Balance`."""
    error = rounding_error(coef, lengths, total)
    penalty = alignment = strongest = 0.0
    for j in range(len(coef)):
        penalty += abs(coef[j])
        alignment += coef[j] * correlations[j]
        strongest = max(strongest, strength(correlations[j], positive) - error * lengths[j])
    return penalty, alignment, strongest
