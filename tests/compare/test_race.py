import functools
from dataclasses import replace

import numpy as np
import pytest

from pared.compare import METHODS, Scored, Skipped, compare
from pared.compare._catalogue import methods_named
from pared.compare._choice import choose
from pared.compare._comparison import _line_up
from pared.compare._folds import deal
from pared.compare._method import RankedColumns
from pared.compare._plan import EFFORTS
from pared.compare._training import Training
from pared.compare._trials import run_on_threads
from tests.tables import dataset_of, planted


def only_noise(training, size):
    return RankedColumns(np.arange(3))


def dropped_after(result):
    return {c.method: c.dropped_after for c in result.candidates if isinstance(c, Scored)}


def failing_from(n_rows, method):
    fit = METHODS[method].fit
    return lambda training, size: fit(training, size) if len(training.rows) < n_rows else 1 / 0


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("n_rows", "n_fits"), [(400, 25), (800, 10)])
def test_a_clearly_beaten_method_gets_half_the_fits(task, n_rows, n_fits, patch_method):
    patch_method("gain", fit=only_noise)
    counts = []
    result, *_ = compare(
        dataset_of(planted(n_rows, task=task)),
        methods=["none", "relieff", "gain"],
        effort="quick",
        progress=lambda *both: counts.append(both),
    )
    assert dropped_after(result) == {"none": None, "relieff": None, "gain": 2}
    assert counts[-1] == (n_fits, n_fits)


def finished_race(dataset, folds):
    methods = methods_named(["none", "relieff", "gain", "pca"])
    race = _line_up(methods, Training.of(dataset, folds, folds.rows, 0), EFFORTS["quick"])
    race.run(functools.partial(run_on_threads, race.design), lambda done, total: None)
    return race


def test_a_fold_has_no_part_in_what_is_dropped_or_chosen_for_it(patch_method):
    patch_method("gain", fit=only_noise)
    dataset = dataset_of(planted(300, task="regression"))
    folds = deal(dataset, seed=0)
    # Fold 2 becomes wild enough to decide any race that reads it.
    values, y, wild = dataset.values.copy(), dataset.y.copy(), folds.inside(2)
    values[wild, 0] = y[wild] = np.random.default_rng(0).normal(scale=100, size=len(wild))
    races = (
        finished_race(dataset, folds),
        finished_race(replace(dataset, values=values, y=y), folds),
    )

    first, second = (race.field(race.design.tests_for(2)) for race in races)
    assert "gain" not in {each.method for each in first}
    assert [each.candidate for each in first] == [each.candidate for each in second]
    assert [each.score for each in first] == pytest.approx([each.score for each in second])
    assert choose(first).candidate == choose(second).candidate
    assert "gain" in races[1].survivors(races[1].design.tests_for(0))


@pytest.mark.parametrize("n_rows", [300, 400], ids=["for a judge", "on all rows"])
def test_a_winner_that_fails_late_gives_way_to_a_method_that_it_had_beaten(n_rows, patch_method):
    patch_method("gain", fit=only_noise)
    patch_method("lasso", fit=failing_from(n_rows, "lasso"))
    result = compare(dataset_of(planted(400)), methods=["lasso", "gain"], effort="quick").result
    assert dropped_after(result) == {"gain": None}
    assert result.candidates[-1] == Skipped("lasso", "it failed: division by zero")
    assert result.score < 0.6


def test_columns_are_ranked_although_relief_fails(patch_method):
    patch_method("relieff", fit=failing_from(0, "relieff"))
    result = compare(dataset_of(planted()), methods=["relieff", "lasso"], effort="quick").result
    assert (result.ranked_by, set(result.ranking[:2])) == ("lasso", {"signal", "shade"})
    assert len(result.ranking) == 8
    assert any("Relief-F gave no weights" in note for note in result.notes)


@pytest.mark.parametrize("n_rows", [150, 600])
def test_the_baseline_is_fitted_once_when_it_is_also_the_choice(n_rows, patch_method):
    sizes, plain = [], METHODS["none"].fit
    patch_method("none", fit=lambda t, size: (sizes.append(len(t.rows)), plain(t, size))[1])
    result = compare(dataset_of(planted(n_rows)), methods=["none"], effort="quick").result
    assert sizes.count(n_rows * 4 // 5) == (5 if result.validation.scheme == "nested" else 1)


@pytest.mark.parametrize("n_rows", [200, 6000])
def test_the_evidence_bears_out_the_result(n_rows):
    dataset = dataset_of(planted(n_rows))
    result, _, evidence = compare(dataset, methods=["lasso", "pca"], effort="quick")
    truth = dataset.y[evidence.scored_rows]
    recalls = [np.mean(evidence.predicted[truth == code] == code) for code in (0, 1)]
    assert np.mean(recalls) == pytest.approx(result.score)
    assert {name for name, share in evidence.chosen_share.items() if share} == {"signal", "shade"}
    assert evidence.seconds.keys() == evidence.estimated_seconds.keys() >= {"lasso", "pca"}

    # A principal axis is linear in the columns, so the map's rows are the ones that it names.
    values = dataset.values[evidence.map_rows]
    terms = np.column_stack([values[:, :-1], *(values[:, -1] == code for code in range(3))])
    assert evidence.maps["pca"].shape == (min(n_rows, 1000), 2)
    assert np.linalg.lstsq(terms, evidence.maps["pca"])[1] == pytest.approx([0, 0], abs=1e-9)
