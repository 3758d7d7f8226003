"""One ranking of all of the user's columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pared.compare._catalogue import METHODS
from pared.compare._choice import Standing, choose
from pared.compare._method import RankedColumns, Reduction
from pared.compare._plan import Effort, Plan
from pared.compare._refit import refit_reduction
from pared.compare._training import Training


class Ranking(NamedTuple):
    names: list[str]
    method: str
    weights: dict[str, float]


def rank_columns(
    field: Sequence[Standing], fitted: Mapping[str, Reduction], everything: Training, effort: Effort
) -> Ranking:
    """Rank by the selector that did best. Relief-F, which weighs every column, ranks the rest.

    `fitted` holds the winner's reduction, by the name of its method.
    """

    def refitted(plan: Plan) -> RankedColumns:
        reduction = fitted.get(plan.method.name)
        reduction = reduction or refit_reduction(plan, everything, effort)
        assert isinstance(reduction, RankedColumns)
        return reduction

    fallback = Plan(METHODS["relieff"], (everything.encoder.n_inputs,), len(everything.rows))
    selectors = [each for each in field if each.candidate.plan.method.ranks_columns]
    winner = choose(field)
    leader = winner if winner in selectors else max(selectors, key=_score, default=None)
    plan = leader.candidate.plan if leader else fallback

    relief = refitted(fallback)
    first = relief if plan.method is fallback.method else refitted(plan)
    names = [column.name for column in everything.dataset.columns]
    assert relief.weights is not None
    return Ranking(
        names=[names[column] for column in dict.fromkeys([*first.order, *relief.order])],
        method=plan.method.name,
        weights={names[j]: float(w) for j, w in zip(relief.order, relief.weights, strict=True)},
    )


def _score(standing: Standing) -> float:
    return standing.score
