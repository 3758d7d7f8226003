"""`SubsetSearch` and `LVW` as users call them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from pared.neighbors import KNeighborsClassifier, KNeighborsRegressor
from pared.selection import LVW, SubsetSearch
from tests.contract import assert_keeps_contract

DIRECTIONS = ["forward", "backward", "bidirectional"]
X = np.random.default_rng(0).normal(size=(80, 8))
SUM = X[:, 2:6] @ [4, 3, 2, 1]
NOISY = SUM + np.random.default_rng(1).normal(size=80)


@pytest.fixture(autouse=True, scope="module")
def no_worker_processes():
    with parallel_config(n_jobs=1):
        yield


def chosen(selector, X, y, **more):
    return selector.fit(X, y, **more).get_support(indices=True).tolist()


@pytest.mark.parametrize(
    "selector",
    [
        SubsetSearch(),
        SubsetSearch(Ridge(), "bidirectional", 1, cv=2),
        LVW(KNeighborsRegressor(1), patience=2, cv=2, random_state=0),
    ],
    ids=str,
)
def test_searches_keep_scikit_learns_contract(selector):
    assert_keeps_contract(selector)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_the_subset_is_scikit_learns(direction):
    X, y = load_diabetes(return_X_y=True)
    theirs = SequentialFeatureSelector(
        LinearRegression(), n_features_to_select=5, direction=direction, cv=3
    )
    search = SubsetSearch(LinearRegression(), direction, 0.5, cv=3)
    assert chosen(search, X, y) == chosen(theirs, X, y)
    for step in search.history_:
        score = cross_val_score(LinearRegression(), X[:, step.columns], y, cv=3).mean()
        assert step.score == pytest.approx(score)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize(
    "scoring",
    [None, "neg_mean_absolute_error", make_scorer(mean_squared_error, greater_is_better=False)],
)
def test_rounding_noise_neither_adds_nor_keeps_a_column(direction, unit, scoring):
    search = SubsetSearch(LinearRegression(), direction, cv=2, scoring=scoring)
    assert chosen(search, X[:, 1:7], SUM * unit) == [1, 2, 3, 4]


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_nothing_is_dropped_when_every_column_is_needed(direction):
    assert chosen(SubsetSearch(LinearRegression(), direction), X[:, 2:6], SUM) == [0, 1, 2, 3]


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_of_equal_columns_the_first_moves(direction):
    copies = np.column_stack([X[:, 0], 3 * X[:, 2] + 5, X[:, 2], X[:, 2] / 7])
    expected = [3] if direction == "backward" else [1]
    assert chosen(SubsetSearch(LinearRegression(), direction, 1), copies, NOISY) == expected


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("size", [1, 3, 7, 8, 99])
def test_the_size_is_met_and_the_order_starts_with_the_subset(direction, size):
    search = SubsetSearch(Ridge(), direction, size).fit(X, NOISY)
    assert search.support_.sum() == search.n_features_to_select_ == min(size, 8)
    assert sorted(search.order_[:size]) == search.get_support(indices=True).tolist()
    if size < 7 or direction == "forward":
        assert search.order_[0] == 2
    assert len(search.order_) == (min(size, 8) if direction == "forward" else 8)


def test_a_bidirectional_search_adds_and_drops_in_turn():
    search = SubsetSearch(LinearRegression(), "bidirectional", 3).fit(X, SUM)
    steps = [(step.action, *step.moved) for step in search.history_]
    assert steps == [("start",), ("add", 2), ("drop", 0), ("add", 3), ("drop", 1), ("add", 4)]


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("together", [[["c", "h"], ["a", "b"]], [5, 5, 9, 0, 1, 2, 3, 9]])
def test_fixed_columns_stay_and_groups_move_whole(direction, frame, together):
    table = frame(dict(zip("abcdefgh", X.T, strict=True)))
    search = SubsetSearch(Ridge(), direction, 3, fixed_features=["b"], feature_groups=together)
    assert search.fit(table, NOISY).get_feature_names_out().tolist() == list("abcdh")
    assert search.order_[:5].tolist() == [0, 1, 2, 7, 3]


def test_progress_goes_to_standard_error(capsys):
    SubsetSearch(LinearRegression(), "backward", 7, verbose=True).fit(X, SUM)
    LVW(LinearRegression(), max_trials=9, verbose=True).fit(X[:, :1], X[:, 0])
    assert capsys.readouterr() == ("", "Drop [0]: 7 kept, score 1\nBest of 9: 1 kept, score 1\n")


def test_a_generator_of_folds_serves_every_fit_and_clone():
    expected = SubsetSearch(Ridge(), cv=KFold(3)).fit(X, NOISY).score_
    search = SubsetSearch(Ridge(), cv=KFold(3).split(X))
    assert [each.fit(X, NOISY).score_ for each in (clone(search), search, search)] == [expected] * 3


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_groups_of_rows_keep_a_leaky_column_out(cv):
    random = np.random.default_rng(0)
    people = np.arange(200) % 40
    y = random.integers(2, size=40)[people]
    table = np.column_stack([people, y + 0.6 * random.normal(size=200)])
    assert chosen(SubsetSearch(KNeighborsClassifier(1), "forward", 1, 4), table, y) == [0]
    search = SubsetSearch(KNeighborsClassifier(1), "forward", 1, cv)
    assert chosen(search, table, y, groups=people) == [1]


def test_a_pipeline_gets_the_frame_with_its_text():
    table = pd.DataFrame({"noise": X[:, 0], "kind": np.where(X[:, 1] > 0, "up", "down")})
    encoder = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    search = SubsetSearch(make_pipeline(encoder, RidgeClassifier()), cv=2)
    assert search.fit(table, table.kind).get_feature_names_out().tolist() == ["kind"]


def test_a_search_is_tuned_inside_a_pipeline():
    pipeline = make_pipeline(SubsetSearch(Ridge(), cv=2), Ridge())
    grid = GridSearchCV(pipeline, {"subsetsearch__n_features_to_select": [1, 4]}, cv=2)
    assert grid.fit(X, NOISY).best_estimator_[0].order_.tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (SubsetSearch(direction="up"), "direction"),
        (SubsetSearch(n_features_to_select=0), "n_features_to_select"),
        (SubsetSearch(scoring="r2"), "needs an estimator"),
        (SubsetSearch(Ridge(), scoring=["r2"]), "one scorer"),
        (SubsetSearch(Ridge(tol=-1)), "tol"),
        (SubsetSearch(Ridge(), cv=[]), "no folds"),
        (SubsetSearch(KNeighborsRegressor(70)), "70"),
        (SubsetSearch(RidgeClassifier()), "label type"),
        (SubsetSearch(None, "forward", 1, fixed_features=[0, 1]), "2 are fixed"),
        (SubsetSearch(fixed_features=[8]), "fixed_features holds 8"),
        (SubsetSearch(feature_groups=[[0, 1], [1, 2]]), "column 1 in two groups"),
        (SubsetSearch(feature_groups=[0, 1]), "a label for each of the 8"),
        (LVW(Ridge(), patience=0), "patience"),
        (LVW(Ridge(), max_trials=0.5), "max_trials"),
        (LVW(Ridge(), max_features=1, fixed_features=[0, 1]), "max_features"),
    ],
)
def test_mistakes_are_named(selector, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(X, NOISY)


@pytest.mark.filterwarnings("ignore:R.2 score is not well-defined")
def test_a_score_that_is_never_defined_is_an_error():
    with pytest.raises(ValueError, match="NaN on some fold"):
        SubsetSearch(Ridge(), cv=LeaveOneOut()).fit(X[:5, :2], SUM[:5])


def test_the_best_two_prostate_columns_are_the_books(outside_data):
    table = pd.read_csv(outside_data / "reference/prostate.csv")
    book = pd.read_csv(outside_data / "reference/prostate_esl_table3_3.csv", index_col="term")
    columns, train = table.loc[:, "lcavol":"pgg45"], table.train == "T"
    columns = (columns - columns.mean()) / columns.std()
    rows = np.arange(train.sum())  # The book picks the subset of each size by its training error.
    model = make_pipeline(
        SubsetSearch(LinearRegression(), "forward", 2, cv=[(rows, rows)]), LinearRegression()
    ).fit(columns[train], table.lpsa[train])
    error = mean_squared_error(table.lpsa[~train], model.predict(columns[~train]))
    assert model[0].get_feature_names_out().tolist() == ["lcavol", "lweight"]
    expected = book.BestSubset[["Intercept", "lcavol", "lweight", "TestError"]]
    np.testing.assert_allclose([model[1].intercept_, *model[1].coef_, error], expected, atol=5e-4)


@pytest.mark.parametrize("seed", range(3))
def test_lvw_follows_its_rule_trial_by_trial(seed):
    y = X[:, 2] > 0
    lvw = LVW(KNeighborsClassifier(), patience=15, cv=2, random_state=seed).fit(X[:, :5], y)
    best, best_score, failures = range(5), -np.inf, 0
    for columns, score, kept in lvw.history_:
        assert failures < 15
        expected = cross_val_score(KNeighborsClassifier(), X[:, columns], y, cv=2).mean()
        assert score == pytest.approx(expected)
        assert kept == ((round(score, 9), -len(columns)) > (round(best_score, 9), -len(best)))
        best, best_score, failures = (
            (columns, score, 0) if kept else (best, best_score, failures + 1)
        )
    assert failures == 15
    assert (lvw.get_support(indices=True).tolist(), lvw.score_) == (best.tolist(), best_score)


def test_lvw_prefers_the_smallest_of_equal_subsets():
    assert chosen(LVW(LinearRegression(), 1500, random_state=0), X, SUM) == [2, 3, 4, 5]


def test_lvw_fits_each_subset_once():
    seen = []

    def scorer(estimator, X, y):
        seen.append(X.shape)
        return estimator.score(X, y)

    lvw = LVW(DecisionTreeRegressor(), cv=2, scoring=scorer, random_state=0).fit(X[:, :3], SUM)
    assert lvw.n_trials_ > 100
    assert sum(n_rows == 40 for n_rows, _ in seen) == 2 * 7


def test_lvw_draws_within_its_limits_and_repeats_with_its_seed():
    limits = {"max_trials": 30, "max_features": 3, "fixed_features": [0]}
    first, again = (LVW(Ridge(), random_state=5, **limits).fit(X, NOISY) for _ in range(2))
    assert first.n_trials_ == 30
    assert {len(trial.columns) for trial in first.history_} == {1, 2, 3}
    assert all(trial.columns[0] == 0 for trial in first.history_)
    assert [trial.score for trial in first.history_] == [trial.score for trial in again.history_]
