import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.sparse import csr_array
from sklearn import decomposition

from pared.sparse import sparse_encode

ALGORITHMS = ["lasso", "omp", "ols", "lars", "threshold"]
GREEDY = ["omp", "ols", "lars"]


def problem(n_rows=30, n_columns=20, n_atoms=70, seed=0):
    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal((n_atoms, n_columns))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    return rng.standard_normal((n_rows, n_columns)), atoms


@st.composite
def awkward_problems(draw):
    """Any shape, with atoms that tie, repeat, vanish, nearly align or differ widely in length."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_columns, n_atoms = draw(st.integers(1, 30)), draw(st.integers(1, 140))
    X, atoms = rng.standard_normal((20, n_columns)), rng.standard_normal((n_atoms, n_columns))
    kind = draw(st.sampled_from(["plain", "whole", "aligned", "flat"]))
    if kind == "whole":
        X, atoms = X.round(), atoms.round()
    elif kind == "aligned":
        X, atoms = X + 100, atoms + 100
    elif kind == "flat":
        atoms = atoms[:, :3] @ rng.standard_normal((min(n_columns, 3), n_columns))
    if draw(st.booleans()):
        atoms = atoms[rng.integers(n_atoms, size=n_atoms)] * rng.choice([1, -1, 0, 2], (n_atoms, 1))
    if draw(st.booleans()):
        atoms *= 10 ** rng.uniform(-3, 3, (n_atoms, 1))
    X[0], X[1] = 0, atoms[0] + atoms[-1]
    return X * draw(st.sampled_from([1, 1e-5, 1e8])), atoms


def assert_optimal(X, atoms, codes, alpha, positive=False):
    """No correlation with the residual exceeds alpha, and those of the atoms in use equal it."""
    correlations, lengths = (X - codes @ atoms) @ atoms.T, np.linalg.norm(atoms, axis=1)
    slack = 1e-12 * np.outer(np.linalg.norm(X, axis=1) + abs(codes) @ lengths, lengths)
    assert ((correlations if positive else abs(correlations)) <= alpha + slack).all()
    assert (abs(correlations - alpha * np.sign(codes)) <= slack)[codes != 0].all()
    assert not positive or codes.min() >= 0


def greedy_by_least_squares(x, atoms, n_atoms, look_ahead):
    def fit(chosen):
        coef = np.linalg.lstsq(atoms[chosen].T, x)[0]
        return coef, x - coef @ atoms[chosen]

    chosen, residual, code = [], x, np.zeros(len(atoms))
    for _ in range(n_atoms):
        if look_ahead:
            scores = [-np.linalg.norm(fit([*chosen, j])[1]) for j in range(len(atoms))]
        else:
            scores = abs(atoms @ residual) / np.linalg.norm(atoms, axis=1)
        chosen.append(np.argmax(scores))
        code[chosen], residual = fit(chosen)
    return code


@settings(max_examples=300)
@given(awkward_problems(), st.sampled_from([0, 1e-9, 1e-4, 0.01, 0.3, 2]), st.booleans())
def test_l1_codes_are_optimal(inputs, share, positive):
    X, atoms = inputs
    alpha = share * np.median(abs(X @ atoms.T).max(axis=1))
    codes = sparse_encode(X, atoms, alpha=alpha, positive=positive)
    assert_optimal(X, atoms, codes, alpha, positive)


@settings(max_examples=150)
@given(awkward_problems(), st.sampled_from(["omp", "ols"]), st.sampled_from([1, 3, 10, 1000]))
def test_greedy_codes_are_least_squares_and_stop_only_when_full_or_done(inputs, algorithm, limit):
    X, atoms = inputs
    codes = sparse_encode(X, atoms, algorithm, n_nonzero_coefs=limit)
    counts = np.count_nonzero(codes, axis=1)
    assert counts.max() <= min(limit, np.linalg.matrix_rank(atoms))
    assert_optimal(X[counts < limit], atoms, codes[counts < limit], alpha=0)
    for x, code in zip(X, codes, strict=True):
        assert_optimal(x[None], atoms[code != 0], code[None, code != 0], alpha=0)


@settings(max_examples=100)
@given(awkward_problems(), st.sampled_from([1, 3, 1000]))
def test_least_angle_codes_keep_their_atoms_level_and_highest(inputs, limit):
    X, atoms = inputs
    codes = sparse_encode(X, atoms, "lars", n_nonzero_coefs=limit)
    correlations = abs((X - codes @ atoms) @ atoms.T)
    below_highest = correlations.max(axis=1, keepdims=True) - correlations
    assert np.count_nonzero(codes, axis=1).max() <= limit
    assert (below_highest <= 1e-6 * abs(X @ atoms.T).max(axis=1, keepdims=True))[codes != 0].all()


@pytest.mark.parametrize("algorithm", ["omp", "ols"])
def test_greedy_codes_match_a_slow_reference_on_atoms_of_any_length(algorithm):
    X, atoms = problem(n_rows=5)
    atoms *= np.geomspace(0.01, 100, len(atoms))[:, None]
    expected = [greedy_by_least_squares(x, atoms, 6, algorithm == "ols") for x in X]
    assert_allclose(sparse_encode(X, atoms, algorithm, n_nonzero_coefs=6), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "lasso_lars", "alpha": 0.3},
        {"algorithm": "lasso_cd", "alpha": 0.8, "positive": True},
        {"algorithm": "omp"},
        {"algorithm": "omp", "n_nonzero_coefs": 8},
        {"algorithm": "lars", "n_nonzero_coefs": 4},
        {"algorithm": "threshold", "alpha": 0.5},
        {"algorithm": "threshold", "positive": True},
    ],
    ids=str,
)
def test_codes_match_scikit_learn(options):
    X, atoms = problem()
    expected = decomposition.sparse_encode(X, atoms, **options)
    assert_allclose(sparse_encode(X, atoms, **options), expected, atol=1e-5)


def test_a_penalty_that_is_tiny_beside_the_rows_gives_the_least_l1_norm():
    X, atoms = problem(n_rows=5)
    codes = sparse_encode(X * 1e8, atoms, alpha=0.1) / 1e8
    both_signs = np.hstack([atoms.T, -atoms.T])
    least = [linprog(np.ones(2 * len(atoms)), A_eq=both_signs, b_eq=x).fun for x in X]
    assert_allclose(abs(codes).sum(axis=1), least, rtol=1e-6)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("scale", [1e-100, 1e-5, 1e8, 1e100])
def test_codes_scale_with_the_rows(algorithm, scale):
    X, atoms = problem()
    expected = sparse_encode(X, atoms, algorithm, alpha=0.2, n_nonzero_coefs=8)
    codes = sparse_encode(X * scale, atoms, algorithm, alpha=0.2 * scale, n_nonzero_coefs=8)
    assert_allclose(codes / scale, expected, atol=1e-10)


@pytest.mark.parametrize("algorithm", GREEDY)
def test_an_exactly_sparse_row_gets_no_further_atoms(algorithm):
    _, atoms = problem(n_columns=40)
    planted = np.zeros((1, len(atoms)))
    planted[0, [3, 30, 69]] = [1, -2, 1.5]
    codes = sparse_encode(planted @ atoms, atoms, algorithm, n_nonzero_coefs=1000)
    assert_allclose(codes, planted)


@pytest.mark.parametrize("algorithm", ["omp", "ols"])
def test_a_tolerance_stops_at_the_first_code_that_is_good_enough(algorithm):
    X, atoms = problem()
    X[0] *= 0.01
    codes = sparse_encode(X, atoms, algorithm, tol=2.0)
    counts = np.count_nonzero(codes, axis=1)
    assert counts[0] == 0
    assert (((X - codes @ atoms) ** 2).sum(axis=1) <= 2).all()
    for x, count in zip(X[1:], counts[1:], strict=True):
        shorter = sparse_encode([x], atoms, algorithm, n_nonzero_coefs=count - 1, tol=2.0)
        assert ((x - shorter @ atoms) ** 2).sum() > 2


@pytest.mark.parametrize("algorithm", ["lasso", *GREEDY])
def test_the_first_of_equal_atoms_is_used(algorithm):
    X, atoms = problem()
    options = {"alpha": 0.2, "n_nonzero_coefs": 8}
    codes = sparse_encode(X, np.vstack([atoms, -atoms, 0 * atoms]), algorithm, **options)
    assert_allclose(codes[:, : len(atoms)], sparse_encode(X, atoms, algorithm, **options))
    assert not codes[:, len(atoms) :].any()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_format_threads_and_memory_order_change_nothing(algorithm):
    X, atoms = problem(n_rows=1000)
    dense = sparse_encode(X, atoms, algorithm, n_jobs=1)
    sparse = sparse_encode(np.asfortranarray(X), atoms, algorithm, sparse_output=True, n_jobs=3)
    assert isinstance(sparse, csr_array)
    assert sparse.has_canonical_format
    assert sparse.nnz == np.count_nonzero(dense)
    assert_array_equal(sparse.toarray(), dense)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("n_rows", [1, 30])
def test_a_few_rows_get_the_codes_that_they_get_among_many(algorithm, n_rows):
    X, atoms = problem(n_rows=200, n_atoms=1300)
    atoms *= np.geomspace(0.5, 2, len(atoms))[:, None]
    atoms[5], atoms[7] = 0, atoms[-1]
    options = {"alpha": 0.5, "n_nonzero_coefs": 6}
    expected = sparse_encode(X, atoms, algorithm, **options)[:n_rows]
    assert_allclose(sparse_encode(X[:n_rows], atoms, algorithm, **options), expected, atol=1e-10)


def test_float32_rows_get_the_float64_codes_rounded():
    X, atoms = (each.astype(np.float32) for each in problem())
    exact = sparse_encode(X.astype(float), atoms.astype(float))
    assert_array_equal(sparse_encode(X, atoms), exact.astype(np.float32), strict=True)


@pytest.mark.parametrize(
    ("X", "atoms", "options", "message"),
    [
        ([[1, 2]], [[1, 2, 3]], {}, "X has 2 columns and the dictionary has 3"),
        ([1, 2], [[1, 2]], {}, "Expected 2D array"),
        ([[1, np.nan]], [[1, 2]], {}, "X contains NaN"),
        ([[1, 2]], [[np.inf, 2]], {}, "dictionary contains infinity"),
        ([[1, 1e200]], [[1, 2]], {}, "too large"),
        ([[1, 2]], [[1, 2]], {"algorithm": "best"}, "algorithm must be one of"),
        ([[1, 2]], [[1, 2]], {"n_jobs": 0}, "n_jobs must be"),
        ([[1, 2]], [[1, 2]], {"alpha": -1}, "alpha must be"),
        ([[1, 2]], [[1, 2]], {"algorithm": "omp", "n_nonzero_coefs": 0}, "n_nonzero_coefs must"),
        ([[1, 2]], [[1, 2]], {"algorithm": "omp", "positive": True}, "Positive codes need"),
    ],
)
def test_bad_input_is_named(X, atoms, options, message):
    with pytest.raises(ValueError, match=message):
        sparse_encode(X, atoms, **options)


def test_a_few_greedy_codes_need_no_whole_gram_matrix():
    X, atoms = problem(n_rows=2, n_columns=3, n_atoms=500_000)
    codes = sparse_encode(X, atoms, "omp", n_nonzero_coefs=3, sparse_output=True)
    assert_allclose(codes @ atoms, X)


def test_a_dictionary_too_large_for_its_gram_matrix_is_refused():
    with pytest.raises(MemoryError, match="Gram matrix of 2,000,000 atoms needs"):
        sparse_encode([[1.0]], np.ones((2_000_000, 1)))
