"""From a finished race to the winner: assessed, fitted on all rows, and its columns ranked."""

import warnings
from typing import NamedTuple

import numpy as np

from pared.compare._assessment import Assessment, assess
from pared.compare._choice import Candidate, Standing, choose, too_close_to_call
from pared.compare._folds import NO_FOLD
from pared.compare._plan import Effort
from pared.compare._race import Race
from pared.compare._ranking import Ranking, rank_columns
from pared.compare._refit import build_model, refit_reduction, refit_rows
from pared.compare._training import Training
from pared.model import Model

_TOO_UNCERTAIN = (
    "The scores are too uncertain to show that a smaller model would do as well, so the model "
    "keeps all columns. More rows would help. To reduce it anyway, list --methods without 'none'."
)


class Conclusion(NamedTuple):
    winner: Candidate
    model: Model
    chosen: Assessment
    baseline: Assessment
    finished: list[Standing]
    dropped: list[Standing]  # On the opening tests.
    ranking: Ranking
    notes: list[str]


def conclude(race: Race, everything: Training, effort: Effort) -> Conclusion:
    """Raise a `RefitError` if a chosen method fails on more rows than it has had."""
    chosen, baseline = assess(race, everything, effort)
    tests = race.design.tests
    finished = race.field(tests)
    beaten = [name for name in race.entrants() if all(each.method != name for each in finished)]
    dropped = race.standings(beaten, race.opening(tests))
    winner = choose(finished).candidate
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", UserWarning)  # The saved model's trouble becomes a note.
        reduction = refit_reduction(winner.plan, everything, effort)
        model = build_model(winner, reduction, everything, effort)
    ranking = rank_columns(finished + dropped, (winner.plan, reduction), everything, effort)

    notes = [
        *everything.dataset.notes,
        *_notes_on_rows(everything),
        *[_TOO_UNCERTAIN] * too_close_to_call(finished),
        *_notes_on_samples(winner, model, everything, effort),
        *ranking.notes,
        *(str(each.message) for each in raised),
    ]
    notes = list(dict.fromkeys(notes))
    return Conclusion(winner, model, chosen, baseline, finished, dropped, ranking, notes)


def _notes_on_samples(
    winner: Candidate, model: Model, everything: Training, effort: Effort
) -> list[str]:
    rows_of = {
        f"{winner.plan.name} step": refit_rows(winner.plan, everything, effort),
        "learner": effort.learner_rows(model.encoder.n_outputs),
    }
    return [
        f"The saved model's {part} was fitted on a sample of {n_rows:,} rows."
        for part, n_rows in rows_of.items()
        if n_rows < len(everything.rows)
    ]


def _notes_on_rows(everything: Training) -> list[str]:
    notes = []
    if n_copies := everything.folds.n_copies:
        notes.append(
            f"{n_copies:,} rows repeat an earlier row. Copies were kept in one fold, "
            "so that no model was scored on a row that it had seen."
        )
    if n_strays := np.count_nonzero(everything.folds.fold_of_row == NO_FOLD):
        notes.append(
            f"Rows that repeat a row of another group: {n_strays:,}. They were left out of the "
            "folds, so that no model was scored on a row that it had seen."
        )
    if everything.n_classes and (alone := int((np.bincount(everything.y) == 1).sum())):
        notes.append(
            f"Classes with a single row: {alone}. A model scored on such a row has never seen "
            "its class, which lowers every score."
        )
    return notes
