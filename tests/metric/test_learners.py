import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.io
from sklearn.datasets import load_digits, load_wine
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from pared.metric import ITML, LMNN, MMC, NCA
from pared.neighbors import KNeighborsClassifier

every_learner = pytest.mark.parametrize("learner", [NCA, LMNN, ITML, MMC])
either_form = pytest.mark.parametrize("diagonal", [False, True])
X, y = load_wine(return_X_y=True)


def held_out(metric, X, y):
    return KNeighborsClassifier(3, metric=metric).fit(X[::2], y[::2]).score(X[1::2], y[1::2])


def assert_is_a_metric(fitted, X):
    M = fitted.mahalanobis_matrix_
    values = np.linalg.eigvalsh(M)
    assert np.array_equal(M, M.T)
    assert values[-1] > 0
    assert values[0] >= -1e-12 * values[-1]
    steps = X[1:] - X[:-1]
    squares = ((steps @ M) * steps).sum(axis=1)
    np.testing.assert_allclose(
        fitted.pair_distances(X[1:], X[:-1]) ** 2, squares, atol=1e-9 * squares.max()
    )
    np.testing.assert_allclose(
        np.diff(fitted.transform(X), axis=0), steps @ fitted.components_.T, atol=1e-8
    )
    np.testing.assert_allclose(fitted.weights_, M.diagonal())


@every_learner
@either_form
def test_lifts_accuracy_on_raw_wine(learner, diagonal):
    assert held_out("euclidean", X, y) < 0.75
    assert held_out(learner(diagonal=diagonal), X, y) > 0.92


@every_learner
def test_lifts_accuracy_on_digits_among_noise(learner):
    X, y = load_digits(return_X_y=True)
    X = np.c_[X, np.random.default_rng(0).normal(0, 16, X.shape)]

    assert held_out("euclidean", X, y) < 0.4
    assert held_out(learner(), X, y) > 0.95


@pytest.mark.parametrize("learner", [NCA, LMNN])
def test_lifts_accuracy_on_spoken_letters(learner, outside_data):
    data = scipy.io.loadmat(outside_data / "selection" / "Isolet.mat")
    X, y = data["X"][:, ::4], data["Y"].ravel()

    assert held_out(learner(30), X, y) > held_out("euclidean", X, y) + 0.04


@every_learner
@either_form
def test_the_views_of_the_metric_agree(learner, diagonal):
    fitted = learner(diagonal=diagonal).fit(X, y)

    assert_is_a_metric(fitted, X)
    assert fitted.components_.shape == (13, 13)
    assert (np.count_nonzero(fitted.mahalanobis_matrix_) <= 13) == diagonal


@pytest.mark.parametrize("learner", [NCA(), NCA(5), LMNN(5), NCA(5, diagonal=True), ITML(), MMC()])
def test_coordinates_come_in_order_of_falling_variance(learner):
    variances = learner.fit_transform(X, y).var(axis=0)

    assert len(variances) == (getattr(learner, "n_components", None) or 13)
    assert (np.diff(variances) <= 1e-12).all()


@every_learner
def test_units_offsets_dtypes_and_threads_change_nothing(learner):
    X, y = (each[:450] for each in load_digits(return_X_y=True))
    units = np.geomspace(1e-100, 1e100, 64)
    expected = learner(n_jobs=1).fit_transform(X, y)

    for same in (X * 1000, X * units, X + 1e9, np.asfortranarray(X, np.uint8)):
        np.testing.assert_allclose(learner(n_jobs=3).fit_transform(same, y), expected, atol=1e-5)


@every_learner
def test_without_rescaling_only_a_common_unit_changes_nothing(learner):
    X, y = (each[:200] for each in load_digits(return_X_y=True))
    fitted = learner(rescale=False).fit(X, y)

    assert len(set(fitted.scale_) - {np.inf}) == 1
    np.testing.assert_allclose(
        learner(rescale=False).fit_transform(X * 1000, y), fitted.transform(X), atol=1e-6
    )


@every_learner
@pytest.mark.parametrize("wild", [1e12, -1e300])
def test_one_wild_cell_leaves_the_other_columns_their_weight(learner, wild):
    rows = X[::2].copy()
    rows[5, 2] = wild

    assert held_out(learner().fit(rows, y[::2]), X, y) > 0.9


@every_learner
def test_a_row_of_totals_spoils_nothing(learner):
    fitted = learner().fit(np.r_[X[::2], X.sum(axis=0, keepdims=True)], np.r_[y[::2], 0])

    assert held_out(fitted, X, y) > 0.9


@every_learner
@either_form
def test_fits_constant_and_repeated_columns_repeated_rows_and_tiny_classes(learner, diagonal):
    rows = np.c_[X[::9, :3], np.full(20, 7.0), X[::9, 0]]
    rows, labels = np.r_[rows, rows[:8]], np.r_[y[::9], y[::9][:5], 7, 8, 8]
    fitted = learner(diagonal=diagonal).fit(rows, labels)

    assert_is_a_metric(fitted, rows)
    assert fitted.weights_[3] == 0


@every_learner
@either_form
def test_wide_data_need_no_square_matrix(learner, diagonal, monkeypatch):
    labels = np.arange(8) // 4
    rows = np.random.default_rng(0).normal(size=(8, 6000)) + labels[:, None]
    learner().fit(X, y)  # Compiling under tracemalloc is slow.
    tracemalloc.start()
    fitted = learner(diagonal=diagonal, tol=0.1).fit(rows, labels)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak_bytes < 6000**2
    assert held_out(fitted, rows, labels) == 1
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(MemoryError, match="Use transform or weights_"):
        _ = fitted.mahalanobis_matrix_


@pytest.mark.parametrize("learner", [ITML, MMC])
def test_pairs_of_equal_rows_are_passed_over(learner):
    rows = np.r_[X, X[:1]]
    pairs = {"must_link": [[1, 2], [70, 80]], "cannot_link": [[1, 70], [2, 170]]}
    padded = {kind: [*listed, [0, 178], [5, 5]] for kind, listed in pairs.items()}
    fitted = learner().fit(rows, **padded)

    assert_is_a_metric(fitted, rows)
    np.testing.assert_array_equal(fitted.components_, learner().fit(rows, **pairs).components_)


@pytest.mark.parametrize("kind", ["must_link", "cannot_link"])
def test_itml_fits_one_kind_of_pair(kind):
    pairs = np.arange(40).reshape(20, 2)
    fitted = ITML().fit(X, **{kind: pairs})

    first, second = X[pairs.T]
    before = np.linalg.norm((first - second) / fitted.scale_, axis=1).mean()
    assert (fitted.pair_distances(first, second).mean() < before) == (kind == "must_link")


@every_learner
def test_says_when_it_has_not_converged_and_can_report_progress(learner, capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        assert learner(max_iter=2, verbose=True).fit(X[:, :2], y).n_iter_ == 2

    assert caught[0].filename == __file__
    assert "iteration 2: objective" in capsys.readouterr().err


@every_learner
@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (X, np.zeros(178), "one class"),
        (X[:5], np.arange(5), "class of its own"),
        (X, X[:, 0], "Unknown label type"),
        (X, y[1:], "inconsistent numbers"),
        (np.ones((178, 2)), y, "rows of X are the same"),
        (1e308 * np.c_[y - 1], y, "too large"),
    ],
)
def test_refuses_data_with_nothing_to_learn(learner, rows, labels, message):
    fitted = learner().fit(X, y)
    with pytest.raises(ValueError, match=message):
        fitted.fit(rows, labels)
    with pytest.raises(NotFittedError):
        fitted.transform(X)


@pytest.mark.parametrize("learner", [ITML, MMC])
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"must_link": [[0, 1], [2, 178]]}, r"must_link\[1\] is \[2, 178\], which is out of range"),
        ({"cannot_link": [[-1, 3]]}, "out of range"),
        ({"must_link": [[0.5, 1]]}, "pairs of row indices"),
        ({"must_link": [0, 1]}, "pairs of row indices"),
        ({"must_link": [], "cannot_link": []}, "no usable pairs"),
        ({"must_link": [[1, 1]], "cannot_link": [[2, 2]]}, "no usable pairs"),
        ({"y": y, "must_link": [[0, 1]]}, "not both"),
        ({}, "requires y"),
    ],
)
def test_refuses_bad_pairs(learner, given, message):
    with pytest.raises(ValueError, match=message):
        learner().fit(X, **given)


def test_mmc_refuses_pairs_that_leave_it_unbounded():
    with pytest.raises(ValueError, match="no usable cannot-link"):
        MMC().fit(X, must_link=[[0, 1]])
    with pytest.raises(ValueError, match="no usable must-link"):
        MMC(alpha=0).fit(X, cannot_link=[[0, 1]])


@pytest.mark.parametrize(
    "learner",
    [
        NCA(0),
        NCA(14),
        NCA(alpha=-1),
        NCA(diagonal="yes"),
        LMNN(n_neighbors=0),
        LMNN(pull=np.nan),
        LMNN(n_jobs=0.5),
        ITML(gamma=0),
        ITML(max_iter=0),
        MMC(tol=-1),
    ],
    ids=str,
)
def test_names_a_bad_parameter(learner):
    name = str(learner).split("(")[1].split("=")[0]
    with pytest.raises(ValueError, match=name):
        learner.fit(X, y)
