import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from pared.sparse import Lasso
from tests.contract import assert_keeps_contract
from tests.sparse.problems import alpha_max, assert_optimal, centred, duality_gap, regression

# One for each solver: a whole Gram matrix, a working set, and descent on the residual.
KINDS = {"tall": (80, 12, np.asarray), "wide": (40, 300, np.asarray)}
KINDS |= {"sparse": (80, 30, sparse.csr_array), "very tall": (700, 170, np.asarray)}


@pytest.fixture(params=KINDS)
def problem(request):
    n_rows, n_columns, form = KINDS[request.param]
    X, y = regression(0, n_rows, n_columns, density=0.4)
    return X, y, form, 0.05 * alpha_max(X, y)


def exact(alpha, **options):
    return Lasso(alpha, tol=1e-12, **options)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray])
def test_tall_descent_on_every_column_is_optimal(form):
    X, y = regression(2, 900, 171, correlation=0.2)
    X, weights = X + 1e6, np.arange(900.0) % 3
    X[:, 5] = 0.1
    alpha = 1e-4 * alpha_max(X, y, weights)
    model = exact(alpha).fit(form(X), y, weights)
    assert model.coef_[5] == 0
    assert_optimal(X, y, model.coef_, alpha, weights, rtol=1e-4)


def test_many_targets_are_each_fitted_as_if_alone():
    X, y = regression(3, 30, 4)
    Y = y[:, None] + np.random.default_rng(0).normal(size=(30, 400))
    together = Lasso(0.1).fit(X, Y)
    for target in (0, 200, 399):
        np.testing.assert_allclose(together.coef_[target], Lasso(0.1).fit(X, Y[:, target]).coef_)


def test_many_rows_of_another_dtype_are_predicted_in_order():
    X, y = regression(0, 9000, 40)
    model, whole = Lasso(0.01).fit(X, np.column_stack([y, -y])), (10 * X).astype(int)
    np.testing.assert_allclose(model.predict(whole), whole @ model.coef_.T + model.intercept_)


def test_keeps_the_estimator_contract():
    assert_keeps_contract(Lasso(alpha=0.01, tol=1e-12))


@settings(max_examples=300)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(3, 1), (4, 9), (30, 8), (30, 100), (25, 400), (120, 200), (700, 170)]),
    correlation=st.sampled_from([0, 0.7, 0.999]),
    share=st.sampled_from([0.9, 0.1, 0.001]),
    form=st.sampled_from([np.asarray, np.asfortranarray, sparse.csc_array]),
    flags=st.tuples(*[st.booleans()] * 5),
)
def test_solution_meets_the_optimality_conditions(seed, shape, correlation, share, form, flags):
    centre, positive, weighted, collinear, tied = flags
    X, y = regression(seed, *shape, correlation)
    X, y = (X.round(), y.round()) if tied else (X, y)
    if collinear:
        X = np.column_stack([X, X[:, 0], -X[:, -1], (X[:, 0] + X[:, -1]) / 2, np.full(len(X), 0.1)])
    weights = np.arange(1.0, len(y) + 1) % 4 if weighted else None
    alpha = share * max(alpha_max(X, y, weights, centre), 0.01)

    model = exact(alpha, fit_intercept=centre, positive=positive).fit(form(X), y, weights)

    assert_optimal(X, y, model.coef_, alpha, weights, centre, positive, rtol=1e-5)
    mean_miss = np.average(y - model.predict(X), weights=weights)
    assert mean_miss == pytest.approx(0, abs=1e-9) if centre else model.intercept_ == 0


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-10])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("positive", [False, True])
def test_reported_gap_is_the_true_gap_and_within_tol(tol, form, positive):
    X, y = regression(1, 600, 1200, density=0.1)
    alpha = 0.005 * alpha_max(X, y)
    model = Lasso(alpha, tol=tol, positive=positive).fit(form(X), y)
    gap = duality_gap(X, y, model.coef_, alpha, positive=positive)
    assert model.dual_gap_ == pytest.approx(gap, abs=1e-11)
    assert model.dual_gap_ <= tol * y.var()


@pytest.mark.parametrize("y_shape", [(-1,), (-1, 1), (-1, 2)])
def test_agrees_with_scikit_learn(problem, y_shape):
    X, y, form, alpha = problem
    y = np.column_stack([y, X[:, 3] - y]) if y_shape == (-1, 2) else y.reshape(y_shape)
    weights = np.linspace(0.5, 7, len(y))
    ours = exact(alpha).fit(form(X), y, weights)
    theirs = linear_model.Lasso(alpha, tol=1e-13, max_iter=10**5).fit(X, y, weights)
    for name in ("coef_", "intercept_", "dual_gap_"):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=1e-8, strict=True
        )
    np.testing.assert_allclose(ours.predict(form(X)), theirs.predict(X), atol=1e-8, strict=True)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    assert ours.sparse_coef_.nnz == theirs.sparse_coef_.nnz


@pytest.mark.parametrize("order", "CF")
def test_offset_changes_only_the_intercept(problem, order):
    X, y, form, alpha = problem
    X, y = (X + 1e8) - 1e8, (y + 1e8) - 1e8
    shifted = np.asarray(X + 1e8 * (np.arange(X.shape[1]) % 2), order=order)
    model = exact(alpha).fit(form(shifted), y + 1e8)
    plain = exact(alpha).fit(X, y)
    np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-9)
    np.testing.assert_allclose(model.predict(shifted) - 1e8, plain.predict(X), atol=1e-5)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-60, 1e-60), (1e60, 1e60), (1e-60, 1e60)])
def test_units_scale_the_solution(problem, x_unit, y_unit):
    X, y, form, alpha = problem
    model = exact(alpha * x_unit * y_unit).fit(form(X * x_unit), y * y_unit)
    expected = exact(alpha).fit(X, y).coef_
    np.testing.assert_allclose(model.coef_ * x_unit / y_unit, expected, atol=1e-9)


def test_columns_of_very_different_size_converge(problem):
    X, y, form, alpha = problem
    X = X * np.resize([1e8, 1, 1e-8, 1], X.shape[1])
    assert_optimal(X, y, exact(alpha).fit(form(X), y).coef_, alpha, rtol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.uint16])
def test_dtype_does_not_matter(problem, dtype):
    X, y, form, alpha = problem
    X, y = (10 * X + 1000).round(), (10 * y + 1000).round()
    model = Lasso(100 * alpha, tol=1e-8).fit(form(X.astype(dtype)), y.astype(dtype))
    np.testing.assert_allclose(model.coef_, exact(100 * alpha).fit(X, y).coef_, atol=1e-6)
    assert model.coef_.dtype == (np.float32 if dtype == np.float32 else np.float64)


def test_thread_count_changes_no_bit():
    X, y = regression(2, 500, 1500)
    one, three = (Lasso(0.02, n_jobs=n_jobs).fit(X, y).coef_ for n_jobs in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_input_is_left_as_it_was():
    X = sparse.csc_array(([1.0, 2.0, 1.0, 4.0], [2, 0, 2, 1], [0, 3, 4]), (3, 2))
    model = exact(0.01).fit(X, [1, 5, 2])
    assert X.indices.tolist() == [2, 0, 2, 1]
    assert X.data.tolist() == [1, 2, 1, 4]
    assert_optimal(X, np.array([1, 5, 2]), model.coef_, 0.01)


@pytest.mark.parametrize("share", [1, 1e6])
def test_alpha_from_alpha_max_on_keeps_nothing(problem, share):
    X, y, form, _ = problem
    model = Lasso(share * alpha_max(X, y)).fit(form(X), y)
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(y.mean())


def test_alpha_zero_is_least_squares(problem):
    X, y, form, _ = problem
    X = np.column_stack([X, X[:, 0] - X[:, 1], np.full(len(X), 0.3)])
    model = exact(0).fit(form(X), y)
    expected = linear_model.LinearRegression().fit(X, y).predict(X)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-5)
    assert model.coef_[-1] == 0


def test_alpha_zero_and_positive_is_non_negative_least_squares():
    X, y = regression(3, 60, 20)
    expected, _ = optimize.nnls(*centred(X, y))
    np.testing.assert_allclose(Lasso(0, positive=True).fit(X, y).coef_, expected, atol=1e-10)


def test_constant_target_or_matrix_keeps_nothing(problem):
    X, y, form, _ = problem
    assert not Lasso(0).fit(form(X), np.full(len(y), 0.1)).coef_.any()
    assert not Lasso(0).fit(form(0 * X), y).coef_.any()


def test_warm_start_from_anywhere_reaches_the_solution(problem):
    X, y, form, alpha = problem
    X[:, 0] = 1
    model = exact(alpha, warm_start=True, positive=True)
    model.coef_ = np.random.default_rng(0).standard_normal(X.shape[1])
    assert_optimal(X, y, model.fit(form(X), y).coef_, alpha, positive=True)
    assert model.fit(form(X), y).n_iter_ == 1
    assert model.fit(form(X[:, :5]), y).coef_.shape == (5,)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_stopping_early_warns_with_the_true_gap(form):
    X, y = regression(4, 100, 400, correlation=0.9)
    with pytest.warns(ConvergenceWarning, match="max_iter=1:") as caught:
        model = Lasso(0.001, max_iter=1).fit(form(X), y)
    assert model.dual_gap_ == pytest.approx(duality_gap(X, y, model.coef_, 0.001))
    assert f"{model.dual_gap_ / y.var():.2g}" in str(caught[0].message)
    assert caught[0].filename == __file__


def test_huge_sparse_matrix_stays_sparse():
    X = sparse.random_array((200_000, 200_000), density=5e-6, format="csc", rng=0)
    y = 5 + X[:, :50].sum(axis=1)
    model = Lasso(1e-7).fit(X, y)
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize(("cell", "message"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_cell_that_is_not_finite_is_named(problem, cell, message):
    X, y, form, _ = problem
    X[5, -1] = cell
    with pytest.raises(ValueError, match=message):
        Lasso(1e9).fit(form(X), y)


def test_values_that_cannot_be_squared_are_refused(problem):
    X, y, form, _ = problem
    for x_unit, y_unit in [(1e200, 1), (1, 1e200), (1, 1e-200)]:
        with pytest.raises(ValueError, match="Rescale"):
            Lasso(0).fit(form(X * x_unit), y * y_unit)
    with pytest.warns(ConvergenceWarning, match="rescale X"):
        Lasso(0).fit(form(X * 1e-200), y)


@pytest.mark.parametrize(
    "option", [{"alpha": -1}, {"tol": np.nan}, {"max_iter": 0}, {"positive": "no"}]
)
def test_bad_parameter_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Lasso(**option).fit([[0], [1]], [0, 1])


def test_negative_weight_is_refused():
    with pytest.raises(ValueError, match="cannot be negative"):
        Lasso().fit([[0], [1]], [0, 1], sample_weight=[1, -1])
