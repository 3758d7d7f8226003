import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model

from pared.sparse import Lasso, lasso_path, ridge_path
from tests.sparse.problems import assert_optimal, regression

PROBLEMS = [(60, 10, np.asarray), (30, 200, np.asarray), (60, 20, sparse.csc_array)]
each_problem = pytest.mark.parametrize(("n_rows", "n_columns", "form"), PROBLEMS)


@each_problem
@pytest.mark.parametrize(("n_targets", "positive"), [(0, False), (0, True), (1, False), (3, False)])
def test_lasso_path_agrees_with_scikit_learn(n_rows, n_columns, form, n_targets, positive):
    X, y = regression(0, n_rows, n_columns, density=0.7)
    y = np.column_stack([y, X[:, 0] - y, X[:, 5]])[:, :n_targets] if n_targets else y
    options = {"alphas": 6, "eps": 0.02, "positive": positive, "tol": 1e-12}
    ours = lasso_path(form(X), y, return_n_iter=True, **options)
    theirs = linear_model.lasso_path(X, y, max_iter=10**5, **options)
    for our_part, their_part in zip(ours[:3], theirs, strict=True):
        np.testing.assert_allclose(our_part, their_part, atol=1e-7, strict=True)
    assert len(ours[3]) == 6


@pytest.mark.parametrize("copies", [1, 300])
def test_wide_path_is_exact_at_the_default_tolerance(copies):
    X, y = regression(1, 100, 3000, correlation=0.9)
    X = np.column_stack([X, *[X[:, np.abs(y @ X).argmax()]] * copies]) + 1e3
    weights = np.arange(100) % 3
    alphas, coefs, _ = lasso_path(X, y, fit_intercept=True, sample_weight=weights)
    assert not coefs[:, 0].any()
    assert coefs[:, 1].any()
    for alpha, coef in zip(alphas, coefs.T, strict=True):
        assert_optimal(X, y, coef, alpha, weights)


def test_start_changes_nothing_and_is_checked():
    X, y = regression(2, 40, 8)
    alphas, coefs, _ = lasso_path(X, y, alphas=[0.1, 0, 1], coef_init=np.ones(8))
    assert alphas.tolist() == [1, 0.1, 0]
    np.testing.assert_allclose(coefs, lasso_path(X, y, alphas=alphas)[1], atol=1e-12)
    with pytest.raises(ValueError, match="coef_init"):
        lasso_path(X, y, coef_init=np.ones(7))


@pytest.mark.parametrize("path", [lasso_path, ridge_path])
def test_bad_input_is_named(path):
    X, y = regression(2, 10, 3)
    for alphas in (0, [], [1, -1], 0.5):
        with pytest.raises(ValueError, match="alphas"):
            path(X, y, alphas=alphas)
    X[2, 2] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        path(X, y)


@each_problem
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_ridge_path_agrees_with_ridge(n_rows, n_columns, form, fit_intercept):
    X, y = regression(3, n_rows, n_columns, density=0.5)
    y, weights = np.column_stack([y, X[:, 0] - y]), np.linspace(0, 9, n_rows)
    offset = 1e8 * fit_intercept
    alphas, coefs = ridge_path(
        form(X + offset), y, alphas=4, fit_intercept=fit_intercept, sample_weight=weights
    )
    for place, alpha in enumerate(alphas):
        ridge = linear_model.Ridge(alpha, fit_intercept=fit_intercept).fit(X, y, weights)
        np.testing.assert_allclose(coefs[..., place], ridge.coef_, atol=1e-6)


def test_ridge_at_zero_is_the_shortest_least_squares_solution():
    X, y = regression(4, 30, 5)
    X = np.column_stack([X, X[:, 0] + X[:, 1], np.zeros(30)])
    np.testing.assert_allclose(
        ridge_path(X, y, alphas=[0])[1][:, 0], np.linalg.pinv(X) @ y, atol=1e-10
    )


def test_ridge_keeps_a_small_column_beside_a_huge_one():
    X, y = regression(5, 3000, 3)
    units = np.array([1e13, 1, 1])
    coefs = ridge_path(X * units, y, alphas=[0])[1][:, 0]
    np.testing.assert_allclose(coefs * units, np.linalg.lstsq(X, y)[0], rtol=1e-6)


@pytest.fixture(scope="module")
def prostate(outside_data):
    """Table 3.3 of "The Elements of Statistical Learning", and a way to recompute a column."""
    rows = pd.read_csv(outside_data / "reference" / "prostate.csv")
    table = pd.read_csv(outside_data / "reference" / "prostate_esl_table3_3.csv", index_col=0)
    X = rows[table.index[1:9]]
    X, y = ((X - X.mean()) / X.std()).to_numpy(), rows["lpsa"].to_numpy()
    train = (rows["train"] == "T").to_numpy()

    def column(coef):
        intercept = y[train].mean() - X[train].mean(axis=0) @ coef
        return np.array([intercept, *coef, np.mean((X @ coef + intercept - y)[~train] ** 2)])

    return X[train], y[train], column, table.fillna(0).iloc[:10]


def test_prostate_least_squares(prostate):
    X, y, column, table = prostate
    by_ridge = ridge_path(X, y, alphas=[0], fit_intercept=True)[1][:, 0]
    np.testing.assert_array_equal(column(by_ridge).round(3), table["LS"])
    np.testing.assert_array_equal(column(Lasso(0).fit(X, y).coef_).round(3), table["LS"])


def test_prostate_lasso(prostate):
    X, y, column, table = prostate
    coef = Lasso(0.2092).fit(X / X.std(axis=0), y).coef_ / X.std(axis=0)
    np.testing.assert_array_equal(column(coef).round(3), table["Lasso"])
    np.testing.assert_array_equal(column(coef) == 0, table["Lasso"] == 0)


def test_prostate_ridge(prostate):
    """The book does not print its penalty, and no penalty gives its figures exactly."""
    X, y, column, table = prostate
    ours = column(ridge_path(X, y, alphas=[24.34], fit_intercept=True)[1][:, 0])
    assert np.abs(ours - table["Ridge"])[1:9].max().round(4) <= 0.0013
    assert ours[[0, -1]].round(3).tolist() == [2.464, 0.491]
