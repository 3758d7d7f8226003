"""One ranking of all of the user's columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pared.compare._catalogue import METHODS
from pared.compare._choice import Standing, best_of
from pared.compare._method import RankedColumns, Reduction
from pared.compare._plan import Effort, Plan
from pared.compare._refit import RefitError, refit_reduction
from pared.compare._training import Training


class Ranking(NamedTuple):
    names: list[str]
    method: str
    weights: dict[str, float]
    notes: list[str]


def rank_columns(
    field: Sequence[Standing],
    winner: tuple[Plan, Reduction],
    everything: Training,
    effort: Effort,
) -> Ranking:
    """Rank by the selector that did best. Relief-F, which weighs every column, ranks the rest."""
    names = [column.name for column in everything.dataset.columns]

    def refitted(plan: Plan) -> RankedColumns:
        won = plan.name == winner[0].name
        reduction = winner[1] if won else refit_reduction(plan, everything, effort)
        assert isinstance(reduction, RankedColumns)
        return reduction

    method, notes = "relieff", []
    try:
        first = relief = refitted(Plan(METHODS[method], (len(names),), len(everything.rows)))
    except RefitError as error:
        first = relief = RankedColumns(np.arange(len(names)), np.zeros(len(names)))
        method = "none"
        notes.append(f"Relief-F gave no weights, and ranked no columns, as {error.skip.reason}")
    selectors = [each for each in field if each.candidate.plan.method.ranks_columns]
    if selectors:
        leader = winner[0] if winner[0].method.ranks_columns else best_of(selectors).candidate.plan
        if leader.name != method:
            first, method = refitted(leader), leader.name
    assert relief.weights is not None
    return Ranking(
        names=[names[column] for column in dict.fromkeys([*first.order, *relief.order])],
        method=method,
        weights={names[j]: float(w) for j, w in zip(relief.order, relief.weights, strict=True)},
        notes=notes,
    )
