"""Relief and ReliefF as a user meets them: tables, targets, choices and mistakes."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from pared.selection import Relief, ReliefF
from tests.contract import assert_keeps_contract
from tests.selection.relief_reference import relieff

NAN = np.nan
X = np.random.default_rng(0).normal(size=(240, 6))
Y = X[:, 1] * X[:, 4] > 0


@pytest.mark.parametrize("selector", [Relief(), ReliefF()], ids=repr)
def test_keeps_the_estimator_contract(selector):
    assert_keeps_contract(selector)


def test_a_search_finds_how_many_columns_matter():
    pipeline = make_pipeline(ReliefF(), KNeighborsClassifier())

    search = GridSearchCV(pipeline, {"relieff__n_features_to_select": [1, 2, 5]}, cv=3).fit(X, Y)

    assert search.best_estimator_[0].get_support(indices=True).tolist() == [1, 4]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [0, 2]),
        ({"n_features_to_select": 1}, [0]),
        ({"n_features_to_select": 0.75}, [0, 2, 3]),
        ({"n_features_to_select": 99}, [0, 1, 2, 3]),
        ({"threshold": 0}, [0, 2, 3]),
        ({"threshold": 0.5, "n_features_to_select": 3}, [0, 2]),
        ({"threshold": 2}, []),
    ],
)
def test_selects_by_count_or_threshold(options, kept):
    table = np.array([[0, 0, 0, 5], [0, 1, 0, 5], [1, 0, 1, 5], [1, 1, 1, 5]])

    fitted = Relief(**options).fit(table, [0, 0, 1, 1])

    assert fitted.feature_importances_.tolist() == [1, -1, 1, 0]
    assert fitted.get_support(indices=True).tolist() == fitted.map_.columns.tolist() == kept


def test_keeps_one_column_when_none_is_any_good():
    fitted = ReliefF().fit([[3, NAN], [3, NAN], [NAN, NAN]], [0, 1, 1])

    assert fitted.feature_importances_.tolist() == [0, 0]
    assert fitted.get_support().tolist() == [True, False]


CELLS = {
    "size": [1.5, None, 2.5, 0.5, 3.0, 1.0],
    "count": [1, 4, None, 2, 9, 9],
    "colour": ["red", "blue", None, "red", "green", "blue"],
    "zip": ["01", "02", "30", "01", "30", "02"],
    "ripe": [True, False, True, None, False, True],
    "day": [datetime.datetime(2020, 1, day) if day else None for day in (1, 2, 0, 9, 4, 5)],
}
CODED = np.array(
    [
        [1.5, NAN, 2.5, 0.5, 3, 1],
        [1, 4, NAN, 2, 9, 9],
        [0, 1, NAN, 0, 2, 1],
        [0, 1, 2, 0, 2, 1],
        [1, 0, 1, NAN, 0, 1],
        [1, 2, NAN, 9, 4, 5],
    ]
).T
LABELS = np.array(list("abaabb"))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(CELLS),
        pd.DataFrame(CELLS).convert_dtypes(),
        pd.DataFrame(CELLS).astype({"colour": "category"}),
        pl.DataFrame(CELLS),
        pl.DataFrame(CELLS).cast({"colour": pl.Categorical, "zip": pl.Enum(["30", "02", "01"])}),
    ],
    ids=["pandas", "nullable", "category", "polars", "enum"],
)
def test_frames_may_hold_text_dates_and_gaps(frame):
    categorical = [False, False, True, True, False, False]

    fitted = ReliefF(6, 2).fit(frame, LABELS)

    assert fitted.is_categorical_.tolist() == categorical
    assert_allclose(fitted.feature_importances_, relieff(CODED, LABELS, categorical, 2), atol=1e-12)
    assert fitted.transform(frame).shape == (6, 6)
    library = type(frame).__module__.split(".")[0]
    assert fitted.set_output(transform=library).transform(frame).equals(frame)


@pytest.mark.parametrize("frame", [pd.DataFrame(CELLS).convert_dtypes(), pl.DataFrame(CELLS)])
def test_numeric_frames_may_hold_gaps(frame):
    fitted = ReliefF().fit(frame[["size", "count", "ripe"]], LABELS)

    assert_allclose(fitted.feature_importances_, relieff(CODED[:, [0, 1, 4]], LABELS, [False] * 3))


@pytest.mark.parametrize("convert", [list, np.array, lambda rows: np.array(rows, object)])
def test_an_array_with_text_keeps_its_numbers(convert):
    rows = [[1.5, "a"], [2.5, "b"], [0.5, "c"], [4.0, "a"]]

    assert ReliefF().fit(convert(rows), [0, 0, 1, 1]).is_categorical_.tolist() == [False, True]


@pytest.mark.parametrize("which", [[False, True], [1], ["b"], np.array([1])])
def test_numbers_can_be_declared_categories(which):
    frame = pd.DataFrame({"a": [1, 2, 3, 9], "b": [10, 20, 70, 70]})

    declared = ReliefF(categorical_features=which).fit(frame, [0, 0, 1, 1])
    typed = ReliefF().fit(frame.astype({"b": "category"}), [0, 0, 1, 1])

    assert declared.is_categorical_.tolist() == [False, True]
    assert_array_equal(declared.feature_importances_, typed.feature_importances_)


ROWS = np.arange(240)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (ROWS % 12, "classification"),
        (ROWS % 26 * 10.0 - 50, "classification"),
        (ROWS % 100 + 1, "classification"),
        (ROWS % 2 + 0.5, "classification"),
        ((ROWS % 100).astype(str), "classification"),
        (pd.Series(ROWS % 50 * 7, dtype="category"), "classification"),
        (pl.Series(ROWS % 3 == 0), "classification"),
        (ROWS % 100 * 500 + 90_000, "regression"),
        (ROWS % 60 + 18, "regression"),
        (ROWS.astype(np.uint8), "regression"),
        (ROWS % 3 / 2, "regression"),
        ((ROWS / 7).astype(object), "regression"),
    ],
)
def test_tells_classes_from_numbers(y, task):
    guessed, told = ReliefF().fit(X, y), ReliefF(task=task).fit(X, y)

    assert guessed.task_ == task
    assert_array_equal(guessed.feature_importances_, told.feature_importances_)


def test_the_task_can_be_overruled():
    assert ReliefF(task="regression").fit(X, ROWS % 12).task_ == "regression"
    assert ReliefF(task="classification").fit(X, ROWS / 2).task_ == "classification"


def with_cell(array, index, value):
    array = np.array(array, float)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("selector", "table", "y", "message"),
    [
        (ReliefF(), with_cell(X, (5, 3), np.inf), Y, "Column 3 of X holds infinity"),
        (ReliefF(), csr_array(with_cell(X, (5, 3), -np.inf)), Y, "Column 3 of X holds infinity"),
        (ReliefF(), with_cell(X, np.s_[:, 2], np.inf), Y, "Column 2 of X holds infinity"),
        (ReliefF(), X, with_cell(Y, 7, NAN), r"y is missing \(NaN\) in row 7"),
        (ReliefF(), X[:3], ["a", None, "b"], r"y is missing \(NaN\) in row 1"),
        (ReliefF(), X[:3], ["a", NAN, "b"], r"y is missing \(NaN\) in row 1"),
        (ReliefF(), X, with_cell(Y, 7, np.inf), "y holds infinity in row 7"),
        (ReliefF(), X, ["a"] * 240, "only 1 class or value, 'a'"),
        (ReliefF(), X, Y[1:], "X has 240 rows, but y has 239"),
        (ReliefF(), pd.DataFrame(CELLS)[:0], [], "0 sample"),
        (ReliefF(task="regression"), X[:2], ["a", "b"], "but y holds 'a'"),
        (Relief(), X, ROWS % 3, "y has 3 distinct values. Use ReliefF"),
        (ReliefF(0), X, Y, "n_features_to_select"),
        (ReliefF(1.5), X, Y, "n_features_to_select"),
        (ReliefF(n_neighbors=0), X, Y, "n_neighbors"),
        (ReliefF(n_samples=0), X, Y, "n_samples"),
        (ReliefF(n_jobs=0), X[:9], Y[:9], "n_jobs"),
        (ReliefF(threshold=NAN), X, Y, "threshold"),
        (ReliefF(diff="cubed"), X, Y, "diff"),
        (ReliefF(miss_weights="equal"), X, Y, "miss_weights"),
        (ReliefF(task="ranking"), X, Y, "task"),
        (ReliefF(categorical_features=[True]), X, Y, "a mask of 6 booleans"),
        (ReliefF(categorical_features=[6]), X, Y, "holds 6, which is not a column"),
        (ReliefF(categorical_features=["age"]), X, Y, "holds 'age', which is not a column"),
    ],
)
def test_a_mistake_is_named(selector, table, y, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(table, y)


def test_numbered_classes_stay_classes_when_one_has_no_row():
    y = np.delete(np.arange(40), 17).repeat(3)
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    assert ReliefF().fit(X, y).task_ == "classification"
