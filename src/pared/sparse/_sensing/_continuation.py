"""Basis pursuit on a real matrix, exactly, as the end of a sequence of Lasso problems.

While the members and their signs stay the same, the Lasso's solution and its residual are linear
in α. So each solution names the α at which its members would leave just the noise, and the
residual over α is a dual vector. Only the few atoms that violate it are ever copied out of A.
"""

import math

import numpy as np

from pared._numeric import Floats, Ints, single_threaded_blas
from pared.sparse._sensing._atoms import Atoms
from pared.sparse._sensing._held import HeldLasso, Segment
from pared.sparse._sensing._problem import Candidate, Problem, length

# A round takes α to a share of itself: the share of the rows that the members use up, within these
# limits. Nor does α fall below `_LEAD` of the correlations left out. Either way, the held atoms
# would fit the others' signal, and all that work would be undone.
_FASTEST_FALL = 0.2
_SLOWEST_FALL = 0.5
_LEAD = 0.35
_LEAST_ALPHA = 1e-10  # As a share of the first. Below it the Gram matrix has no digits left.
_MAX_ROUNDS = 200

_MIN_ARRIVALS = 64
_ARRIVALS_PER_MEMBER = 0.5
_VIOLATION = 1 + 1e-10
_NEAR_VIOLATION = 0.85  # Holding these atoms too saves a round, and so a pass over A.


@single_threaded_blas()
def by_continuation(problem: Problem, A: Atoms, tol: float) -> Candidate:
    """Lower α and hold more atoms until neither changes anything."""
    lasso, rounding = HeldLasso(A, problem.y), min(problem.rounding, tol)
    every_coef = np.zeros(A.n_atoms)
    strengths = np.abs(A.correlate(problem.y))
    highest = float(strengths.max())
    if highest == 0:
        return Candidate(every_coef, problem.y)
    alpha = _FASTEST_FALL * highest
    arrivals = _violators(lasso, strengths / alpha)

    for _ in range(_MAX_ROUNDS):
        lasso.hold(arrivals)
        lasso.solve(alpha)
        segment, before = lasso.segment(), alpha
        if length(segment.rest) <= rounding:
            segment.rest[:] = 0
        final = _final_alpha(segment, problem.noise)
        coef = segment.fit - final * segment.shrinkage
        coef[np.abs(coef) * lasso.lengths <= rounding] = 0
        # Otherwise the segment runs all the way to α = 0, and only its dual is in doubt.
        if problem.noise or segment.rest.any() or (coef * lasso.coef < 0).any():
            fall = min(max(lasso.n_members / A.n_rows, _FASTEST_FALL), _SLOWEST_FALL)
            alpha = max(final, fall * alpha, _LEAST_ALPHA * highest)

        dual = segment.dual + segment.rest / alpha
        strengths = np.abs(A.correlate(dual))
        strengths[lasso.held] = 0
        restraint = max(1.0, min(before / alpha, _LEAD * float(strengths.max())))
        alpha *= restraint
        arrivals = _violators(lasso, strengths / restraint)
        if not len(arrivals) and math.isclose(alpha, before):
            break

    every_coef[lasso.held] = coef
    return Candidate(every_coef, dual)


def _final_alpha(segment: Segment, noise: float) -> float:
    """Return the α at which the residual is as long as the noise, or 0 if it is always longer."""
    spare = noise**2 - length(segment.rest) ** 2  # `rest` is orthogonal to `dual`.
    return math.sqrt(spare) / length(segment.dual) if spare > 0 and segment.dual.any() else 0.0


def _violators(lasso: HeldLasso, strengths: Floats) -> Ints:
    """Return the atoms to hold next, given the size of each one's product with a dual vector."""
    if strengths.max() <= _VIOLATION:
        return np.empty(0, np.int64)
    near = np.flatnonzero(strengths > _NEAR_VIOLATION)
    count = max(_MIN_ARRIVALS, int(_ARRIVALS_PER_MEMBER * lasso.n_members))
    return np.sort(near[np.argsort(-strengths[near], kind="stable")[:count]])
