import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, special
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import scale

from pared.selection import LassoSelector
from tests.contract import assert_keeps_contract
from tests.sparse.problems import regression

RELEVANT = [2, 5, 11]


def planted(n_classes, n_rows=300, n_columns=20):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.7)
    if n_classes == 0:
        return X, X[:, RELEVANT] @ [3, -2, 1] + 0.3 * rng.standard_normal(n_rows)
    directions = np.vstack([np.eye(3), -np.eye(3)]) if n_classes > 2 else [[1, 1, 1], [-1, -1, -1]]
    scores = 3 * X[:, RELEVANT] @ np.transpose(directions)[:, :n_classes]
    return X, np.array(list("abcdef"))[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]


each_target = pytest.mark.parametrize("n_classes", [0, 2, 6])


@pytest.mark.parametrize("options", [{"n_features_to_select": 2}, {"cv": 2}])
def test_keeps_the_estimator_contract(options):
    assert_keeps_contract(LassoSelector(**options))


@each_target
@pytest.mark.parametrize("n_columns", [20, 2000])
def test_count_keeps_the_planted_columns(n_classes, n_columns):
    selector = LassoSelector(3).fit(*planted(n_classes, n_columns=n_columns))
    assert selector.get_support(indices=True).tolist() == RELEVANT
    assert sorted(selector.ranking_) == list(range(n_columns))
    assert selector.task_ == ("classification" if n_classes else "regression")


@each_target
def test_cross_validation_keeps_the_planted_columns_and_drops_most_others(n_classes):
    selector = LassoSelector().fit(*planted(n_classes, n_columns=200))
    support = selector.get_support()
    assert support[selector.ranking_[: support.sum()]].all()
    assert support[RELEVANT].all()
    assert support.sum() < 70


@each_target
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"alpha": 0.02}, {"n_features_to_select": 8}])
def test_units_and_offsets_decide_nothing(n_classes, form, options):
    X, y = planted(n_classes)
    moved = X * np.resize([1e-30, 1, 1e30, -1], 20) + np.resize([0, 1e8, 0, 3], 20)
    plain, other = (LassoSelector(tol=1e-8, **options).fit(each, y) for each in (X, form(moved)))
    np.testing.assert_array_equal(other.ranking_, plain.ranking_)
    np.testing.assert_array_equal(other.get_support(), plain.get_support())


@pytest.mark.parametrize("seed", range(10))
def test_ranking_is_the_order_of_entry_of_the_exact_path_to_within_a_step(seed):
    X, y = regression(seed, 100, 30)
    knots, _, coefs = linear_model.lars_path(scale(X), y - y.mean(), method="lasso")
    entries = knots[(coefs != 0).argmax(axis=1) - 1]
    ranked = entries[LassoSelector(15).fit(X, y).ranking_[:15]]
    np.testing.assert_allclose(ranked, np.sort(entries)[::-1][:15], rtol=0.1)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(12, 3), (60, 10), (30, 200)]),
    n_classes=st.integers(2, 4),
    alpha=st.sampled_from([0.2, 0.02, 0.001]),
    form=st.sampled_from([np.asarray, sparse.csc_array]),
)
def test_logistic_models_meet_their_optimality_conditions(seed, shape, n_classes, alpha, form):
    X, y = regression(seed, *shape, correlation=0.9)
    X, y = np.column_stack([X, X[:, 0] - X[:, 1]]), y.argsort().argsort() * n_classes // len(y)
    weights = 1 + np.arange(len(y)) % 3
    selector = LassoSelector(alpha=alpha, tol=1e-10).fit(form(X), y, weights)

    X, y = scale(X.repeat(weights, axis=0)), y.repeat(weights)
    for coef, label in zip(selector.coef_[::-1], range(n_classes - 1, -1, -1), strict=False):

        def residual(intercept, coef=coef, label=label):
            return (y == label) - special.expit(X @ coef + intercept)

        correlations = residual(optimize.brentq(lambda b: residual(b).sum(), -99, 99)) @ X / len(y)
        assert np.abs(correlations).max() <= alpha * (1 + 1e-4)
        used = coef != 0
        np.testing.assert_allclose(correlations[used], alpha * np.sign(coef[used]), rtol=1e-4)


@each_target
def test_constant_column_ranks_last_and_the_first_of_two_copies_enters(n_classes):
    X, y = planted(n_classes)
    X = np.column_stack([np.full(len(X), 0.1), X, X[:, RELEVANT[0]]])
    selector = LassoSelector(15).fit(X, y)
    assert selector.ranking_[-1] == 0
    assert selector.get_support()[[3, 21]].tolist() == [True, False]
    assert LassoSelector(99).fit(X, y).get_support().all()


@each_target
def test_high_alpha_keeps_nothing_but_cross_validation_keeps_a_column(n_classes):
    X, y = planted(n_classes)
    assert not LassoSelector(alpha=99).fit(X, y).get_support().any()
    assert LassoSelector().fit(np.ones_like(X), y).get_support().sum() == 1


@each_target
def test_groups_and_a_generator_give_the_same_folds(n_classes):
    (X, y), groups = planted(n_classes), np.arange(300) % 7
    grouped = LassoSelector(cv=GroupKFold(3)).fit(X, y, groups=groups)
    generated = LassoSelector(cv=GroupKFold(3).split(X, y, groups)).fit(X, y)
    assert grouped.alpha_ == generated.alpha_


def test_class_of_one_row_is_handled():
    X, y = planted(2)
    y[0] = "z"
    with pytest.warns(UserWarning, match="least populated class"):
        assert LassoSelector().fit(X, y).get_support()[RELEVANT].all()


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1:"):
        LassoSelector(5, max_iter=1, tol=1e-12).fit(*planted(2))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"alpha": 0.1, "n_features_to_select": 2}, "not both"), ({"alpha": 0}, "above 0")],
)
def test_bad_parameter_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        LassoSelector(**options).fit(*planted(0))
