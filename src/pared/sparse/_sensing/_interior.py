"""Basis pursuit as a cone program, by Mehrotra's interior-point method.

It is the slowest solver here and the surest: it takes some twenty steps whether A is real or
complex, and however its atoms are correlated. Each coefficient is the tail of a cone, and the sum
of those cones' heads is minimised. One more cone, whose head is 1, holds the residual over the
noise.
"""

import contextlib
import math

import numpy as np
from scipy import linalg

from pared._numeric import Floats
from pared.sparse._sensing._atoms import Numbers
from pared.sparse._sensing._cones import Cones, Scaling
from pared.sparse._sensing._problem import Candidate, Problem, length

_DEPENDENT_ROWS = 1e-12  # A singular value below this share of the largest is rounding error.
_MAX_STEPS = 60
_SETTLED = 1e-12
_STEP_SHARE = 0.99  # Of the way to the boundary.


def by_interior_point(problem: Problem, A: Numbers, tol: float) -> Candidate:
    """Solve with orthonormal rows in place of A's, or raise if y is out of their reach."""
    basis, values, rows = linalg.svd(A, full_matrices=False, check_finite=False)
    rank = np.count_nonzero(values > _DEPENDENT_ROWS * values[0])
    basis, values, rows = basis[:, :rank], values[:rank], rows[:rank]
    coordinates = problem.y @ basis.conj()
    rest = problem.y - basis @ coordinates
    rest -= basis @ (rest @ basis.conj())  # The dual vector magnifies what rounding left in reach.
    problem.require_within_reach(length(rest), tol)

    # The part of y that is out of reach uses up some of the noise.
    noise = math.sqrt(max(problem.noise**2 - length(rest) ** 2, (tol * problem.noise / 10) ** 2))
    target = coordinates / values
    unit = length(target) or 1.0
    coef, multipliers = _minimise(rows, target / unit, noise / values / unit)
    dual = basis @ (multipliers / values)
    if noise:
        dual += length(dual) / noise * rest
    return Candidate(coef * unit, dual)


def _minimise(rows: Numbers, target: Numbers, allowance: Floats) -> Candidate:
    """Minimise ‖s‖₁ subject to `rows` s + `allowance` · r = `target` and ‖r‖₂ ≤ 1."""
    n_atoms, n_parts = rows.shape[1], target.itemsize // 8
    cones = Cones(np.append(np.full(n_atoms, 1 + n_parts), 1 + len(target) * n_parts))
    last = cones.heads[-1]
    cost = cones.identity.copy()
    cost[last] = 0

    # A complex number becomes two real ones side by side, as it lies in memory.
    constraints = np.zeros((len(target) * n_parts + 1, len(cost)))
    for part, unit in enumerate((1, 1j)[:n_parts]):
        columns = np.ascontiguousarray(unit * rows.T, target.dtype).view(np.float64).T
        constraints[:-1, 1 + part : last : 1 + n_parts] = columns
    constraints[-1, last] = 1
    np.fill_diagonal(constraints[:-1, last + 1 :], np.repeat(allowance, n_parts))
    bounds = np.append(target.view(np.float64), 1.0)

    primal, multipliers = _follow_central_path(cones, constraints, bounds, cost)
    coef = primal[:last][cones.in_tail[:last]].view(target.dtype)
    dual = multipliers[:-1].view(target.dtype)
    # Of a coefficient and its dual's slack, one tends to zero but never gets there.
    coef[np.abs(coef) < math.sqrt(_SETTLED) * (1 - np.abs(dual.conj() @ rows))] = 0
    return Candidate(coef, dual)


def _follow_central_path(
    cones: Cones, constraints: Floats, bounds: Floats, cost: Floats
) -> tuple[Floats, Floats]:
    """Minimise `cost`·x over the cones, with `constraints` x = `bounds`. Return x and its dual."""
    primal, multipliers, slack = cones.identity, np.zeros(len(bounds)), cones.identity
    best, least_error = (primal, multipliers), math.inf
    # Near the end, rounding error pushes a point onto a boundary or spoils the factorisation.
    with (
        contextlib.suppress(FloatingPointError, linalg.LinAlgError),
        np.errstate(all="raise", under="ignore"),
    ):
        for _ in range(_MAX_STEPS):
            primal_error = bounds - constraints @ primal
            dual_error = cost - multipliers @ constraints - slack
            gap = float(primal @ slack / (cost @ primal))
            error = max(gap, length(primal_error), float(np.abs(dual_error).max()))
            if error < least_error:
                best, least_error = (primal, multipliers), error
            if error <= _SETTLED:
                break
            moves = _step(cones, constraints, primal, slack, primal_error, dual_error)
            primal, multipliers, slack = primal + moves[0], multipliers + moves[1], slack + moves[2]
    return best


def _step(
    cones: Cones,
    constraints: Floats,
    primal: Floats,
    slack: Floats,
    primal_error: Floats,
    dual_error: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Predict a step to the optimum, correct it, and return the moves of all three variables."""
    scale = Scaling(cones, primal, slack)
    point = scale(slack)
    factor = linalg.cho_factor(scale.gram(constraints), check_finite=False)

    def newton(total: Floats) -> tuple[Floats, Floats, Floats]:
        """Find the moves that remove both errors and, once scaled, add up to `total`."""
        multipliers, scaled_primal = np.zeros(len(constraints)), total - scale(dual_error)
        for _ in range(2):  # The second round mends the rounding error of the first.
            left = primal_error - constraints @ scale(scaled_primal)
            correction = linalg.cho_solve(factor, left, check_finite=False)
            multipliers += correction
            scaled_primal += scale(correction @ constraints)
        return scaled_primal, multipliers, total - scaled_primal

    def reach(scaled_primal: Floats, scaled_slack: Floats) -> float:
        rate = max(cones.crossing_rate(point, each) for each in (scaled_primal, scaled_slack))
        return _STEP_SHARE / max(rate, _STEP_SHARE)

    scaled_primal, _, scaled_slack = newton(-point)
    centre = (1 - reach(scaled_primal, scaled_slack)) ** 3 * (point @ point) / len(cones.heads)
    wanted = centre * cones.identity - cones.multiply(scaled_primal, scaled_slack)
    scaled_primal, multipliers, scaled_slack = newton(cones.divide(wanted, point) - point)
    step = reach(scaled_primal, scaled_slack)
    slack_move = dual_error - multipliers @ constraints
    return step * scale(scaled_primal), step * multipliers, step * slack_move
