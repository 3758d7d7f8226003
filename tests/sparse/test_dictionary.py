import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import decomposition
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from pared._maps._sparse_code import SparseCodeMap
from pared.sparse import DictionaryLearning, sparse_encode
from tests.contract import assert_keeps_contract


def planted(n_rows=1500, n_columns=20, n_atoms=50, per_row=3, seed=0, rarest=1.0):
    """Rows that mix a few random atoms, the last being `rarest` times as likely as the first."""
    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal((n_atoms, n_columns))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    waits = rng.exponential(size=(n_rows, n_atoms)) / np.geomspace(1, rarest, n_atoms)
    codes = rng.standard_normal(waits.shape) * (waits.argsort().argsort() < per_row)
    return codes @ atoms + 0.01 * rng.standard_normal((n_rows, n_columns)), atoms


def worst_match(model, atoms):
    return abs(atoms @ model.components_.T).max(axis=1).min()


def objective(X, atoms, alpha):
    codes = sparse_encode(X, atoms, alpha=alpha)
    return ((X - codes @ atoms) ** 2).sum() / 2 + alpha * abs(codes).sum()


def test_keeps_the_estimator_contract():
    assert_keeps_contract(DictionaryLearning(alpha=0.1, max_iter=10, tol=0))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("shape", "alpha", "rarest"),
    [
        ((1500, 20, 50, 3), 0.1, 1),
        ((1500, 20, 50, 3), 0.001, 1),
        ((6000, 40, 100, 4), 0.2, 1),
        ((4000, 20, 30, 3), 0.1, 0.05),
        ((250, 10, 8, 2), 0.1, 1),
    ],
)
def test_recovers_a_planted_dictionary(shape, alpha, rarest, seed):
    X, atoms = planted(*shape, seed, rarest)
    model = DictionaryLearning(len(atoms), alpha=alpha, random_state=seed).fit(X)
    assert worst_match(model, atoms) > 0.99
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1)


@pytest.mark.parametrize("rows_per_call", [20, 3000])
def test_partial_fit_recovers_it_from_a_stream(rows_per_call):
    X, atoms = planted(n_rows=24_000, n_atoms=30)
    model = DictionaryLearning(30, alpha=0.2, random_state=0)
    for start in range(0, len(X), rows_per_call):
        model.partial_fit(X[start : start + rows_per_call])
    assert worst_match(model, atoms) > 0.99


def test_partial_fit_goes_on_from_fit_and_leaves_earlier_results_alone():
    X, atoms = planted()
    model = DictionaryLearning(50, alpha=0.1, random_state=0).fit(X)
    before, saved, n_steps = model.components_, model.components_.copy(), model.n_steps_
    model.partial_fit(X[:100])
    assert model.n_steps_ == n_steps + 1
    assert worst_match(model, atoms) > 0.99
    assert_array_equal(before, saved)
    assert not np.array_equal(model.components_, saved)


def test_transform_follows_atoms_that_were_edited_in_place():
    X, _ = planted(n_rows=100)
    model = DictionaryLearning(8, alpha=0.1, random_state=0).partial_fit(X)
    model.transform(X)
    model.components_[0] = X[0]
    assert_allclose(model.transform(X), sparse_encode(X, model.components_, "omp"))


def test_dead_and_repeated_atoms_are_replaced():
    X, atoms = planted(n_atoms=20)
    X, atoms = np.pad(X, [(0, 0), (0, 1)]), np.pad(atoms, [(0, 0), (0, 1)])
    start = atoms.copy()
    start[1], start[2], start[3] = start[0], 0, np.eye(21)[20]
    model = DictionaryLearning(20, alpha=0.1, dict_init=start, random_state=0).fit(X)
    assert worst_match(model, atoms) > 0.99
    assert_allclose(model.components_[4:], atoms[4:], atol=0.05)


def test_scikit_learn_finds_little_to_improve():
    X = load_digits().data[:100] / 16
    model = DictionaryLearning(8, alpha=0.5, random_state=0).fit(X)
    start = {"dict_init": model.components_.copy(), "code_init": np.zeros((100, 8))}
    peer = decomposition.DictionaryLearning(8, alpha=0.5, max_iter=10, **start).fit(X)
    assert model.error_[-1] == pytest.approx(objective(X, model.components_, 0.5))
    assert model.error_[-1] == pytest.approx(peer.error_[-1], rel=1e-3)


def test_threads_and_memory_order_change_nothing():
    X, _ = planted()
    options = {"alpha": 0.2, "max_iter": 4, "tol": 0, "random_state": 0}
    one = DictionaryLearning(200, n_jobs=1, **options).fit(X)
    many = DictionaryLearning(200, n_jobs=3, **options).fit(np.asfortranarray(X))
    assert_array_equal(one.components_, many.components_)
    assert one.n_iter_ == 4


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**27, 2.0**300])
def test_the_unit_of_measure_changes_nothing(scale):
    X, _ = planted(300, 10, 12, 2)
    plain = DictionaryLearning(12, alpha=0.1, random_state=0).fit(X)
    scaled = DictionaryLearning(12, alpha=0.1 * scale, random_state=0).fit(X * scale)
    assert_allclose(scaled.components_, plain.components_, atol=1e-9)


@pytest.mark.parametrize("alpha", [0, 0.1])
@pytest.mark.parametrize("X", [np.zeros((5, 3)), np.ones((5, 3)), [[3.0, 4]], [[1.0], [-2]]])
def test_more_atoms_than_the_rows_can_use(X, alpha):
    model = DictionaryLearning(7, alpha=alpha, transform_n_nonzero_coefs=9, random_state=0).fit(X)
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
    assert_allclose(model.inverse_transform(model.transform(X)), X)


def test_positive_codes_and_atoms():
    X = load_digits().data[:300] - 1
    options = {"positive_code": True, "positive_dict": True, "transform_algorithm": "lasso"}
    model = DictionaryLearning(12, random_state=0, **options).fit(X)
    codes = model.transform(X)
    assert model.components_.min() == codes.min() == 0
    assert np.linalg.norm(X - model.inverse_transform(codes)) < 0.4 * np.linalg.norm(X)


def test_transform_follows_its_parameters_without_a_new_fit():
    X, _ = planted(200, 20, 10)
    model = DictionaryLearning(10, alpha=0.1, random_state=0).fit(X)
    assert_array_equal(model.transform(X), sparse_encode(X, model.components_, "omp"))

    codes = sparse_encode(X, model.components_, alpha=0.1)
    assert_array_equal(model.set_params(transform_algorithm="lasso_lars").transform(X), codes)
    assert_array_equal(model.map_(X), codes)

    halves = np.hstack([codes.clip(min=0), -codes.clip(max=0)])
    assert_array_equal(model.set_params(split_sign=True).transform(X), halves)
    assert len(model.get_feature_names_out()) == 20

    sparse = model.set_params(sparse_output=True).transform(X)
    assert isinstance(sparse, csr_array)
    assert_array_equal(sparse.toarray(), halves)
    assert_allclose(model.inverse_transform(sparse), codes @ model.components_, atol=1e-12)
    with pytest.raises(ValueError, match="X has 10 columns, but a code has 20"):
        model.inverse_transform(codes)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"alpha": 100}, "every code is zero"), ({"alpha": 0.1, "max_iter": 2}, "max_iter=2")],
)
def test_a_fit_that_falls_short_says_so(options, message):
    with pytest.warns(ConvergenceWarning, match=message):
        DictionaryLearning(50, random_state=0, **options).fit(planted()[0])


def test_verbose_reports_each_round(capsys):
    model = DictionaryLearning(5, verbose=True, random_state=0).fit(planted(100)[0])
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == len(model.error_)
    assert lines[0] == f"64 steps: objective {model.error_[0]:.6g}"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_components": 0}, ValueError, "n_components must"),
        ({"alpha": -1}, ValueError, "^alpha must"),
        ({"transform_algorithm": "best"}, ValueError, "transform_algorithm must"),
        ({"positive_code": True}, ValueError, "need transform_algorithm='lasso'"),
        ({"dict_init": np.eye(3)}, ValueError, r"dict_init has shape \(3, 3\)"),
        ({"n_components": 10**7}, MemoryError, "Lower n_components"),
    ],
)
def test_bad_parameters_are_named(options, error, message):
    with pytest.raises(error, match=message):
        DictionaryLearning(**options).fit(np.eye(4))


@pytest.mark.parametrize(
    "fault",
    [
        {"atoms": np.ones(3)},
        {"atoms": np.ones((0, 3))},
        {"atoms": np.eye(3, dtype=np.float32)},
        {"algorithm": "best"},
        {"alpha": np.nan},
        {"max_atoms": 0},
        {"tolerance": -1.0},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_a_damaged_map_is_refused(fault):
    fields = {"atoms": np.eye(3), "split_sign": False, "algorithm": "omp", "alpha": 1.0}
    fields |= {"positive": False, "max_atoms": 1, "tolerance": 0.0}
    with pytest.raises(ValueError, match=next(iter(fault))):
        SparseCodeMap(**fields | fault)


def test_the_example_removes_noise_from_a_photograph(tmp_path):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "denoise_photograph.py")
    before_db, after_db = example["main"](tmp_path / "denoised.png", size=80, atoms_per_side=6)
    assert after_db > before_db + 5
    assert (tmp_path / "denoised.png").read_bytes().startswith(b"\x89PNG")


def test_few_long_rows_learn_within_their_span_what_they_would_in_full(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 4)) @ rng.normal(size=(4, 200)) + 0.1 * rng.normal(size=(30, 200))

    def atoms():
        return DictionaryLearning(4, random_state=0).fit(X).partial_fit(X).components_

    within = atoms()
    monkeypatch.setattr("pared.sparse._dictionary_schedule._MAX_SPAN", 0)
    np.testing.assert_allclose(within, atoms(), atol=1e-8)
