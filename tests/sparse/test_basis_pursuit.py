import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft, sparse
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from examples.phase_transition import success_rate, threshold
from pared.sparse import CompressedSensing, basis_pursuit, matching_pursuit
from pared.sparse._sensing._atoms import Atoms
from pared.sparse._sensing._continuation import by_continuation
from pared.sparse._sensing._interior import by_interior_point
from pared.sparse._sensing._problem import Candidate, Problem
from pared.sparse._sensing._splitting import by_splitting
from tests.sparse.systems import (
    assert_proven,
    each_field,
    each_form,
    linear_program,
    normal,
    planted,
)

each_pursuit = pytest.mark.parametrize("pursuit", [basis_pursuit, matching_pursuit])


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """These matrices are too small for BLAS's threads, which only wait for one another."""
    with threadpool_limits(1):
        yield


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_nonzero", [1, 6, 12, 18, 40])
def test_agrees_with_a_linear_program_on_both_sides_of_the_threshold(seed, n_nonzero):
    A, coef, y = planted(seed, 40, 160, n_nonzero)
    recovery, expected = basis_pursuit(A, y), linear_program(A, y)
    assert_proven(recovery, A, y, tol=1e-10)
    assert_allclose(recovery.coef, expected, atol=1e-8)
    assert_array_equal(recovery.coef != 0, np.abs(expected) > 1e-9)
    if n_nonzero != 12:
        assert np.allclose(recovery.coef, coef) == (n_nonzero < 12)


def test_the_threshold_has_its_published_values():
    # Donoho and Tanner's weak threshold for signed vectors.
    assert_allclose(
        [threshold(share) for share in (0.1, 0.25, 0.5)], [0.19, 0.267, 0.385], atol=2e-3
    )


@pytest.mark.parametrize("n_rows", [40, 100, 160])
def test_success_rates_follow_the_donoho_tanner_curve(n_rows):
    critical = threshold(n_rows / 200) * n_rows
    below, at, above = (
        success_rate(n_rows, 200, round(share * critical), n_trials=30) for share in (0.6, 1, 1.4)
    )
    assert below >= 0.9
    assert 0.25 <= at <= 0.75
    assert above <= 0.1


def test_the_least_norm_wins_over_the_fewest_atoms():
    A, y = np.array([[1.0, 0.0, 0.1], [0.0, 1.0, 0.1]]), np.ones(2)
    assert_allclose(matching_pursuit(A, y).coef, [0, 0, 10])
    assert_allclose(basis_pursuit(A, y).coef, [1, 1, 0])


def test_the_check_refuses_what_is_not_proven():
    A, coef, y = planted(0, 20, 60, 15)
    problem, best = Problem(Atoms(A), y, 0.0), basis_pursuit(A, y)

    def passes(coef, dual):
        return problem.judge(Candidate(coef / problem.unit, dual), 1e-6)[0].optimal

    assert passes(best.coef, best.dual)
    assert not passes(coef, best.dual), "it fits, but its norm is larger"
    assert not passes(coef, best.dual * np.abs(coef).sum() / (best.dual @ y)), "an inflated dual"
    assert not passes(best.coef[::-1], best.dual), "the same norm, but it does not fit"
    assert not passes(best.coef, np.zeros(20))
    assert not passes(best.coef, np.full(20, np.nan))


@each_field
@pytest.mark.parametrize("n_nonzero", [4, 25])
@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_each_solver_alone_reaches_the_same_answer(field, n_nonzero, noise):
    A, _, y = planted(1, 30, 80, n_nonzero, field)
    problem = Problem(Atoms(A), y, noise)
    candidates = [by_interior_point(problem, A, 1e-8), by_splitting(problem, 1e-8, 10**5)]
    if field is float:
        candidates.append(by_continuation(problem, problem.atoms, 1e-8))
    recoveries = [problem.judge(each, 1e-7)[0] for each in candidates]
    for recovery in recoveries:
        assert_proven(recovery, A, y, noise, tol=1e-7)
        assert_allclose(recovery.coef, recoveries[0].coef, atol=1e-4)


def test_with_noise_it_agrees_with_a_general_optimiser():
    A, _, y = planted(0, 8, 14, 3)
    both = np.hstack([A, -A])
    expected = minimize(
        np.sum,
        np.ones(28),
        method="SLSQP",
        bounds=[(0, None)] * 28,
        constraints={"type": "ineq", "fun": lambda s: 0.25 - np.sum((both @ s - y) ** 2)},
        options={"ftol": 1e-12, "maxiter": 500},
    ).x
    recovery = basis_pursuit(A, y, noise=0.5)
    assert_allclose(recovery.coef, expected[:14] - expected[14:], atol=1e-5)
    assert recovery.residual == pytest.approx(0.5)


@each_form
@each_field
@pytest.mark.parametrize("shape", [(30, 80), (130, 520)])
def test_every_form_recovers_the_signal_to_rounding_error(form, field, shape):
    A, coef, y = planted(2, *shape, 5, field)
    recovery = basis_pursuit(form(A), y)
    assert_proven(recovery, A, y)
    assert_allclose(recovery.coef, coef, atol=1e-10)
    assert_array_equal(recovery.coef != 0, coef != 0)


def test_an_operator_past_the_threshold_agrees_with_its_matrix():
    A, _, y = planted(0, 130, 520, 80)
    assert_allclose(basis_pursuit(aslinearoperator(A), y).coef, basis_pursuit(A, y).coef, atol=1e-4)


@each_form
@each_pursuit
def test_real_and_complex_mix(form, pursuit):
    A, coef, y = planted(0, 30, 80, 3)
    assert_allclose(pursuit(form(A), (1 + 2j) * y).coef, (1 + 2j) * coef, atol=1e-9)
    assert_allclose(pursuit(form(1j * A), y).coef, -1j * coef, atol=1e-9)


@each_field
@each_pursuit
@pytest.mark.parametrize("noise", [0.0, 0.5])
@pytest.mark.parametrize("factor", [1e-5, 1e8, 1e-200, 1e200])
def test_the_unit_of_the_signal_does_not_matter(field, pursuit, noise, factor):
    A, _, y = planted(3, 30, 80, 5, field)
    plain, scaled = pursuit(A, y, noise=noise), pursuit(A, factor * y, noise=factor * noise)
    assert_allclose(scaled.coef / factor, plain.coef, atol=1e-10)
    assert scaled.optimal == plain.optimal


@each_field
@each_pursuit
@pytest.mark.parametrize("factor", [1e-40, 1e40])
def test_the_unit_of_the_matrix_does_not_matter(field, pursuit, factor):
    A, coef, y = planted(3, 30, 80, 4, field)
    assert_allclose(pursuit(factor * A, y).coef * factor, coef, atol=1e-9)


def test_small_coefficients_beside_large_ones_are_found():
    A, _, _ = planted(0, 60, 150, 0)
    coef = np.append(np.logspace(0, -8, 9), np.zeros(141))
    assert_allclose(basis_pursuit(A, A @ coef).coef, coef, rtol=1e-6)


def test_rounding_in_single_precision_is_not_fitted():
    A, coef, y = planted(0, 60, 150, 6)
    recovery = basis_pursuit(A.astype(np.float32), y.astype(np.float32))
    assert_array_equal(recovery.coef != 0, coef != 0)
    assert_allclose(recovery.coef, coef, atol=1e-6)


def test_layout_and_container_do_not_matter():
    A, coef, _ = planted(0, 30, 80, 4)
    A = np.sign(A)
    A.flags.writeable = False
    forms = [np.asfortranarray(A), np.repeat(A, 2, axis=1)[:, ::2], A.astype(np.int8)]
    for form in [A, *forms, A.tolist(), pd.DataFrame(A), sparse.coo_matrix(A)]:
        assert_allclose(basis_pursuit(form, pd.Series(A @ coef)).coef, coef, atol=1e-12)


def test_thread_count_changes_no_digit():
    A, coef, y = planted(0, 520, 2100, 40)
    with threadpool_limits(2):
        threaded = basis_pursuit(A, y)
    assert_allclose(threaded.coef, coef, atol=1e-12)
    assert_array_equal(basis_pursuit(A, y).dual, threaded.dual)


AWKWARD = {
    "signs": np.sign,
    "zeros and ones": lambda A: 1.0 * (A > 0.5),
    "zero and repeated atoms": lambda A: np.hstack([0 * A, A, A, -A]),
    "nearly repeated atoms": lambda A: np.hstack([A, A + 1e-7 * A[::-1]]),
    "dependent and zero rows": lambda A: np.vstack([A, A[:5] + A[5:10], 0 * A[:2]]),
    "more rows than atoms": np.transpose,
    "uneven rows": lambda A: A * np.logspace(0, -4, len(A))[:, None],
    "uneven atoms": lambda A: A * np.logspace(2, -2, A.shape[1]),
    "an offset": lambda A: A + 100,
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("n_nonzero", [3, 20])
def test_awkward_matrices_get_the_least_norm(kind, n_nonzero):
    rng = np.random.default_rng(0)
    A = AWKWARD[kind](normal(rng, (25, 60)))
    y = A[:, rng.choice(A.shape[1], n_nonzero, replace=False)].sum(axis=1)
    least = np.abs(linear_program(A, y)).sum()
    for phase in (1, np.exp(1j)):
        recovery = basis_pursuit(phase * A, y)
        assert_proven(recovery, phase * A, y)
        assert np.abs(recovery.coef).sum() == pytest.approx(least, rel=2e-6)
        for noise in np.array([1e-7, 0.05]) * np.linalg.norm(y):
            assert_proven(basis_pursuit(phase * A, y, noise), phase * A, y, noise)


@each_pursuit
def test_the_first_of_equal_atoms_takes_their_weight(pursuit):
    A, coef, y = planted(0, 30, 70, 4)
    found = pursuit(np.hstack([0 * A, A, A, -A]), y).coef
    assert_allclose(found, np.concatenate([0 * coef, coef, 0 * coef, 0 * coef]), atol=1e-12)


def test_close_frequencies_are_told_apart():
    A = np.exp(2j * np.pi * np.outer(np.arange(24), np.arange(400)) / 400)
    coef = np.zeros(400, complex)
    coef[[40, 75, 300]] = 1, 2j, -0.5
    assert_allclose(basis_pursuit(A, A @ coef).coef, coef, atol=1e-8)


@each_form
@each_pursuit
def test_zero_is_the_answer_when_noise_explains_everything(form, pursuit):
    A, _, y = planted(0, 10, 30, 3)
    for recovery in (pursuit(form(A), 0 * y), pursuit(form(A), y, noise=np.linalg.norm(y) + 1e-9)):
        assert not recovery.coef.any()
        assert recovery.optimal == (pursuit is basis_pursuit)


@each_form
@each_field
def test_an_infeasible_system_names_the_noise_that_it_needs(form, field):
    A, _, y = planted(0, 10, 30, 3, field)
    A, y = np.vstack([A, A[0]]), np.append(y, y[0] + np.sqrt(2))
    for noise in (0.0, 0.99):
        with pytest.raises(ValueError, match=r"infeasible.* closer to y than 1, and noise is"):
            basis_pursuit(form(A), y, noise)
    assert_proven(basis_pursuit(form(A), y, 1.01), A, y, 1.01)
    with pytest.raises(ValueError, match="infeasible"):
        basis_pursuit(form(0 * A), y)


def test_a_large_infeasible_system_is_refused_too():
    A = sparse.eye_array(3000, 2999)
    with pytest.raises(ValueError, match=r"infeasible.* than 1,"):
        basis_pursuit(A, np.ones(3000))


def test_a_large_operator_that_runs_out_of_steps_says_so():
    sensing = CompressedSensing(8000, 1000, random_state=0)
    coef = planted(0, 1, 8000, 100)[1]
    y = sensing.measure(coef)
    with pytest.warns(ConvergenceWarning, match="proven optimal only to"):
        assert not basis_pursuit(sensing.A, y, max_iter=5).optimal
    assert_allclose(basis_pursuit(sensing.A, y).coef, coef, atol=1e-10)


def test_a_large_sparse_matrix_is_solved_as_it_is():
    rng = np.random.default_rng(0)
    A = sparse.random_array((1500, 6000), density=0.01, rng=rng, data_sampler=rng.standard_normal)
    coef = planted(0, 1, 6000, 60)[1]
    recovery = basis_pursuit(A, A @ coef)
    assert_proven(recovery, A, A @ coef)
    assert_allclose(recovery.coef, coef, atol=1e-9)


@each_form
@each_pursuit
@pytest.mark.parametrize(("bad", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_values_that_are_not_finite_are_named(form, pursuit, bad, name):
    A, _, y = planted(0, 10, 30, 3)
    with pytest.raises(ValueError, match=f"y contains {name}"):
        pursuit(form(A), np.append(y[1:], bad))
    A[4, 7] = bad
    with pytest.raises(ValueError, match=f"A contains {name}"):
        pursuit(form(A), 0 * y)


@each_pursuit
@pytest.mark.parametrize(
    ("A", "y", "options", "message"),
    [
        (np.eye(3), np.ones(4), {}, r"y has shape \(4,\), but A has 3 rows"),
        (np.eye(3), np.ones((3, 2)), {}, "one signal"),
        (np.ones(3), np.ones(3), {}, r"its shape is \(3,\)"),
        (np.ones((3, 0)), np.ones(3), {}, r"its shape is \(3, 0\)"),
        ([["a"]], [1], {}, "A must hold real or complex numbers"),
        (1e200 * np.eye(3), np.ones(3), {}, "Rescale it"),
        (np.eye(3), np.ones(3), {"noise": -1}, "noise must be"),
        (np.eye(3), np.ones(3), {"noise": np.nan}, "noise must be"),
        (LinearOperator((3, 3), lambda x: x), np.ones(3), {}, "without rmatvec"),
        (
            LinearOperator((8, 8), fft.dct, fft.idct, dtype=float),
            np.ones(8),
            {},
            "not the conjugate",
        ),
        (LinearOperator((8, 8), fft.fft, fft.ifft, dtype=float), np.ones(8), {}, "dtype=complex"),
    ],
)
def test_bad_input_gets_a_clear_error(pursuit, A, y, options, message):
    with pytest.raises(ValueError, match=message):
        pursuit(A, y, **options)
