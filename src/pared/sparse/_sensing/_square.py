"""A square system that stands in for a tall one, so that no greedy step need pass over A."""

import math

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from pared._numeric import Floats, single_threaded_blas
from pared.sparse._sensing._atoms import Atoms
from pared.sparse._sensing._problem import Problem
from pared.sparse._solver import weighted_gram

_CELLS_WORTH_SQUARING = 2**15
_ATOMS_PER_STEP = 16  # The Gram matrix of so many atoms takes as long as one step.
_LIKELY_STEPS = 32
# The condition of the atoms' cosines up to which they keep what `Problem.rounding` asks for.
_MAX_CONDITION = 1e5


def as_square(problem: Problem, n_steps: int | None) -> tuple[Atoms, Floats, float] | None:
    """Return the atoms, y and the noise within the atoms' span, if that is quicker and as exact."""
    atoms = problem.atoms
    is_tall = atoms.is_dense and problem.dtype == np.float64 and atoms.n_rows >= 2 * atoms.n_atoms
    is_narrow = atoms.n_atoms <= _ATOMS_PER_STEP * (n_steps or _LIKELY_STEPS)
    if not (is_tall and is_narrow and atoms.matrix.size >= _CELLS_WORTH_SQUARING):
        return None
    with single_threaded_blas():
        means, weights = np.zeros(atoms.n_atoms), np.ones(atoms.n_rows)
        gram = weighted_gram(atoms.matrix, means, weights, problem.y[None], n_jobs=None)
        factor = _factor(gram[:-1, :-1])
        if factor is None:
            return None
        y = linalg.solve_triangular(factor, gram[-1, :-1], "T", check_finite=False)
        # What no atom reaches uses up some of the noise.
        outside = problem.misfit(linalg.solve_triangular(factor, y)) if problem.noise else 0.0
    return Atoms(factor), y, math.sqrt(max(problem.noise**2 - outside**2, 0))


def _factor(gram: Floats) -> Floats | None:
    """Return the Cholesky factor, or None if the atoms are nearly dependent."""
    lengths = np.sqrt(gram.diagonal())
    if not lengths.all():
        return None
    cosines = gram / lengths / lengths[:, None]
    factor, has_failed = lapack.dpotrf(cosines)
    if has_failed or lapack.dpocon(factor, np.abs(cosines).sum(0).max())[0] < 1 / _MAX_CONDITION:
        return None
    return np.asarray(factor * lengths)
