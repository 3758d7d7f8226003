"""Scoring the whole procedure, choice included, on rows that had no part in it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Ints, map_blocks
from pared.compare._choice import Candidate, Standing, choose
from pared.compare._design import Design
from pared.compare._plan import Effort
from pared.compare._race import Race
from pared.compare._refit import blaming, build_model, refit_reduction
from pared.compare._scoring import pooled_score
from pared.compare._training import Training

# Judges of a larger table take turns, so that only one holds a copy of it.
_MOST_CELLS_SIDE_BY_SIDE = 10_000_000


class Assessment(NamedTuple):
    score: float
    error: float
    rows: Ints  # In the whole data set.
    predicted: NDArray[Any]


class _Verdict(NamedTuple):
    choice: Standing
    rows: Ints
    predicted: NDArray[Any]


def assess(race: Race, everything: Training, effort: Effort) -> tuple[Assessment, Assessment]:
    """Assess choosing among the methods, and choosing only a learner for all columns."""
    design, dataset, folds = race.design, everything.dataset, everything.folds

    def judge_choices(judge: int) -> list[_Verdict]:
        tests, rows = design.tests_for(judge), design.origins[design.folds.inside(judge)]
        choices = choose(race.field(tests)), choose(race.standings(["none"], tests))
        training = Training.of(dataset, folds, folds.outside(judge), design.seed)
        distinct = dict.fromkeys(choice.candidate for choice in choices)
        predicted = {each: _predict(each, training, rows, effort) for each in distinct}
        return [_Verdict(choice, rows, predicted[choice.candidate]) for choice in choices]

    if dataset.values.size <= _MOST_CELLS_SIDE_BY_SIDE:
        verdicts = map_blocks(lambda at, _: judge_choices(design.judges[at]), len(design.judges), 1)
    else:
        verdicts = list(map(judge_choices, design.judges))
    chosen, plain = (_pool(each, design, dataset.y) for each in zip(*verdicts, strict=True))
    return chosen, plain


def _predict(candidate: Candidate, training: Training, rows: Ints, effort: Effort) -> NDArray[Any]:
    reduction = refit_reduction(candidate.plan, training, effort)
    model = build_model(candidate, reduction, training, effort)
    assert model.learner is not None
    cells = np.ix_(rows, reduction.columns(training.encoder, candidate.size))
    with blaming(candidate.plan.method):
        return model.learner.predict(model.coordinates(training.dataset.values[cells]))


def _pool(verdicts: tuple[_Verdict, ...], design: Design, y: NDArray[Any]) -> Assessment:
    choices, rows, predicted = zip(*verdicts, strict=True)
    tallies = np.array([design.scoring.tally(y[each.rows], each.predicted) for each in verdicts])
    if design.nested:
        score, error = map(float, pooled_score(design.scoring, tallies))
    else:
        # One fold has no spread of its own, but it is the size of each of those that chose.
        score = float(design.scoring.score(tallies[0]))
        error = choices[0].error * (design.folds.count - 1) ** 0.5
    # Five folds can agree by chance, but so few rows cannot make a score surer than this.
    error = max(error, float(design.scoring.noise(tallies.sum(axis=0))))
    return Assessment(score, error, np.concatenate(rows), np.concatenate(predicted))
