"""When to stop, and what to say when that was too early."""

import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from pared._estimator import check_count, check_number
from pared.sparse._solver._optimality import Outcome, Solver

# Smaller gaps than this share of ‖y‖² are rounding error.
_FINEST_TOL = 1e-14


class Stopping:
    """Runs solvers to a tolerance, from any thread, and warns once of all that fell short."""

    def __init__(self, tol: Any, max_iter: Any) -> None:
        self.tol = max(check_number(tol, "tol"), _FINEST_TOL)
        self.max_iter = check_count(max_iter, "max_iter")
        self.shortfalls: list[tuple[float, float, int]] = []
        self.is_abandoned = False  # Set after an error, for the threads that are still at work.

    def solve(self, solver: Solver, alpha: float) -> Outcome:
        outcome = solver.solve(float(alpha), self.tol * solver.total, self.max_iter)
        if not outcome.gap <= self.tol * solver.total:
            self.shortfalls.append((outcome.gap / solver.total, alpha, outcome.n_iter))
        return outcome

    def warn(self) -> None:
        if not self.shortfalls:
            return
        gap, alpha, n_iter = max(self.shortfalls)
        count = len(self.shortfalls)
        remedy = (
            f"It stopped at max_iter={self.max_iter}: raise that, or tol."
            if n_iter >= self.max_iter
            else "Rounding error stops further progress: raise tol or alpha, or rescale X."
        )
        warnings.warn(
            f"The Lasso did not converge{f' in {count} fits' if count > 1 else ''}. "
            f"At alpha={alpha:.3g} the relative duality gap is {gap:.2g}, "
            f"above tol={self.tol:.2g}. {remedy}",
            ConvergenceWarning,
            stacklevel=3,
        )
