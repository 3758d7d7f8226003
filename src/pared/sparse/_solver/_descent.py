"""Coordinate descent with Anderson extrapolation (Bertrand and Massias, 2021)."""

from typing import Protocol

import numpy as np

from pared._numeric import Floats
from pared.sparse._solver._optimality import Balance, Outcome

SWEEPS_PER_ITERATION = 10
# Or rounding would give a speck of a coefficient to a column whose correlation is exactly α.
_JUST_OVER = 1 + 1e-14


class Descent(Protocol):
    """A problem that can be improved one coordinate at a time."""

    coef: Floats
    total: float
    positive: bool

    def sweep(self, alpha: float) -> float:
        """Optimise each coefficient in turn. Return the sum of the squared moves of the fit."""

    def move_to(self, coef: Floats) -> None: ...

    def balance(self) -> Balance: ...


def descend(problem: Descent, alpha: float, max_gap: float, max_iter: int) -> Outcome:
    """Sweep until the gap is small. The last move is a sweep, which leaves zeros exact."""
    # The gap falls with the square root of the moves.
    negligible = max_gap * (max_gap / problem.total) if problem.total else 0.0
    history = np.empty((SWEEPS_PER_ITERATION + 1, *problem.coef.shape))
    n_iter = 0
    while True:
        history[0] = problem.coef
        n_sweeps, moved = 0, np.inf
        while n_sweeps < SWEEPS_PER_ITERATION and moved > negligible:
            moved = problem.sweep(alpha * _JUST_OVER)
            n_sweeps += 1
            history[n_sweeps] = problem.coef
        n_iter += 1
        balance = problem.balance()
        gap = balance.gap(alpha)
        if gap <= max_gap or n_iter >= max_iter or moved == 0:
            return Outcome(gap, n_iter)
        negligible = moved * (max_gap / gap) ** 2 / 2
        if n_sweeps < SWEEPS_PER_ITERATION:
            continue
        guess = _extrapolate(history)
        problem.move_to(np.maximum(guess, 0) if problem.positive else guess)
        if not problem.balance().objective(alpha) < balance.objective(alpha):
            problem.move_to(history[-1])


def _extrapolate(history: Floats) -> Floats:
    """Return the affine combination of iterates whose steps most nearly cancel."""
    iterates = history.reshape(len(history), -1)
    steps = iterates[1:] - iterates[:-1]
    steps /= np.abs(steps).max() or 1.0
    overlaps = steps @ steps.T
    overlaps.flat[:: len(steps) + 1] += 1e-12 * (1 + overlaps.trace())
    weights = np.linalg.solve(overlaps, np.ones(len(steps)))
    guess: Floats = weights / weights.sum() @ iterates[1:]
    guess[iterates[-1] == 0] = 0
    return guess.reshape(history.shape[1:])
