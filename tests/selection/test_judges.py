"""The fast judges against refitting, which is itself checked against `cross_val_score`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import neighbors as theirs
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from pared import neighbors as ours
from pared._estimator import split_rows
from pared._numeric import thread_limit
from pared.selection import SubsetSearch
from pared.selection._column_groups import ColumnGroups
from pared.selection._column_keys import ColumnKeys
from pared.selection._judges import RefitJudge, _neighbors_fold, _refit, _shortcut, judge_for

LINEAR = [
    (LinearRegression(), None),
    (LinearRegression(fit_intercept=False), "neg_mean_absolute_error"),
    (Ridge(0.5), "neg_mean_squared_error"),
    (make_pipeline(StandardScaler(), Ridge(3)), "neg_root_mean_squared_error"),
    (RidgeClassifier(), "f1_macro"),
    (
        make_pipeline(StandardScaler(), RidgeClassifier(class_weight="balanced")),
        "balanced_accuracy",
    ),
]
NEIGHBORS = [
    (ours.KNeighborsClassifier(), None),
    (ours.KNeighborsClassifier(4, weights="distance", p=1), "balanced_accuracy"),
    (ours.KNeighborsRegressor(3, weights="distance"), "r2"),
    (theirs.KNeighborsClassifier(2, weights="distance"), "accuracy"),
    (theirs.KNeighborsRegressor(18, algorithm="brute"), None),
    (make_pipeline(StandardScaler(), theirs.KNeighborsClassifier(metric="manhattan")), None),
]
KINDS = ["plain", "collinear", "offset", "scales", "decimals", "wide"]


@pytest.fixture(autouse=True, scope="module")
def one_core():
    """On problems this small, worker processes and OpenMP's spinning threads only cost time."""
    with thread_limit(1):
        yield


def problem(kind, estimator, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(40, 30 if kind == "wide" else 6))
    y = X[:, 1] - X[:, 2] + random.normal(size=len(X))
    if kind == "collinear":
        X[:, 0], X[:, 3], X[:, 4] = 0.5, X[:, 1], X[:, 1] - 2 * X[:, 2]
        X[:, 5] = np.arange(len(X)) == 3  # Constant in one fold's training rows.
    elif kind == "offset":
        X += 1000
    elif kind == "scales":
        X *= [1e-4, 1e-4, 1, 1e3, 1, 10]
    elif kind == "decimals":
        X = X.round() / 10 + 0.3
    if is_classifier(estimator):
        y = np.digitize(y, [-0.8, 0.5][seed % 2 :])
    # The wide table's groups give few candidates, yet more columns than training rows.
    labels = np.arange(30) % 4 if kind == "wide" else [0, 1, 2, 3, 2 + 2 * (seed % 2), 5]
    return X, y, ColumnGroups.read(labels, ColumnKeys(X, X.shape[1]))


def refit_judge(estimator, X, y, scoring=None, cv=2, groups=None):
    groups = groups or ColumnGroups.read(None, ColumnKeys(X, X.shape[1]))
    splits = split_rows(cv, X, y, None, stratify=is_classifier(estimator))
    return RefitJudge(estimator, X, y, scoring, splits, groups, None)


def assert_same_search(refit, direction):
    """Follow the fast judge's search, and compare its score of every candidate on the way."""
    fast = judge_for(refit)
    assert fast is not refit
    adding, everything = direction == "forward", np.arange(refit.groups.n_groups)
    start = everything[:0] if adding else everything
    walk, slow_walk = fast.walk(start, adding), refit.walk(start, adding)
    close = {"rtol": 1e-7, "atol": 1e-8}
    for _ in everything[1:]:
        candidates = np.setdiff1d(everything, walk.subset) if adding else walk.subset
        scores, expected = walk.scores(candidates), slow_walk.scores(candidates)
        np.testing.assert_allclose(scores, expected, **close)
        np.testing.assert_allclose(
            fast.scores(list(map(walk.after, candidates))), expected, **close
        )
        np.testing.assert_array_equal(fast.best(scores), refit.best(expected))
        for each in walk, slow_walk:
            each.step(candidates[fast.best(scores)[0]])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("estimator", "scoring"), LINEAR + NEIGHBORS, ids=str)
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_fast_judges_score_and_pick_as_refitting_does(estimator, scoring, kind):
    for seed, direction in enumerate(["forward", "backward"], start=KINDS.index(kind)):
        X, y, groups = problem(kind, estimator, seed)
        assert_same_search(refit_judge(estimator, X, y, scoring, 2, groups), direction)


@pytest.mark.parametrize("estimator", [RidgeClassifier(), ours.KNeighborsClassifier(3)])
@pytest.mark.parametrize(
    "cv",
    [
        ShuffleSplit(2, random_state=0),
        [(np.arange(60) % 25, np.arange(20, 40))],  # Rows that repeat, and are tested too.
        KFold(2),  # Each fold's training rows lack a class.
    ],
)
def test_any_folds_will_do(estimator, cv):
    X, y, _ = problem("decimals", estimator, 0)
    X, y = X[np.argsort(y), :4], np.sort(y)
    assert_same_search(refit_judge(estimator, X, y, cv=cv), "forward")


@pytest.mark.parametrize("estimator", [Ridge(), ours.KNeighborsRegressor(3)])
def test_folds_too_many_to_keep_give_the_same_scores(estimator, monkeypatch):
    monkeypatch.setattr(_shortcut, "_KEPT_CELLS", 0)
    monkeypatch.setattr(_shortcut, "_KEPT_COPIES", 1)
    X, y, _ = problem("plain", estimator, 0)
    refit = refit_judge(estimator, X[:8, :3], y[:8], "neg_mean_squared_error", LeaveOneOut())
    assert not judge_for(refit).keeps_folds
    assert_same_search(refit, "backward")


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("p", [1, 2])
def test_neighbours_are_exact_where_float32_cannot_tell_rows_apart(p, direction):
    random = np.random.default_rng(0)
    X = random.integers(3, size=(300, 20)) + 1e-9 * random.normal(size=(300, 20)) + 1e4
    X[:, 3] *= 1e6
    X[7] *= 1e12
    groups = ColumnGroups.read(np.arange(20).clip(max=4), ColumnKeys(None, 20))
    refit = refit_judge(ours.KNeighborsRegressor(p=p), X, random.normal(size=300), groups=groups)
    assert_same_search(refit, direction)


@pytest.mark.parametrize(("estimator", "scoring"), [LINEAR[0], LINEAR[5], *NEIGHBORS[3:]], ids=str)
def test_ordinary_numbers_need_no_refit_on_any_number_of_threads(estimator, scoring, monkeypatch):
    monkeypatch.delattr(_refit._Task, "score")
    X = np.random.default_rng(0).normal(size=(700, 200 if estimator is LINEAR[0][0] else 10))
    y = X[:, 2] + X[:, 7]
    y = y > 0 if is_classifier(estimator) else y
    one, three = (
        SubsetSearch(estimator, "forward", 2, 2, scoring=scoring, n_jobs=n).fit(X, y)
        for n in (1, 3)
    )
    assert one.get_support(indices=True).tolist() == [2, 7]
    assert one.score_ == three.score_


def test_the_first_class_wins_where_a_ridge_classifier_has_learned_nothing():
    y = np.array([0, 1, 1, 2, 2, 2, 0, 0, 0, 1])
    folds = [(np.arange(6), np.arange(6, 10))]
    search = SubsetSearch(RidgeClassifier(class_weight="balanced"), cv=folds)
    assert search.fit(np.full((10, 1), 0.1), y).score_ == 0.75


class OwnRidge(Ridge):
    pass


@pytest.mark.parametrize(
    ("estimator", "scoring", "change"),
    [
        (OwnRidge(), None, np.array),
        (Ridge(solver="lsqr"), None, np.array),
        (Ridge(0), None, np.array),
        (LinearRegression(positive=True), None, np.array),
        (make_pipeline(MinMaxScaler(), Ridge()), None, np.array),
        (make_pipeline(StandardScaler(with_std=False), Ridge()), None, np.array),
        (Ridge(), "neg_median_absolute_error", np.array),
        (Ridge(), None, sparse.csr_array),
        (ours.KNeighborsRegressor(), None, lambda X: X * 1e-200),
        (ours.KNeighborsRegressor(metric="cosine"), None, np.array),
        (theirs.KNeighborsRegressor(p=3), None, np.array),
        (theirs.KNeighborsClassifier(p=3), None, np.array),
        (theirs.KNeighborsClassifier(p=3), "accuracy", np.array),
        (theirs.KNeighborsRegressor(weights=np.exp), None, np.array),
    ],
)
def test_other_settings_are_refitted_as_cross_val_score_does(estimator, scoring, change):
    X, y, _ = problem("plain", estimator, 0)
    refit = refit_judge(estimator, change(X), y, scoring)
    assert judge_for(refit) is refit
    expected = cross_val_score(estimator, change(X[:, [1, 4]]), y, scoring=scoring, cv=2).mean()
    assert refit.scores([np.array([1, 4])]) == pytest.approx(expected)


def test_worker_processes_give_the_same_scores(monkeypatch):
    X, y, _ = problem("plain", Ridge(), 0)
    subsets = [np.array([1]), np.array([1, 2])]
    expected = refit_judge(Ridge(), X, y).scores(subsets)
    monkeypatch.setattr(_refit, "_SERIAL_SECONDS", 0)
    refit = refit_judge(Ridge(), X, y)
    refit.n_jobs = 2
    np.testing.assert_allclose(refit.scores(subsets), expected)


@pytest.mark.parametrize("kind", ["plain", "offset", "decimals"])
@pytest.mark.parametrize(("estimator", "scoring"), NEIGHBORS, ids=str)
def test_a_tree_scores_as_refitting_does(monkeypatch, estimator, scoring, kind):
    monkeypatch.setattr(_neighbors_fold, "_TREE_ROWS", 0.01)
    X, y, _ = problem(kind, estimator, 0)
    assert_same_search(refit_judge(estimator, X[:, :3], y, scoring), "forward")


@pytest.mark.parametrize(
    ("estimator", "scoring", "gets_frame"),
    [
        (make_pipeline(StandardScaler(), Ridge()), None, False),
        (Ridge(), lambda model, X, y: 0.0, True),
        (OwnRidge(), None, True),
        (make_pipeline(make_column_transformer(("passthrough", ["a"])), Ridge()), None, True),
    ],
)
def test_a_frame_is_kept_for_whatever_could_read_its_names(estimator, scoring, gets_frame):
    X, y, _ = problem("plain", estimator, 0)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    assert (refit_judge(estimator, frame, y, scoring).X is frame) == gets_frame


@pytest.mark.parametrize("adding", [True, False])
def test_subsets_left_to_a_tree_get_the_same_scores(monkeypatch, adding):
    estimator = ours.KNeighborsRegressor()
    X, y, _ = problem("plain", estimator, 0)
    groups = ColumnGroups.read([[0, 1]], ColumnKeys(X, X.shape[1]))
    judge = judge_for(
        RefitJudge(estimator, X, y, None, refit_judge(estimator, X, y).splits, groups, 1)
    )
    start, candidates = np.array([2] if adding else [0, 1, 2]), np.array([0, 1])
    expected = judge.refit.walk(start, adding).scores(candidates)
    monkeypatch.setattr(_neighbors_fold, "_TREE_ROWS", len(judge.splits[0].train) / 1.5**2.5)
    np.testing.assert_allclose(judge.walk(start, adding).scores(candidates), expected)
