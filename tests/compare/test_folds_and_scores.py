import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score, recall_score

from pared import InputError
from pared.compare._folds import NO_FOLD, deal
from pared.compare._scoring import BalancedAccuracy, RSquared, pooled_score
from pared.compare._training import Training
from tests.tables import dataset_of, planted


def test_each_class_is_spread_evenly():
    dataset = dataset_of(planted(103))
    folds = deal(dataset, seed=1)
    counts = [np.bincount(dataset.y[folds.inside(fold)]) for fold in range(folds.count)]
    assert sorted(folds.rows) == list(range(103))
    assert np.ptp(counts, axis=0).max() <= 1


def test_a_group_stays_in_one_fold():
    patient = np.random.default_rng(0).integers(17, size=150)
    folds = deal(dataset_of(planted().with_columns(patient=patient), group="patient"), seed=0)
    assert len(set(zip(patient, folds.fold_of_row, strict=True))) == 17
    assert set(folds.fold_of_row) == set(range(5))


def test_copies_of_a_row_stay_in_one_fold():
    folds = deal(dataset_of(pl.concat([planted(60)] * 3)), seed=0)
    assert folds.n_copies == 120
    assert (np.ptp(folds.fold_of_row.reshape(3, 60), axis=0) == 0).all()


@pytest.mark.parametrize(("n_distinct", "n_values"), [(150, 2), (25, 1000)])
def test_copies_are_found_among_few_values_and_few_rows(n_distinct, n_values):
    cells = np.random.default_rng(0).integers(n_values, size=(n_distinct, 16))
    frame = pl.DataFrame(cells).with_columns(outcome=np.arange(n_distinct) % 2)
    assert deal(dataset_of(pl.concat([frame] * 3)), seed=0).n_copies == 2 * n_distinct


def test_a_copy_in_another_group_crosses_no_fold():
    frame = planted().with_columns(site=np.arange(150) % 10)
    copies = frame.head(40).with_columns(site=(pl.col("site") + 1) % 10)
    dataset = dataset_of(pl.concat([frame, copies, frame.tail(5)]), group="site")
    folds = deal(dataset, seed=0)
    assert np.flatnonzero(folds.fold_of_row == NO_FOLD).tolist() == list(range(150, 190))
    everything = Training.of(dataset, folds, folds.rows, seed=0)
    inner = [(folds.rows[a], folds.rows[b]) for a, b in everything.inner_splits()]
    for fitted, scored in [*inner, *((folds.outside(f), folds.inside(f)) for f in range(5))]:
        assert len(scored) >= 30
        assert not np.isin(dataset.values[scored, 0], dataset.values[fitted, 0]).any()
        assert not np.isin(dataset.groups[scored], dataset.groups[fitted]).any()


@pytest.mark.parametrize("group", [None, "site"])
def test_many_blank_rows_do_not_hide_the_copies(group):
    frame = planted()
    blanks = frame.clear(40).with_columns(outcome=frame["outcome"].head(40))
    table = pl.concat([frame, frame, blanks]).with_columns(site=np.arange(340) % 7)
    dataset = dataset_of(table if group else table.drop("site"), group=group)
    first, second = deal(dataset, seed=0).fold_of_row[:300].reshape(2, -1)
    assert ((second == first) | (second == NO_FOLD)).all()


def test_replicates_of_an_experiment_are_not_copies():
    measured = np.random.default_rng(0).normal(size=180)
    frame = pl.concat([planted(60)] * 3).with_columns(outcome=measured)
    assert deal(dataset_of(frame), seed=0).n_copies == 0
    folds = deal(dataset_of(pl.concat([frame, frame.head(50)])), seed=0)
    assert folds.n_copies == 50
    np.testing.assert_array_equal(folds.fold_of_row[180:], folds.fold_of_row[:50])


def test_rows_that_agree_by_chance_are_not_copies():
    bits = np.random.default_rng(0).integers(2, size=(7, 500))
    frame = {f"bit {j}": bit for j, bit in enumerate(bits[1:])} | {"outcome": bits[0]}
    assert deal(dataset_of(frame), seed=0).n_copies == 0


def test_too_few_rows_or_groups_are_refused():
    with pytest.raises(InputError, match="Only 6 rows"):
        deal(dataset_of(planted(6)), seed=0)
    with pytest.raises(InputError, match="only 2 distinct"):
        deal(dataset_of(planted().with_columns(site=np.arange(150) % 2), group="site"), seed=0)


def test_a_sample_keeps_a_rare_class_and_the_order():
    rng = np.random.default_rng(0)
    dataset = dataset_of({"x": rng.normal(size=5000), "outcome": ["a"] * 4980 + ["b"] * 20})
    rows = rng.permutation(5000)
    sample = dataset.sample_rows(rows, 300)
    assert np.bincount(dataset.y[sample]).tolist() == [280, 20]
    np.testing.assert_array_equal(sample, rows[np.isin(rows, sample)])


def tallies_of(scoring, truth, predicted):
    parts = np.array_split(np.arange(len(truth)), 5)
    return np.array([scoring.tally(truth[part], predicted[part]) for part in parts])


@given(st.integers(0, 1000))
def test_pooled_balanced_accuracy_is_the_mean_recall(seed):
    truth, predicted = np.random.default_rng(seed).integers(6, size=(2, 14))
    score, _ = pooled_score(BalancedAccuracy(6), tallies_of(BalancedAccuracy(6), truth, predicted))
    expected = recall_score(truth, predicted, labels=np.unique(truth), average="macro")
    assert score == pytest.approx(expected)


@given(st.integers(0, 1000), st.sampled_from([0, 1e8]), st.sampled_from([1e-9, 1, 1e9]))
def test_pooled_r_squared_is_scikit_learns(seed, offset, unit):
    truth, noise = np.random.default_rng(seed).normal(size=(2, 23))
    truth, predicted = (truth + offset) * unit, (truth + noise + offset) * unit
    score, _ = pooled_score(RSquared(truth), tallies_of(RSquared(truth), truth, predicted))
    assert score == pytest.approx(r2_score(truth, predicted), abs=1e-6)


def test_with_equal_folds_the_error_is_that_of_a_mean():
    truth, predicted = np.arange(100) % 2, np.random.default_rng(0).integers(2, size=100)
    tallies = tallies_of(BalancedAccuracy(2), truth, predicted)
    fold_scores = (truth == predicted).reshape(5, 20).mean(axis=1)
    _, error = pooled_score(BalancedAccuracy(2), tallies)
    assert error == pytest.approx(fold_scores.std(ddof=1) / np.sqrt(5))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_noise_of_a_score_is_its_spread_over_fresh_rows(task):
    rng = np.random.default_rng(0)
    if task == "classification":
        truth, scoring = (np.arange(400) % 4 > 0).astype(int), BalancedAccuracy(2)
        tallies = scoring.tally(truth, truth ^ (rng.random((2000, 400)) < 0.2))
    else:
        truth, noise = rng.normal(size=(2, 2000, 400))
        scoring = RSquared(truth)
        tallies = np.array(list(map(scoring.tally, truth, 0.6 * truth + 0.5 * noise)))
    assert scoring.noise(tallies).mean() == pytest.approx(scoring.score(tallies).std(), rel=0.05)
