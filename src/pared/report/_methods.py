"""How the methods fared: the leaderboard, and score against size."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pared.report._chart import Axis, Chart, number

if TYPE_CHECKING:
    from pared.compare import Result, Scored

_LEAST_SPAN = 0.02


class Leaderboard(NamedTuple):
    entries: list[Scored]  # The best of each method, and the winner.
    winner: Scored
    axis: Axis
    skipped: dict[str, list[str]]  # Methods, by the reason.
    n_candidates: int


def leaderboard(result: Result) -> Leaderboard:
    entries, skipped = result.leaders, defaultdict(list)
    for skip in result.skipped:
        skipped[skip.skipped].append(skip.method)
    axis = _score_axis([score for each in entries for score in each.fold_scores])
    return Leaderboard(entries, result.winning, axis, skipped, len(result.scored))


def size_curves(result: Result, winner: Scored) -> dict[str, Chart]:
    """Draw each method's best score at each size, all on the same axes."""
    curves = {
        method: sorted({_size(each): each for each in reversed(candidates)}.values(), key=_size)
        for method, candidates in _by_method(result).items()
        if method != "none"
    }
    points = [each for curve in curves.values() for each in curve]
    if not points:
        return {}
    x = Axis(0.8, 1.25 * max(10, *map(_size, points)), log=True, n_ticks=4)
    ends = [each.score + side * each.error for each in points for side in (-1, 1)]
    # The baseline has learned from more rows than the candidates, so it is only a stand-in.
    level = result.plain.score if result.plain else result.baseline
    y = _score_axis([level, *ends])
    charts = {method: _curve(curve, x, y, level) for method, curve in curves.items()}
    if winner.method in charts:
        charts[winner.method].dots([_size(winner)], [winner.score], "chosen")
    return charts


def _by_method(result: Result) -> dict[str, list[Scored]]:
    """Return each method's candidates, best first."""
    by_method = defaultdict(list)
    for each in result.scored:
        by_method[each.method].append(each)
    return by_method


def _size(candidate: Scored) -> float:
    return candidate.mean_size


def _score_axis(scores: list[float]) -> Axis:
    """R² has no lower bound, and one bad score must not flatten the rest."""
    high = max(scores)
    low = max(min(scores), min(0, high - 1))
    return Axis.around([min(low, high - _LEAST_SPAN), high], n_ticks=4)


def _curve(curve: list[Scored], x: Axis, y: Axis, level: float) -> Chart:
    sizes, scores, errors = np.array([(_size(each), each.score, each.error) for each in curve]).T
    described = ", ".join(f"{each.score:.2f} at size {number(_size(each))}" for each in curve)
    chart = Chart(f"{curve[0].method} scores {described}", x, y)
    chart.line([*sizes, *sizes[::-1]], [*(scores + errors), *(scores - errors)[::-1]], "band")
    chart.level(level)
    tone = "dropped" if curve[0].dropped_after else "solid"
    chart.line(sizes, scores, f"line {tone}")
    chart.dots(sizes, scores, f"medium {tone}")
    return chart
