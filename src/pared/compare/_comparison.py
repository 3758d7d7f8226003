"""From a data set to a result and a model."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pared._errors import InputError
from pared._numeric import single_threaded_blas
from pared.compare._assessment import assess
from pared.compare._catalogue import METHODS, methods_named
from pared.compare._choice import Standing, choose, standings
from pared.compare._evidence import Evidence
from pared.compare._folds import deal
from pared.compare._method import Method
from pared.compare._plan import EFFORTS, Effort, Plan, Skip, plan_method
from pared.compare._ranking import rank_columns
from pared.compare._refit import build_model, refit_plan, refit_reduction, shape_of
from pared.compare._result import Result, Scored, Skipped, Validation, Winner
from pared.compare._scoring import BalancedAccuracy, RSquared
from pared.compare._training import Training
from pared.compare._trials import Candidate, Progress, Trials
from pared.model import Model
from pared.table import Dataset

# With fewer groups, or rows of a class, one fold holds too few of them to score on.
_MIN_GROUPS_TO_HOLD_OUT = 100
_MIN_CLASS_ROWS_TO_HOLD_OUT = 25


class Comparison(NamedTuple):
    result: Result
    model: Model
    evidence: Evidence


def compare(
    dataset: Dataset,
    *,
    methods: Sequence[str] | None = None,
    effort: str = "normal",
    seed: int = 0,
    progress: Progress = lambda done, total: None,
) -> Comparison:
    """Compare methods on a data set, and fit the smallest good model on all of its rows.

    Parameters
    ----------
    dataset
        From `pared.table.understand`, with a target.
    methods
        Names in `METHODS`. By default, all.
    effort
        "quick", "normal" or "thorough".
    seed
        Decides the folds and the samples. One seed gives one result, on any number of threads.
    progress
        Called with the number of fits done and the number in all.
    """
    if dataset.target is None:
        raise InputError("Comparing methods takes a target. Name one.")
    if effort not in EFFORTS:
        raise InputError(f"There is no effort {effort!r}. Choose from {', '.join(EFFORTS)}.")
    wanted, budget = methods_named(methods), EFFORTS[effort]
    folds = deal(dataset, seed)
    everything = Training.of(dataset, folds, folds.rows, seed)
    trials = _design_trials(everything, budget)

    # BLAS sums in another order on more threads, which could tip a close choice.
    with single_threaded_blas(), warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("ignore")  # A fold's trouble shows in its score.
        tried, skips = _try_methods(wanted, everything, trials, budget, progress)
        eligible = [each for each in tried if each.plan.method in wanted]
        if not eligible:
            reasons = "; ".join(f"{skip.method.name}: {skip.reason}" for skip in skips)
            raise InputError(f"None of the methods could run ({reasons}). Change --methods.")
        plain = [each for each in tried if each.plan.method.name == "none"]
        score, score_error, predicted = assess(eligible, trials, budget)
        baseline, baseline_error, _ = assess(plain, trials, budget)

        field = standings(eligible, trials.final_splits, trials.scoring)
        winner = choose(field).candidate
        warnings.simplefilter("always", UserWarning)  # The saved model's trouble becomes a note.
        reduction = refit_reduction(winner.plan, everything, budget)
        model = build_model(winner, reduction, everything)
        warnings.simplefilter("ignore")
        ranking = rank_columns(field, {winner.plan.method.name: reduction}, everything, budget)

    plan = refit_plan(winner.plan, everything, budget)
    notes = [*dataset.notes, *_notes(everything, plan), *(str(w.message) for w in raised)]
    needed = {column.name for column in model.columns}
    result = Result(
        target=dataset.target.name,
        task=everything.task,
        rows=len(dataset.y),
        metric="balanced accuracy" if everything.n_classes else "R²",
        score=score,
        score_error=score_error,
        baseline=baseline,
        baseline_error=baseline_error,
        winner=Winner(
            *_describe(winner),
            columns=[name for name in ranking.names if name in needed],
            dimensions=model.map.n_outputs,
        ),
        ranking=ranking.names,
        ranked_by=ranking.method,
        weights=ranking.weights,
        set_aside=dict(dataset.set_aside),
        notes=list(dict.fromkeys(notes)),
        validation=_validation(trials),
        effort=effort,
        seed=seed,
        candidates=_leaderboard(field, skips, trials),
    )
    size = len(needed) if winner.plan.method.ranks_columns else min(10, len(ranking.names) // 2 + 1)
    orders = [trials.orders.get((ranking.method, s)) for s in trials.final_splits]
    chosen = [set(order[:size]) for order in orders if order is not None]
    plans = {each.plan.method.name: each.plan for each in tried}
    shape = replace(shape_of(everything), mapped_rows=trials.compared_rows)
    evidence = Evidence(
        seconds={name: sum(trials.seconds[name, s] for s in trials.splits) for name in plans},
        estimated_seconds={
            name: len(trials.splits) * each.method.cost(replace(shape, rows=each.max_rows))
            for name, each in plans.items()
        },
        chosen_share={
            column.name: sum(j in each for each in chosen) / max(len(chosen), 1)
            for j, column in enumerate(dataset.columns)
        },
        chosen_size=size,
        scored_rows=np.concatenate([trials.scored_rows(judge) for judge in trials.judges]),
        predicted=predicted,
        maps={name: trials.maps[name] for name in plans if name in trials.maps},
        map_rows=trials.map_rows,
    )
    return Comparison(result, model, evidence)


def _design_trials(everything: Training, effort: Effort) -> Trials:
    dataset, folds = everything.dataset, everything.folds
    nested = (
        len(dataset.y) <= effort.nested_rows
        or folds.n_groups < _MIN_GROUPS_TO_HOLD_OUT
        or (dataset.n_classes and np.bincount(dataset.y).min() < _MIN_CLASS_ROWS_TO_HOLD_OUT)
    )
    return Trials(
        dataset,
        folds,
        judges=range(folds.count) if nested else [folds.count - 1],
        max_rows=effort.sample_size(everything.encoder.n_outputs),
        scoring=BalancedAccuracy(everything.n_classes)
        if everything.n_classes
        else RSquared(dataset.y),
        seed=everything.seed,
    )


def _try_methods(
    methods: Sequence[Method],
    everything: Training,
    trials: Trials,
    effort: Effort,
    progress: Progress,
) -> tuple[list[Candidate], list[Skip]]:
    """Run the methods that can run, and `none`, which the baseline needs."""
    rows = trials.most_training_rows
    shape = replace(shape_of(everything), rows=rows, mapped_rows=trials.compared_rows)
    decisions = [
        plan_method(method, shape, effort, n_fits=len(trials.splits))
        for method in dict.fromkeys([METHODS["none"], *methods])
    ]
    tried, failed = trials.run([each for each in decisions if isinstance(each, Plan)], progress)
    return tried, [each for each in decisions if isinstance(each, Skip)] + failed


def _describe(candidate: Candidate) -> tuple[str, str, int | None, int]:
    learner = "linear" if candidate.n_neighbors is None else "neighbors"
    return candidate.plan.method.name, learner, candidate.n_neighbors, candidate.size


def _leaderboard(
    field: Sequence[Standing], skips: Sequence[Skip], trials: Trials
) -> list[Scored | Skipped]:
    most_rows, splits = trials.most_training_rows, trials.final_splits
    scored = [
        Scored(
            *_describe(candidate),
            score=score,
            error=error,
            fold_scores=trials.scoring.score(
                np.array([candidate.tallies[s] for s in splits])
            ).tolist(),
            sampled_rows=candidate.plan.max_rows if candidate.plan.max_rows < most_rows else None,
            landmarks=None,
            dropped_after=None,
        )
        for candidate, score, error, _ in sorted(field, key=lambda each: -each.score)
    ]
    return [*scored, *(Skipped(skip.method.name, skip.reason) for skip in skips)]


def _validation(trials: Trials) -> Validation:
    return Validation(
        scheme="nested" if trials.nested else "holdout",
        folds=trials.folds.count,
        compared_rows=trials.compared_rows,
        scored_rows=sum(len(trials.scored_rows(judge)) for judge in trials.judges),
    )


def _notes(everything: Training, final_plan: Plan) -> list[str]:
    notes = []
    if n_copies := everything.folds.n_copies:
        notes.append(
            f"{n_copies:,} rows repeat an earlier row. Copies were kept in one fold, "
            "so that no model was scored on a row that it had seen."
        )
    if everything.n_classes and (alone := int((np.bincount(everything.y) == 1).sum())):
        notes.append(
            f"Classes with a single row: {alone}. A model scored on such a row has never seen "
            "its class, which lowers every score."
        )
    if final_plan.max_rows < len(everything.rows):
        notes.append(
            f"The saved model's {final_plan.method.name} step was fitted on a sample of "
            f"{final_plan.max_rows:,} rows, and its learner on all rows."
        )
    return notes
