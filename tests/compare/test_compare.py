from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from pared import InputError
from pared.compare import METHODS, Scored, Skipped, compare, rebuild_model
from pared.compare._choice import Candidate, Standing, choose
from pared.compare._folds import deal
from pared.compare._method import RankedColumns, Shape
from pared.compare._plan import EFFORTS, Plan, Skip, plan_method
from pared.table import Encoder
from tests.tables import dataset_of, planted

FEW = ["none", "relieff", "pca"]


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("n_rows", "scheme"), [(200, "nested"), (600, "holdout")])
def test_the_planted_columns_win(task, n_rows, scheme):
    result, model, _ = compare(dataset_of(planted(n_rows, task=task)), methods=FEW, effort="quick")
    assert (result.task, result.rows, result.validation.scheme) == (task, n_rows, scheme)
    assert set(result.ranking[:2]) == set(result.winner.columns) == {"signal", "shade"}
    assert {column.name for column in model.columns} == {"signal", "shade"}
    assert len(result.ranking) == 8
    assert result.score > 0.9


def noise(seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(rng.normal(size=(100, 5000)))
    return dataset_of(frame.with_columns(outcome=rng.integers(2, size=100)))


def test_noise_scores_chance_although_its_best_candidate_looks_better():
    results = [compare(noise(seed), methods=FEW, effort="quick").result for seed in range(5)]
    # One table's score spreads by 0.07, so this allows two standard errors.
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.063)
    assert min(result.candidates[0].score for result in results) > 0.5
    assert np.mean([result.candidates[0].score - result.score for result in results]) > 0.03


@pytest.mark.parametrize("n_rows", [100, 600])
def test_no_step_is_fitted_on_a_row_that_scores_it(n_rows, patch_method):
    dataset, seen, pca = dataset_of(planted(n_rows)), [], METHODS["pca"].fit
    patch_method("pca", fit=lambda training, size: (seen.append(training), pca(training, size))[1])

    compare(dataset, methods=["pca"], effort="quick")

    folds = deal(dataset, seed=0)
    fitted = [each.dataset.kept_rows[each.rows] for each in seen]
    left_out = [
        tuple(f for f in range(5) if not np.isin(folds.inside(f), rows).any()) for rows in fitted
    ]
    if n_rows == 100:
        expected = [tuple({i: 0, j: 0}) for i in range(5) for j in range(i, 5)]
    else:
        expected = [(0, 4), (1, 4), (2, 4), (3, 4), (4,)]
    assert sorted(left_out[:-1]) == sorted(expected)
    assert len(seen[-1].rows) == n_rows
    for each, rows in zip(seen, fitted, strict=True):
        own = Encoder.fit(dataset.values[rows], dataset.categorical)
        np.testing.assert_array_equal(each.encoder.centers, own.centers)


def test_groups_take_away_the_score_of_recognising_a_patient():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 4)
    visits = rng.normal(size=(60, 5))[patient] + rng.normal(scale=0.01, size=(240, 5))
    frame = pl.DataFrame(visits).with_columns(outcome=patient % 2, patient=patient)
    leaky, *_ = compare(dataset_of(frame, drop=("patient",)), methods=["none"])
    honest, *_ = compare(dataset_of(frame, group="patient"), methods=["none"])
    assert leaky.score > 0.95
    assert honest.score < 0.7


def test_a_table_sorted_by_class_does_not_favour_the_first_class():
    # Rows tie in their only column, and "b" is the likelier class where it is 1.
    x = [0] * 200 + [1] * 60 + [0] * 60 + [1] * 200
    result, *_ = compare(
        dataset_of({"x": x, "outcome": ["a"] * 260 + ["b"] * 260}), methods=["none"]
    )
    [wide_vote] = [each for each in result.candidates if each.n_neighbors == 45]
    assert wide_vote.score == pytest.approx(200 / 260)


def test_one_seed_gives_one_result_on_any_number_of_threads(tmp_path, monkeypatch):
    monkeypatch.setattr("pared.compare._comparison._SHORTEST_SHARED_SECONDS", 0)
    dataset = dataset_of(planted(60))
    first = compare(dataset, effort="quick", seed=3)
    with threadpool_limits(1):
        second = compare(dataset, effort="quick", seed=3)
    other = compare(dataset, methods=["none"], effort="quick", seed=4)
    first.model.save(tmp_path / "first")
    second.model.save(tmp_path / "second")
    assert first.result.to_json() == second.result.to_json()
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert other.result.baseline != first.result.baseline


def standing(method, score, error, footprint, noise=0.01, n_neighbors=None):
    candidate = Candidate(Plan(METHODS[method], (1,), 100), 1, n_neighbors)
    return Standing(candidate, score, error, noise, footprint, 1, [])


def test_the_smallest_within_one_error_of_the_best_is_chosen():
    field = [
        standing("nca", 0.90, 0.02, footprint=20),
        standing("pca", 0.885, 0.001, footprint=6),
        standing("mds", 0.89, 0.001, footprint=6),
        standing("lle", 0.87, 0.5, footprint=2),
    ]
    assert choose(field).method == "mds"


@pytest.mark.parametrize(
    ("linear", "noise", "winner"),
    [(0.994, 0.007, "lasso"), (0.994, 0.002, "lvw"), (0.98, 0.05, "lvw")],
    ids=["a lead within chance", "the same lead on more rows", "a lead too large to give up"],
)
def test_neighbours_must_lead_by_more_than_chance(linear, noise, winner):
    perfect = standing("lvw", 1.0, 0.0, footprint=6, noise=noise, n_neighbors=1)
    assert choose([perfect, standing("lasso", linear, 0.003, footprint=8)]).method == winner


def test_preferring_a_linear_model_keeps_the_limit_against_all_columns():
    field = [
        standing("none", 0.9, 0.03, footprint=20, n_neighbors=5),
        standing("lasso", 0.892, 0.03, footprint=10),
        standing("gain", 0.885, 0.03, footprint=4),
    ]
    assert choose(field).method == "lasso"


def test_a_wide_error_does_not_excuse_a_loss_against_all_columns():
    field = [
        standing("none", 0.87, 0.04, footprint=160),
        standing("lasso", 0.865, 0.04, footprint=40),
        standing("gain", 0.85, 0.04, footprint=10),
    ]
    assert choose(field).method == "lasso"
    assert choose(field[1:]).method == "gain"


@pytest.mark.parametrize(("plain", "winner"), [(0.7, "none"), (0.4, "lasso")])
def test_among_very_uncertain_scores_a_reduction_must_win_clearly(plain, winner):
    lucky = standing("lasso", 0.9, 0.0, footprint=2, noise=0.1)
    assert choose([standing("none", plain, 0.1, footprint=20), lucky]).method == winner
    assert choose([lucky]).method == "lasso"


def test_a_tiny_table_keeps_its_columns_and_says_why():
    result = compare(dataset_of(planted(16, n_noise=1)), methods=FEW).result
    assert (result.winner.method, result.score) == ("none", result.baseline)
    assert any("too uncertain" in note for note in result.notes)


def test_the_baseline_is_scored_but_cannot_win_unless_asked_for():
    dataset = dataset_of(planted())
    result, *_ = compare(dataset, methods=["pca"], effort="quick")
    assert {each.method for each in result.candidates} == {"pca"}
    assert result.baseline == compare(dataset, methods=["none"], effort="quick").result.score
    assert set(result.ranking[:2]) == {"signal", "shade"}


def test_a_costly_method_gets_a_sample_or_is_skipped():
    method = replace(METHODS["pca"], cost=lambda shape: shape.rows**2 * shape.columns * 1e-8)
    shape = Shape(rows=10_000, mapped_rows=10_000, columns=50, encoded=50, classes=2)
    plan = plan_method(method, shape, seconds=1.5, size_step=2)
    assert isinstance(plan, Plan)
    assert 1500 < plan.max_rows <= 1732
    assert isinstance(plan_method(method, replace(shape, columns=10**5), 1.5, 2), Skip)


@pytest.mark.parametrize(("encoded", "classes"), [(50, 2), (50, 100), (1500, 10)])
def test_every_method_runs_on_2000_rows_by_50_at_normal_effort(encoded, classes):
    shape = Shape(rows=1200, mapped_rows=2000, columns=50, encoded=encoded, classes=classes)
    seconds = EFFORTS["normal"].method_seconds / 10
    assert all(isinstance(plan_method(each, shape, seconds, 2), Plan) for each in METHODS.values())


def test_the_baseline_runs_however_costly(patch_method):
    patch_method("none", cost=lambda shape: 100)
    result = compare(dataset_of(planted()), methods=["none", "relieff"], effort="quick").result
    assert result.baseline > 0.8


def test_a_search_that_stops_short_reports_what_it_kept(patch_method):
    patch_method("lvw", fit=lambda training, size: RankedColumns(np.array([6, 7])))
    result = compare(dataset_of(planted()), methods=["lvw"], effort="quick").result
    assert {(each.size, each.mean_size) for each in result.candidates} == {(7, 2)}


def test_a_category_that_relief_overlooks_still_ranks_high():
    # In so long a table a row's neighbours, hits and misses alike, all share its shade.
    methods = ["none", "relieff", "lasso"]
    result = compare(dataset_of(planted(3000)), methods=methods, effort="quick").result
    assert result.weights["shade"] < result.weights["noise 0"]
    assert set(result.ranking[:2]) == {"signal", "shade"}


def test_a_rebuilt_model_of_all_columns_follows_the_table():
    for size in 3, 20:
        settings = {"method": "none", "size": size, "largest_size": size, "n_neighbors": None}
        assert len(rebuild_model(dataset_of(planted()), **settings).columns) == 8


def test_rebuilding_names_what_is_wrong(patch_method):
    patch_method("pca", fit=lambda training, size: 1 / 0)
    settings = {"method": "pca", "size": 2, "largest_size": 2, "n_neighbors": None}
    with pytest.raises(InputError, match="no effort 'huge'"):
        rebuild_model(dataset_of(planted()), effort="huge", **settings)
    with pytest.raises(InputError, match="pca could not be fitted"):
        rebuild_model(dataset_of(planted()), **settings)


def test_the_result_says_what_was_sampled_skipped_or_failed(patch_method):
    def fail(training, size):
        raise RuntimeError("no luck")

    dataset = dataset_of(planted(400))
    patch_method(
        "relieff", cost=lambda shape: shape.rows**5 / 220**5 * EFFORTS["quick"].method_seconds / 10
    )
    patch_method("pca", fit=fail)
    result, *_ = compare(dataset, methods=FEW, effort="quick")
    sampled = {c.method: c.sampled_rows for c in result.candidates if isinstance(c, Scored)}
    assert sampled == {"none": None, "relieff": 216}
    assert result.candidates[-1] == Skipped("pca", "it failed: no luck")
    with pytest.raises(InputError, match=r"None of the methods could run .*no luck"):
        compare(dataset, methods=["pca"], effort="quick")


@pytest.mark.parametrize(
    "outcome", [["a"] * 19 + ["b"], ["a"] * 10 + ["b"] * 9 + ["c"], [0.5] * 19 + [1.5]]
)
def test_a_target_that_some_folds_hardly_see_still_gives_a_model(outcome):
    frame = planted(20).with_columns(outcome=pl.Series(outcome))
    task = "regression" if outcome[0] == 0.5 else "classification"
    result, model, _ = compare(dataset_of(frame, task=task), effort="quick")
    assert result.score < 0.9
    assert len(model.predict(frame)) == 20


def test_the_learner_of_a_huge_table_gets_a_sample_and_says_so(monkeypatch):
    monkeypatch.setitem(EFFORTS, "quick", replace(EFFORTS["quick"], compared_cells=1))
    x = np.random.default_rng(0).normal(size=7000)
    result, model, _ = compare(
        dataset_of({"x": x, "outcome": np.sin(3 * x)}), methods=["none"], effort="quick"
    )
    assert model.learner.rows.shape == (6000, 1)
    assert result.notes == ["The saved model's learner was fitted on a sample of 6,000 rows."]
