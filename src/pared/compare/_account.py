"""Writing down a comparison, as a result and as evidence."""

import numpy as np

from pared.compare._choice import Candidate, Standing, too_close_to_call
from pared.compare._conclusion import Conclusion
from pared.compare._evidence import Evidence
from pared.compare._method import Shape
from pared.compare._race import Race
from pared.compare._result import Result, Scored, Skipped, Validation, Winner
from pared.compare._training import Training
from pared.compare._trials import expected_seconds

_USUAL_CHOSEN_SIZE = 10


def result_of(conclusion: Conclusion, race: Race, everything: Training, effort: str) -> Result:
    dataset, design, ranking = everything.dataset, race.design, conclusion.ranking
    assert dataset.target is not None
    needed = {column.name for column in conclusion.model.columns}
    return Result(
        target=dataset.target.name,
        task=everything.task,
        rows=len(dataset.y),
        metric="balanced accuracy" if everything.n_classes else "R²",
        score=conclusion.chosen.score,
        score_error=conclusion.chosen.error,
        baseline=conclusion.baseline.score,
        baseline_error=conclusion.baseline.error,
        winner=Winner(
            *_describe(conclusion.winner),
            columns=[name for name in ranking.names if name in needed],
            dimensions=conclusion.model.map.n_outputs,
        ),
        ranking=ranking.names,
        ranked_by=ranking.method,
        weights=ranking.weights,
        set_aside=dict(dataset.set_aside),
        notes=conclusion.notes,
        validation=Validation(
            scheme="nested" if design.nested else "holdout",
            folds=design.folds.count,
            compared_rows=len(design.origins),
            scored_rows=len(conclusion.chosen.rows),
            too_uncertain=too_close_to_call(conclusion.finished),
        ),
        effort=effort,
        seed=everything.seed,
        candidates=_leaderboard(conclusion, race, design.shape(everything)),
    )


def _describe(candidate: Candidate) -> tuple[str, str, int | None, int]:
    learner = "linear" if candidate.n_neighbors is None else "neighbors"
    return candidate.plan.name, learner, candidate.n_neighbors, candidate.size


def _leaderboard(conclusion: Conclusion, race: Race, shape: Shape) -> list[Scored | Skipped]:
    design = race.design
    n_opening = len(race.opening(design.tests_for(design.judges[0])))

    def scored(standing: Standing, dropped_after: int | None) -> Scored:
        plan = standing.candidate.plan
        return Scored(
            *_describe(standing.candidate),
            mean_size=standing.mean_size,
            score=standing.score,
            error=standing.error,
            fold_scores=standing.fold_scores,
            sampled_rows=plan.max_rows if plan.max_rows < shape.rows else None,
            landmarks=race.outcomes[plan.name][design.splits[0]].n_landmarks,
            dropped_after=dropped_after,
        )

    entries = [scored(each, None) for each in conclusion.finished]
    entries += [scored(each, n_opening) for each in conclusion.dropped]
    entries.sort(key=lambda each: -each.score)
    return [*entries, *(Skipped(skip.method.name, skip.reason) for skip in race.skips)]


def evidence_of(conclusion: Conclusion, race: Race, everything: Training) -> Evidence:
    design, shape = race.design, race.design.shape(everything)
    outcomes = {name: race.outcomes[name] for name in race.plans}
    pictures = {name: each[design.splits[0]].picture for name, each in outcomes.items()}
    size, shares = _steadiness(conclusion, race)
    return Evidence(
        seconds={name: sum(o.seconds for o in each.values()) for name, each in outcomes.items()},
        estimated_seconds={
            name: len(outcomes[name]) * expected_seconds(plan, shape)
            for name, plan in race.plans.items()
        },
        chosen_share=shares,
        chosen_size=size,
        scored_rows=conclusion.chosen.rows,
        predicted=conclusion.chosen.predicted,
        maps={name: picture for name, picture in pictures.items() if picture is not None},
        map_rows=design.origins[design.map_rows],
    )


def _steadiness(conclusion: Conclusion, race: Race) -> tuple[int, dict[str, float]]:
    """Return a size, and the share of the ranking method's fits that had each column within it."""
    design, method = race.design, conclusion.ranking.method
    columns = design.dataset.columns
    if method == "none" or method not in race.plans:
        return 0, {column.name: 0.0 for column in columns}
    if conclusion.winner.plan.name == method:
        size = len(conclusion.model.columns)
    else:
        size = min(_USUAL_CHOSEN_SIZE, (len(columns) + 1) // 2, race.plans[method].sizes[-1])
    # Nested, there is an opening split for each fold, and they leave out all folds alike.
    counted = filter(design.opens, design.splits) if design.nested else race.outcomes[method]
    fits = [race.outcomes[method][split] for split in counted]
    chosen = np.concatenate([each.order[:size] for each in fits if each.order is not None])
    shares = np.bincount(chosen, minlength=len(columns)) / len(fits)
    return size, dict(zip((column.name for column in columns), shares.tolist(), strict=True))
