"""Basis pursuit from products with A and Aᴴ alone, for any size and form of A.

The primal-dual hybrid gradient step of Chambolle and Pock (2011) is reflected, pulled toward an
anchor and restarted, as in Lu and Yang (2024). That makes it converge linearly.
"""

import math

import numpy as np

from pared.sparse._sensing._atoms import Numbers
from pared.sparse._sensing._problem import Candidate, Problem, length

_CHECK_EVERY = 8
# A run restarts once its steps have shrunk this much, or it has taken this share of all steps.
_SUFFICIENT_DECAY = 0.2
_LONGEST_RUN = 0.2
_POWER_STEPS = 20
_NORM_MARGIN = 1.1  # The power method falls short, and too long a step diverges.


class _Point:
    """Coefficients, a dual vector and their products with A, in one array that moves as a whole."""

    def __init__(self, problem: Problem) -> None:
        m, n = problem.atoms.n_rows, problem.atoms.n_atoms
        self.whole = np.zeros(2 * (n + m), problem.dtype)
        self.coef, self.correlations, self.dual, self.fit = np.split(
            self.whole, [n, 2 * n, 2 * n + m]
        )


def by_splitting(problem: Problem, tol: float, max_iter: int) -> Candidate:
    """Step until the candidate is optimal to `tol`, or `max_iter` times."""
    point, image, anchor = _Point(problem), _Point(problem), _Point(problem)
    candidate = Candidate(image.coef, image.dual)
    norm = _operator_norm(problem)
    if norm == 0:
        return candidate
    # A guess at the dual vector's length over that of the coefficients, since y has length 1.
    balance = math.sqrt(problem.atoms.n_atoms)
    age, first_move = 0, 0.0
    for n_iter in range(1, max_iter + 1):
        _step(problem, point, image, 1 / (norm * balance), balance / norm)
        age += 1
        if age == 1:
            first_move = _distance(point, image, balance, norm)
        if n_iter % _CHECK_EVERY == 0:
            misfit, peak = length(image.fit - problem.y), float(np.abs(image.correlations).max())
            if problem.error(candidate, misfit, peak) <= tol:
                break
            move = _distance(point, image, balance, norm)
            if move <= _SUFFICIENT_DECAY * first_move or age >= _LONGEST_RUN * n_iter:
                balance = _rebalanced(balance, anchor, image)
                point.whole[:] = anchor.whole[:] = image.whole
                age = 0
                continue
        _reflect_toward_anchor(point.whole, image.whole, anchor.whole, age)
    return candidate


def _step(problem: Problem, point: _Point, image: _Point, primal: float, dual: float) -> None:
    """Write into `image` where steps of these two sizes lead from `point`."""
    moved = point.coef + primal * point.correlations
    np.multiply(moved, 1 - primal / np.maximum(np.abs(moved), primal), out=image.coef)
    image.fit[:] = problem.atoms.combine(image.coef)
    moved = point.dual + dual * (problem.y - 2 * image.fit + point.fit)
    if problem.noise:
        moved *= 1 - dual * problem.noise / max(length(moved), dual * problem.noise)
    image.dual[:] = moved
    image.correlations[:] = problem.atoms.correlate(moved)


def _reflect_toward_anchor(point: Numbers, image: Numbers, anchor: Numbers, age: int) -> None:
    """Set `point` to (age·(2·image − point) + anchor) / (age + 1), with no temporary array."""
    np.subtract(image, point, out=point)
    point += image
    point *= age
    point += anchor
    point *= 1 / (age + 1)


def _distance(a: _Point, b: _Point, balance: float, norm: float) -> float:
    """Measure in the norm in which a step never moves two points apart."""
    dual_move = b.dual - a.dual
    apart = balance * length(b.coef - a.coef) ** 2 + length(dual_move) ** 2 / balance
    return math.sqrt(max(norm * apart + 2 * np.vdot(dual_move, b.fit - a.fit).real, 0.0))


def _rebalanced(balance: float, start: _Point, end: _Point) -> float:
    """Give longer steps to whichever side travelled further in the last run."""
    primal, dual = length(end.coef - start.coef), length(end.dual - start.dual)
    return math.sqrt(balance * dual / primal) if primal and dual else balance


def _operator_norm(problem: Problem) -> float:
    """Estimate the largest singular value of A, from above."""
    atoms, square = problem.atoms, 0.0
    vector = np.random.default_rng(0).standard_normal(atoms.n_rows)
    vector /= length(vector)
    for _ in range(_POWER_STEPS):
        image = atoms.combine(atoms.correlate(vector))
        square = length(image)
        if length(image - square * vector) <= 1e-9 * square:  # As with orthonormal rows.
            return math.sqrt(square)
        vector = image / square
    return _NORM_MARGIN * math.sqrt(square)
