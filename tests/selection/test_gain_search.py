"""Selection by information gain, which chance must not fool."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pared.selection import LVW, SubsetSearch
from pared.selection._column_groups import ColumnGroups
from pared.selection._column_keys import ColumnKeys
from pared.selection._gain import Evidence, read_table
from pared.selection._judges import GainJudge, Walk

DIRECTIONS = ["forward", "backward", "bidirectional"]


def chosen(X, y, **parameters):
    return SubsetSearch(**parameters).fit(X, y).get_support(indices=True).tolist()


def saved_bits(keys, y, prior_rows):
    """Predict each row from the earlier rows of its group."""
    bits = 0.0
    for row, label in enumerate(y):
        share, earlier = np.mean(y == label), y[:row][(keys[:row] == keys[row]).all(axis=1)]
        guess = (np.sum(earlier == label) + prior_rows * share) / (len(earlier) + prior_rows)
        bits += np.log2(guess / share)
    return bits


@pytest.mark.parametrize("seed", range(4))
def test_evidence_is_the_bits_saved_by_predicting_from_earlier_rows(seed):
    random = np.random.default_rng(seed)
    X = random.integers(3, size=(80, 3))
    y = (X[:, 0] + X[:, 1] * (random.random(80) < 0.7)) % 3
    evidence = Evidence(read_table(X, y, "all", "auto"), None)
    for subset in [0], [2], [0, 1], [0, 1, 2]:
        expected = max(0, *(saved_bits(X[:, subset], y, 5.0**power) for power in range(-2, 6)))
        grouping = evidence.undivided.split(evidence.levels, np.array(subset))
        assert evidence.of(grouping) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("start", "adding"), [([], True), (range(7), False)])
def test_a_walk_scores_subsets_as_the_judge_does(start, adding):
    random = np.random.default_rng(0)
    X = random.integers(2, size=(300, 8))
    y = X[:, :4].sum(axis=1) + (random.random(300) < 0.1)
    groups = ColumnGroups.read([[1, 5]], ColumnKeys(None, 8))
    judge = GainJudge(Evidence(read_table(X, y, "auto", "auto"), None), groups)
    start, candidates = np.array(start, np.int64), np.arange(1, 7)
    np.testing.assert_allclose(
        judge.walk(start, adding).scores(candidates), Walk(judge, start, adding).scores(candidates)
    )


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("seed", range(5))
def test_ids_constants_copies_and_noise_are_left_out(direction, seed):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.integers(3, size=(600, 15)), random.normal(size=(600, 15))])
    y = ((X[:, 5] == 1) | (X[:, 20] > 0.3)) ^ (random.random(600) < 0.05)
    X, y = X[np.argsort(y)], np.sort(y)
    X[:, 0], X[:, 1], X[:, 9] = np.arange(600), 7, X[:, 5]
    assert chosen(X, y, direction=direction) == [9 if direction == "backward" else 5, 20]


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("seed", range(5))
def test_on_noise_one_column_is_kept_and_it_is_not_the_id(direction, seed):
    random = np.random.default_rng(seed)
    X = np.column_stack(
        [np.arange(200), random.integers([2, 5, 40] * 4, size=(200, 12)), random.random((200, 12))]
    )
    search = SubsetSearch(direction=direction).fit(X, random.integers(2, size=200))
    assert search.n_features_to_select_ == 1
    assert not search.support_[0]
    assert search.score_ < 0


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("kind", ["coins", "normal"])
def test_all_four_terms_of_a_sum_are_kept(direction, kind):
    random = np.random.default_rng(0)
    X = random.integers(2, size=(600, 8)) if kind == "coins" else random.normal(size=(600, 8))
    assert chosen(X, X[:, 2:6].sum(axis=1), direction=direction) == [2, 3, 4, 5]
    assert chosen(X[:, 2:6], X[:, 2:6].sum(axis=1), direction=direction) == [0, 1, 2, 3]


def test_columns_that_matter_only_together_are_found():
    X = np.random.default_rng(0).normal(size=(800, 7))
    y = (X[:, 2] > 0) ^ (X[:, 5] > 0)
    assert chosen(X, y, direction="backward") == [2, 5]
    assert chosen(X, y, feature_groups=[[2, 5]]) == [2, 5]
    assert LVW(None, 500, random_state=0).fit(X, y).get_support(indices=True).tolist() == [2, 5]


def test_a_given_size_is_filled_with_the_strongest_columns():
    X = np.random.default_rng(0).normal(size=(1500, 40))
    X[:, :3] = 0
    assert chosen(X, X[:, 30:].sum(axis=1), n_features_to_select=10) == list(range(30, 40))


def test_a_band_of_values_is_found_and_a_gap_can_be_the_signal():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 6))
    X[random.random(500) < 0.3, 4] = np.nan
    assert chosen(X, (abs(X[:, 1]) < 0.5) | np.isnan(X[:, 4])) == [1, 4]


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_sparse_and_dense_tables_give_the_same_search(direction):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 10)) * (random.random((400, 10)) < 0.4)
    y = X[:, 3] - X[:, 7] > 0
    dense, thin = (SubsetSearch(None, direction, 4).fit(x, y) for x in (X, sparse.csr_array(X)))
    np.testing.assert_array_equal(thin.order_, dense.order_)
    assert thin.score_ == pytest.approx(dense.score_)


@pytest.mark.parametrize(
    ("name", "best"), [("2_0_Ch.txt", ["纹理"]), ("3_0_Ch.csv", ["纹理", "含糖率"])]
)
def test_texture_or_sugar_and_not_the_id_tell_a_good_watermelon(outside_data, name, best):
    table = pd.read_csv(outside_data / f"tables/watermelon{name}")
    search = SubsetSearch().fit(table.drop(columns="好瓜"), table["好瓜"])
    assert table.columns[search.order_[0]] in best
    assert "编号" not in search.get_feature_names_out()
