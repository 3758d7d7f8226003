"""Systems with a planted sparse solution, and obvious ways to check a solver's answer."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.linalg import aslinearoperator

each_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, aslinearoperator])
each_field = pytest.mark.parametrize("field", [float, complex])


def normal(rng, shape, field=float):
    values = rng.standard_normal(shape)
    return values + 1j * rng.standard_normal(shape) if field is complex else values


def planted(seed, n_rows, n_atoms, n_nonzero, field=float):
    """Return a normal A, a sparse s and As."""
    rng = np.random.default_rng(seed)
    A, coef = normal(rng, (n_rows, n_atoms), field), np.zeros(n_atoms, field)
    coef[rng.choice(n_atoms, n_nonzero, replace=False)] = normal(rng, n_nonzero, field)
    return A, coef, A @ coef


def linear_program(A, y):
    parts = linprog(np.ones(2 * A.shape[1]), A_eq=np.hstack([A, -A]), b_eq=y).x.reshape(2, -1)
    return parts[0] - parts[1]


def assert_proven(recovery, A, y, noise=0.0, tol=1e-6):
    """Weak duality, worked out here from the answer alone."""
    coef, dual, scale = recovery.coef, recovery.dual, np.linalg.norm(y)
    residual = np.linalg.norm(A @ coef - y)
    assert recovery.optimal
    assert recovery.residual == pytest.approx(residual, abs=1e-12 * scale)
    assert residual <= noise + tol * scale
    assert np.abs(A.conj().T @ dual).max() <= 1 + 1e-9
    bound = np.vdot(dual, y).real - noise * np.linalg.norm(dual)
    assert np.abs(coef).sum() == pytest.approx(bound, rel=tol, abs=0)
