import itertools

import numpy as np
import pytest
from scipy import linalg, sparse

from pared.sparse import mutual_coherence, restricted_isometry
from tests.sparse.systems import each_field, each_form, planted


def distortion(A, columns):
    part = A[:, list(columns)]
    return np.linalg.norm(part.conj().T @ part - np.eye(len(columns)), 2)


def random_matrix(seed, field):
    return planted(seed, 8, 12, 0, field)[0] / (4 if field is complex else np.sqrt(8))


@each_form
@each_field
@pytest.mark.parametrize("k", [1, 2, 4, 11, 12])
def test_small_cases_are_exact(form, field, k):
    A = random_matrix(0, field)
    expected = max(distortion(A, each) for each in itertools.combinations(range(12), k))
    delta = restricted_isometry(form(A), k)
    assert delta.exact
    assert delta.lower_bound == delta.upper_bound == pytest.approx(expected)
    assert distortion(A, delta.columns) == pytest.approx(expected)


@each_field
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("k", [3, 5])
def test_bounds_enclose_the_constant_and_the_search_comes_close(field, seed, k):
    A = random_matrix(seed, field)
    truth, bounds = restricted_isometry(A, k).lower_bound, restricted_isometry(A, k, max_subsets=0)
    assert not bounds.exact
    assert 0.9 * truth <= bounds.lower_bound <= truth + 1e-12 <= bounds.upper_bound
    assert len(set(bounds.columns)) == k
    assert distortion(A, bounds.columns) == pytest.approx(bounds.lower_bound)


def test_spikes_and_hadamard_rows_have_their_known_values():
    A = np.hstack([np.eye(64), linalg.hadamard(64) / 8])
    assert mutual_coherence(A) == pytest.approx(1 / 8)
    assert restricted_isometry(A, 2).upper_bound == pytest.approx(1 / 8)
    # Four spikes and four rows can agree in every sign.
    bounds = restricted_isometry(A, 8)
    assert (bounds.lower_bound, bounds.upper_bound) == pytest.approx((4 / 8, 7 / 8))


def test_bounds_that_meet_are_exact():
    delta = restricted_isometry(np.eye(100), 20)
    assert (delta.exact, delta.upper_bound) == (True, 0)


def test_zero_and_repeated_atoms_have_defined_answers():
    with_zero, repeated = np.eye(4, 5), np.eye(4)[:, [0, 1, 2, 3, 1]]
    assert (mutual_coherence(with_zero), mutual_coherence(repeated)) == (0, 1)
    assert restricted_isometry(with_zero, 1).lower_bound == 1
    assert restricted_isometry(repeated, 2).lower_bound == pytest.approx(1)
    assert len(restricted_isometry(repeated, 99).columns) == 5
    assert mutual_coherence([[2.0]]) == 0


@each_form
@each_field
def test_coherence_is_the_largest_cosine_whatever_the_lengths(form, field):
    A = planted(0, 6, 1100, 0, field)[0]
    units = A / np.linalg.norm(A, axis=0)
    expected = np.abs(np.triu(units.conj().T @ units, 1)).max()
    assert mutual_coherence(form(A * np.logspace(-9, 9, 1100))) == pytest.approx(expected)


def test_bad_input_gets_a_clear_error():
    with pytest.raises(ValueError, match="k must be an integer of at least 1"):
        restricted_isometry(np.eye(3), 0)
    with pytest.raises(ValueError, match="A contains NaN"):
        mutual_coherence([[1, np.nan]])
    with pytest.raises(MemoryError, match="dense array of 1,000,000 by 1,000,000"):
        restricted_isometry(sparse.eye_array(10**6), 2)
