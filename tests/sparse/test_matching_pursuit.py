import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import orthogonal_mp

from pared.sparse import CompressedSensing, matching_pursuit
from tests.sparse.systems import each_field, each_form, planted


def obvious_pursuit(A, y, n_nonzero):
    chosen, coef = [], np.zeros(A.shape[1], A.dtype)
    for _ in range(n_nonzero):
        cosines = np.abs(A.conj().T @ (y - A @ coef)) / np.linalg.norm(A, axis=0)
        chosen.append(cosines.argmax())
        coef[chosen] = np.linalg.lstsq(A[:, chosen], y)[0]
    return coef


@each_form
@each_field
def test_agrees_with_the_obvious_loop_on_uneven_atoms(form, field):
    A, _, y = planted(0, 30, 80, 30, field)
    A *= np.logspace(-3, 3, 80)
    recovery, expected = matching_pursuit(form(A), y, 12), obvious_pursuit(A, y, 12)
    assert_allclose(recovery.coef, expected, rtol=1e-7)
    assert recovery.residual == pytest.approx(np.linalg.norm(A @ expected - y))
    assert not recovery.optimal


def test_agrees_with_scikit_learn_on_hundreds_of_unit_atoms():
    A, _, y = planted(0, 320, 400, 400)
    A /= np.linalg.norm(A, axis=0)
    expected = orthogonal_mp(A, y, n_nonzero_coefs=270)
    assert_allclose(matching_pursuit(A, y, n_nonzero_coefs=270).coef, expected, atol=1e-8)


@each_field
def test_a_large_array_tells_apart_atoms_that_single_precision_cannot(field):
    A, _, y = planted(0, 200, 700, 100, field)
    A = np.hstack([A, A + 1e-8 * A[::-1]])
    assert_allclose(matching_pursuit(A, y, 20).coef, obvious_pursuit(A, y, 20), rtol=1e-7)


@pytest.mark.parametrize("likeness", [0, 3, 1e4])
def test_a_tall_array_agrees_with_the_obvious_loop_however_alike_its_atoms_are(likeness):
    A, _, y = planted(0, 4000, 20, 20)
    A = (A + likeness * A[:, :1]) * np.logspace(-3, 3, 20)
    y += np.cos(np.arange(4000))
    expected = obvious_pursuit(A, y, 8)
    recovery = matching_pursuit(A, y, 8)
    assert_allclose(recovery.coef, expected, rtol=1e-7)
    assert_allclose(matching_pursuit(A, y, noise=1.000001 * recovery.residual).coef, recovery.coef)


@pytest.mark.parametrize("extra", [lambda A: A[:, :0], lambda A: A[:, :1], lambda A: 0 * A[:, :1]])
def test_a_tall_array_gets_no_atoms_beyond_those_that_fit(extra):
    A, coef, y = planted(0, 4000, 20, 3)
    found = matching_pursuit(np.hstack([A, extra(A)]), y).coef
    assert np.count_nonzero(found) == 3
    assert_allclose(found[:20], coef, rtol=1e-12)


def test_it_stops_as_soon_as_the_residual_is_within_the_noise():
    A, _, y = planted(0, 30, 80, 30)
    recovery = matching_pursuit(A, y, noise=5.0)
    one_fewer = matching_pursuit(A, y, np.count_nonzero(recovery.coef) - 1)
    assert recovery.residual <= 5 < one_fewer.residual


def test_more_nonzeros_than_atoms_gives_least_squares():
    A, _, y = planted(0, 30, 6, 6)
    y += np.arange(30)
    assert_allclose(matching_pursuit(A, y, 100).coef, np.linalg.lstsq(A, y)[0])
    assert np.count_nonzero(matching_pursuit(np.hstack([A, A, 0 * A]), y, 100).coef) == 6
    assert not matching_pursuit(0 * A, y).coef.any()


def test_nearly_parallel_atoms_keep_their_digits():
    A, coef, _ = planted(0, 30, 8, 8)
    A = 1 + 1e-4 * A
    assert_allclose(matching_pursuit(A, A @ coef).coef, coef, atol=1e-9)


def test_a_large_operator_needs_no_exact_lengths():
    sensing = CompressedSensing(5000, 2100, random_state=0)
    coef = planted(0, 1, 5000, 20)[1]
    assert_allclose(matching_pursuit(sensing.A, sensing.measure(coef)).coef, coef, atol=1e-12)


@pytest.mark.parametrize("count", [0, 2.5, True])
def test_the_count_must_be_a_positive_integer(count):
    with pytest.raises(ValueError, match="n_nonzero_coefs must be an integer"):
        matching_pursuit(np.eye(3), np.ones(3), count)
