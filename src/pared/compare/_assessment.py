"""Scoring the whole procedure, choice included, on rows that had no part in it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pared.compare._choice import Standing, choose, standings
from pared.compare._plan import Effort
from pared.compare._refit import build_model, refit_reduction
from pared.compare._scoring import pooled_score
from pared.compare._training import Training
from pared.compare._trials import Candidate, Trials


def assess(
    candidates: Sequence[Candidate], trials: Trials, effort: Effort
) -> tuple[float, float, Any]:
    """Return the score of choosing among these candidates, and its standard error."""
    choices = {
        judge: choose(standings(candidates, trials.choosing_splits(judge), trials.scoring))
        for judge in trials.judges
    }
    if trials.nested:
        tallies = [choice.candidate.tallies[judge, judge] for judge, choice in choices.items()]
        score, error = pooled_score(trials.scoring, np.array(tallies))
        parts = [choice.candidate.predictions[judge] for judge, choice in choices.items()]
        return float(score), float(error), np.concatenate(parts)
    [(judge, choice)] = choices.items()
    predicted = _held_out(choice, judge, trials, effort)
    truth = trials.dataset.y[trials.scored_rows(judge)]
    score = trials.scoring.score(trials.scoring.tally(truth, predicted))
    # One fold has no spread of its own, but it is the size of each of those that chose.
    return float(score), choice.error * (trials.folds.count - 1) ** 0.5, predicted


def _held_out(choice: Standing, judge: int, trials: Trials, effort: Effort) -> Any:
    dataset, candidate = trials.dataset, choice.candidate
    training = Training.of(dataset, trials.folds, trials.folds.outside(judge), trials.seed)
    reduction = refit_reduction(candidate.plan, training, effort)
    model = build_model(candidate, reduction, training)
    assert model.learner is not None
    rows, columns = trials.scored_rows(judge), reduction.columns(training.encoder, candidate.size)
    predicted = model.learner.predict(model.coordinates(dataset.values[np.ix_(rows, columns)]))
    return predicted
