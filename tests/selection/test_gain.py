"""`information_gain` against its definition, scikit-learn and the watermelon tables."""

import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import mutual_info_score

from pared.selection import information_gain


def entropy(labels):
    shares = np.array(list(Counter(labels).values())) / len(labels)
    return -shares @ np.log2(shares)


def gain_of_groups(keys, y):
    groups = [[label for key, label in zip(keys, y, strict=True) if key == k] for k in set(keys)]
    return entropy(y) - sum(len(group) / len(y) * entropy(group) for group in groups)


def cut(column, y):
    present = ~np.isnan(column)
    if (column[present] % 1 == 0).all():
        return column
    thresholds = np.unique(column[present])
    gains = [round(gain_of_groups(column[present] <= t, y[present]), 11) for t in thresholds[:-1]]
    return np.where(present, column <= thresholds[np.argmax(gains) if gains else 0], np.nan)


def slow_gain(X, y, subset):
    levels = np.column_stack([cut(X[:, column], y) for column in subset])
    complete = ~np.isnan(levels).any(axis=1)
    if not complete.any():
        return 0.0
    return complete.mean() * gain_of_groups(list(map(tuple, levels[complete])), y[complete])


def mixed_table(seed):
    random = np.random.default_rng(seed)
    y = np.arange(60) % random.integers(2, 5)
    X = np.column_stack(
        [
            random.integers(3, size=60),
            random.integers(-2, 3, size=60),
            random.integers(45, size=60),
            (y + random.normal(size=60)).round(1),
            random.normal(size=60) * (random.random(60) < 0.4),
            np.zeros(60),
            np.full(60, 0.1),
        ]
    )
    X[random.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    return X, y


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("seed", range(6))
def test_gains_follow_the_definition(seed, form):
    X, y = mixed_table(seed)
    expected = [slow_gain(X, y, [column]) for column in range(X.shape[1])]
    np.testing.assert_allclose(information_gain(form(X), y), expected, rtol=0, atol=1e-12)
    for subset in [0], [0, 1], [1, 3, 4], [4, 5, 6], range(7):
        gain = information_gain(form(X), y, subset=subset)
        assert gain == pytest.approx(slow_gain(X, y, subset), abs=1e-12)


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float32])
def test_codes_match_scikit_learn_on_any_number_of_threads(dtype):
    random = np.random.default_rng(0)
    X = random.integers([2, 5, 31, 32, 200] * 20, size=(25_000, 100)).astype(dtype)
    y = (X[:, 1] + random.integers(2, size=len(X))).astype(int)
    gains = information_gain(X, y, n_jobs=1)
    expected = [mutual_info_score(column.astype(int), y) / np.log(2) for column in X.T[:5]]
    np.testing.assert_allclose(gains[:5], expected, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(information_gain(X, y, n_jobs=3), gains)


def test_a_constant_column_tells_nothing_of_a_rare_class():
    y = np.arange(200) < 2
    X = np.column_stack([np.ones(200), np.full(200, 0.3), np.full(200, np.nan)])
    assert information_gain(X, y).tolist() == [0, 0, 0]
    assert information_gain(X, y, subset=[0, 1]) == information_gain(X, y, subset=[]) == 0


def test_units_offsets_and_the_order_of_rows_change_nothing():
    X, y = mixed_table(1)
    order = np.random.default_rng(0).permutation(len(y))
    kinds = {"categorical_features": [0, 1, 2]}
    np.testing.assert_allclose(
        information_gain(X[order] * 1e-3 + 1e6, y[order], **kinds),
        information_gain(X, y, **kinds),
        atol=1e-12,
    )


def test_whole_numbers_are_cut_when_they_are_not_categories():
    X, y = np.arange(8)[:, None], np.arange(8) % 2
    assert information_gain(X, y) == pytest.approx(1)
    assert information_gain(X, y, categorical_features=None) == pytest.approx(
        slow_gain(X + 0.5, y, [0])
    )


def test_a_numeric_target_is_cut_at_its_quartiles():
    y = np.exp(np.arange(40) / 3)
    X = np.column_stack([np.arange(40) // 10, np.arange(40) // 20, np.arange(40) % 2])
    np.testing.assert_allclose(information_gain(X, y), [2, 1, 0], atol=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_that_is_mostly_one_value_keeps_the_others_apart(sign):
    y = sign * np.append(np.zeros(36), [0.5, 1.5, 2.5, 3.5])
    assert information_gain((y != 0)[:, None], y) == pytest.approx(entropy(y != 0))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_may_hold_text_and_gaps(frame):
    X = frame({"colour": ["red", "red", None, "blue"], "size": [0.5, 2.5, 1.5, 3.5]})
    y = ["a", "a", "b", "b"]
    assert information_gain(X, y)[0] == pytest.approx(0.75 * entropy("aab"))
    assert information_gain(X, y, subset=["size"]) == pytest.approx(information_gain(X, y)[1])


@pytest.mark.parametrize("subset", [[3], [-1], ["size"], [True], 1])
def test_a_subset_must_name_columns(subset):
    with pytest.raises(ValueError, match="subset"):
        information_gain(np.eye(3), [0, 1, 1], subset=subset)


def test_sparse_columns_stay_sparse():
    X = sparse.random_array((50_000, 50_000), density=2e-5, rng=0, format="csr")
    y = np.arange(50_000) % 2
    information_gain(X[:99], y[:99])
    tracemalloc.start()
    gains = information_gain(X, y)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 60e6
    np.testing.assert_allclose(gains[:9], information_gain(X[:, :9].toarray(), y), atol=1e-12)


@pytest.mark.parametrize(
    ("version", "name"),
    [
        ("2.0", "watermelon2_0_Ch.txt"),
        ("3.0", "watermelon3_0_Ch.csv"),
        ("2.0a", "watermelon2_0a_Ch.txt"),
    ],
)
def test_watermelon_gains_are_the_books(outside_data, version, name):
    table = pd.read_csv(outside_data / "tables" / name)
    X = table.drop(columns="好瓜")
    gains = dict(zip(X.columns, information_gain(X, table["好瓜"]), strict=True))
    gains["Ent(D)"] = gains["编号"]
    answers = pd.read_csv(outside_data / "reference/watermelon_gains.csv", dtype={"data_set": str})
    answers = answers[answers.data_set == version]
    assert len(answers) > 1
    np.testing.assert_allclose(answers.quantity.map(gains), answers.recomputed, rtol=0, atol=5e-7)
