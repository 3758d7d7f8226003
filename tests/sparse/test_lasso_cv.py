import threading

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit

from pared.sparse import Lasso, LassoCV
from pared.sparse._solver import Stopping
from tests.contract import assert_keeps_contract
from tests.sparse.problems import assert_optimal, regression

SPLITTERS = [None, KFold(3, shuffle=True, random_state=0), ShuffleSplit(2, random_state=0)]
PROBLEMS = [(90, 10, np.asarray), (40, 200, np.asfortranarray), (90, 10, sparse.csr_array)]


def test_keeps_the_estimator_contract():
    assert_keeps_contract(LassoCV(alphas=5, tol=1e-12))


@pytest.mark.parametrize("cv", SPLITTERS)
@pytest.mark.parametrize(("n_rows", "n_columns", "form"), PROBLEMS)
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False, "positive": True}])
def test_agrees_with_scikit_learn(cv, n_rows, n_columns, form, options):
    X, y = regression(0, n_rows, n_columns, density=0.6)
    weights = np.linspace(0.2, 5, n_rows)
    options = options | {"alphas": 8, "eps": 0.02, "cv": cv, "tol": 1e-12}
    ours = LassoCV(**options).fit(form(X), y, weights)
    theirs = linear_model.LassoCV(max_iter=10**5, **options).fit(X, y, weights)
    for name in ("alphas_", "alpha_", "mse_path_", "coef_", "intercept_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7)


@pytest.mark.parametrize("cv", [KFold(4), LeaveOneOut()])
def test_errors_are_those_of_refitting_despite_an_outlier_and_a_rare_column(cv):
    X, y = regression(1, 40, 6)
    X[3, 0], X[:, 1], X[:, 2] = 1e9, np.arange(40) == 7, 0.1
    model = LassoCV(alphas=[0.01, 0.3], cv=cv).fit(X, y)
    expected = [
        [
            np.mean((Lasso(alpha).fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2)
            for train, test in cv.split(X)
        ]
        for alpha in (0.3, 0.01)
    ]
    np.testing.assert_allclose(model.mse_path_, expected, rtol=1e-6)


@pytest.mark.parametrize(("n_rows", "n_columns", "form"), PROBLEMS)
def test_offsets_and_units_choose_the_same_model(n_rows, n_columns, form):
    X, y = regression(2, n_rows, n_columns)
    plain = LassoCV(alphas=20, tol=1e-10).fit(X, y)
    assert_optimal(X, y, plain.coef_, plain.alpha_)
    for offset, unit in [(1e8, 1), (0, 1e-30), (0, 1e30)]:
        model = LassoCV(alphas=20, tol=1e-10).fit(form(X * unit + offset), y * unit + offset)
        np.testing.assert_allclose(model.mse_path_ / unit**2, plain.mse_path_, rtol=1e-4)
        np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-6)


@pytest.mark.parametrize("shape", [(6000, 100), (100, 600)])
def test_thread_count_changes_no_bit(shape):
    X, y = regression(3, *shape)
    one, three = (LassoCV(alphas=10, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.mse_path_, three.mse_path_)
    np.testing.assert_array_equal(one.coef_, three.coef_)


def test_groups_and_a_generator_give_the_same_folds():
    X, y = regression(4, 60, 8)
    groups = np.arange(60) % 7
    grouped = LassoCV(cv=GroupKFold(3)).fit(X, y, groups=groups)
    generated = LassoCV(cv=GroupKFold(3).split(X, y, groups)).fit(X, y)
    np.testing.assert_array_equal(grouped.mse_path_, generated.mse_path_)
    with pytest.raises(ValueError, match="used up"):
        generated.fit(X, y)
    counted = LassoCV(cv=3).fit(X, y, groups=groups)
    np.testing.assert_array_equal(counted.mse_path_, grouped.mse_path_)


def test_constant_target_gives_its_value():
    X, _ = regression(5, 30, 4)
    np.testing.assert_array_equal(LassoCV().fit(X, np.full(30, 0.1)).predict(X), 0.1)


def test_fold_without_weight_is_refused():
    with pytest.raises(ValueError, match="fold"):
        LassoCV().fit(*regression(5, 30, 4), sample_weight=np.arange(30) > 10)


def test_one_warning_covers_every_fold():
    with pytest.warns(ConvergenceWarning, match=r"in \d+ fits") as caught:
        LassoCV(alphas=3, max_iter=1).fit(*regression(6, 100, 600))
    assert len(caught) == 1


def test_ctrl_c_stops_the_other_threads_too(monkeypatch):
    solve, solved, interrupted = Stopping.solve, [], threading.Event()

    def solve_or_interrupt(self, solver, alpha):
        if threading.current_thread() is threading.main_thread():
            interrupted.set()
            raise KeyboardInterrupt
        interrupted.wait()
        solved.append(alpha)
        return solve(self, solver, alpha)

    monkeypatch.setattr(Stopping, "solve", solve_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        LassoCV(alphas=20_000, n_jobs=2).fit(*regression(7, 100, 600))
    assert len(solved) < 20_000
