"""Basis pursuit: the solvers propose, in order of cost, and one check decides."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, lsqr
from sklearn.exceptions import ConvergenceWarning

from pared._estimator import check_count, check_number
from pared._numeric import Bools
from pared.sparse._sensing._atoms import Atoms, Numbers
from pared.sparse._sensing._continuation import by_continuation
from pared.sparse._sensing._interior import by_interior_point
from pared.sparse._sensing._problem import Candidate, Problem, Recovery
from pared.sparse._sensing._splitting import by_splitting

TOL = 1e-6
MAX_ITER = 20_000

CHEAP_CELLS = 2**16  # Up to here, making A dense costs less than trying without.
_DENSE_CELLS = 2**22  # Up to here, the interior-point method needs under 1 GB.
# The exact method holds its atoms dense, and its work grows with the cube of the rows. Iterating
# takes about as long as this much of it for each value that a sparse A stores.
_WORK_PER_STORED = 1e5
_TRIAL_STEPS = 300
_TRIAL_AIM = 0.01  # Two more digits cost a small problem little, and leave room for the refit.
_REFIT_SHARE = 0.75  # Of the rows. With more atoms than this, a refit converges too slowly.
_LEAST_SQUARES_STEPS = 200
_LEAST_SQUARES_TOL = 1e-13
_IS_LEAST_SQUARES = (0, 2, 5)  # The reasons to stop by which LSQR says that none comes closer.


def basis_pursuit(
    A: Any, y: ArrayLike, noise: float = 0.0, *, tol: float = TOL, max_iter: int = MAX_ITER
) -> Recovery:
    """Minimise ‖s‖₁ subject to As = y, or to ‖As − y‖₂ ≤ `noise`.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (n_measurements, n_atoms)
        Real or complex. An operator needs `rmatvec`.
    y : array of shape (n_measurements,)
    noise : float
        A bound on the length of the whole error in y. For independent errors of standard
        deviation σ, it is about σ·√n_measurements.
    tol : float
        The answer is `optimal` if its residual is at most `noise` + `tol`·‖y‖₂, and its L1 norm
        is within this share of a proven lower bound.
    max_iter : int
        The most steps, each a product with A and one with Aᴴ, where A is not solved directly.

    Returns
    -------
    Recovery
        If it is not `optimal`, a ConvergenceWarning says how close it came.

    Raises
    ------
    ValueError
        If no s comes within `noise` of y.

    Examples
    --------
    >>> import numpy as np
    >>> A = np.random.default_rng(0).standard_normal((20, 50))
    >>> recovery = basis_pursuit(A, 3 * A[:, 7] - A[:, 30])
    >>> np.flatnonzero(recovery.coef), recovery.coef[[7, 30]].round(9), recovery.optimal
    (array([ 7, 30]), array([ 3., -1.]), True)
    """
    return least_l1(Problem(Atoms(A), y, noise), tol, max_iter)


def least_l1(problem: Problem, tol: float, max_iter: int) -> Recovery:
    """Return the first candidate that passes the check, or else the best one, with a warning."""
    tol, max_iter = check_number(tol, "tol", strictly=True), check_count(max_iter, "max_iter")
    failures = []
    for candidate in _candidates(problem, tol, max_iter):
        recovery, error = problem.judge(candidate, tol)
        if recovery.optimal:
            return recovery
        failures.append((error, recovery))
    error, recovery = min(failures, key=lambda failure: failure[0])
    warnings.warn(
        f"Basis pursuit is proven optimal only to {error:.1e}, and tol is {tol:g}. Raise tol or "
        "max_iter. If A is nearly singular, pass a noise above zero.",
        ConvergenceWarning,
        stacklevel=3,
    )
    return recovery


def _candidates(problem: Problem, tol: float, max_iter: int) -> Iterator[Candidate]:
    atoms = problem.atoms
    if problem.noise >= 1 or not problem.y.any():
        yield Candidate(np.zeros(atoms.n_atoms, problem.dtype), np.zeros_like(problem.y))
    n_cells, is_real = atoms.n_rows * atoms.n_atoms, problem.dtype == np.float64
    is_short = not atoms.is_operator and atoms.n_rows**3 <= _WORK_PER_STORED * atoms.matrix.size
    starts_exactly = is_real and (atoms.is_dense or is_short or n_cells <= CHEAP_CELLS)
    if starts_exactly:
        yield by_continuation(problem, atoms.as_matrix(), tol)
    if n_cells > _DENSE_CELLS:
        _require_feasible(problem, tol)
        yield from _polished_first(problem, by_splitting(problem, tol, max_iter))
        return
    if not starts_exactly:
        n_steps = min(max_iter, _TRIAL_STEPS + atoms.n_rows)
        yield from _polished_first(problem, by_splitting(problem, _TRIAL_AIM * tol, n_steps))
    matrix = atoms.as_matrix()
    if is_real and not starts_exactly:
        yield by_continuation(problem, matrix, tol)
    yield from _polished_first(problem, by_interior_point(problem, matrix.to_array(), tol))


def _polished_first(problem: Problem, candidate: Candidate) -> Iterator[Candidate]:
    """An iterative solver finds the support long before the last digits, which a refit supplies."""
    support = candidate.coef != 0
    if not problem.noise and 0 < support.sum() <= _REFIT_SHARE * problem.atoms.n_rows:
        coef = _least_squares(problem, support, candidate.coef)[0]
        coef[np.abs(coef) <= problem.rounding * np.abs(coef).max()] = 0
        yield Candidate(coef, candidate.dual)
    yield candidate


def _require_feasible(problem: Problem, tol: float) -> None:
    zeros = np.zeros(problem.atoms.n_atoms, problem.dtype)
    coef, is_closest = _least_squares(problem, zeros == 0, zeros)
    if is_closest:
        problem.require_within_reach(problem.misfit(coef), tol)


def _least_squares(problem: Problem, used: Bools, start: Numbers) -> tuple[Numbers, bool]:
    """Fit y with some atoms. Also say whether a residual is left that they cannot reduce."""
    atoms = problem.atoms
    weights = used / atoms.scale  # LSQR's test for stopping takes the entries to be near 1.
    operator = LinearOperator(
        (atoms.n_rows, atoms.n_atoms),
        matvec=lambda coef: atoms.combine(weights * coef),
        rmatvec=lambda residual: weights * atoms.correlate(residual),
        dtype=problem.dtype,
    )
    coef, reason, *_ = lsqr(
        operator,
        problem.y,
        atol=_LEAST_SQUARES_TOL,
        btol=_LEAST_SQUARES_TOL,
        conlim=0,
        iter_lim=_LEAST_SQUARES_STEPS,
        x0=start * atoms.scale,
    )
    return weights * coef, reason in _IS_LEAST_SQUARES
