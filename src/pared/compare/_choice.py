"""The rules that compare candidates: which is clearly beaten, and which wins."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pared.compare._plan import Plan

# In standard errors of a difference. Most candidates err on the same rows, which this ignores,
# so the test is stricter than it looks.
_CLEAR_MARGIN = 2.5
# Scores as uncertain as this cannot show that a reduction loses nothing.
_TOO_NOISY = 0.06
# Of the score of all columns. A few outliers widen every error, yet hurt all candidates alike.
MOST_GIVEN_UP = 0.01


class Candidate(NamedTuple):
    plan: Plan
    size: int
    n_neighbors: int | None


class Standing(NamedTuple):
    """How a candidate fared on some tests."""

    candidate: Candidate
    score: float
    error: float  # From the spread between folds.
    noise: float  # From the number of rows. A few folds can agree by chance.
    footprint: float  # Columns read plus dimensions given to the learner.
    mean_size: float
    fold_scores: list[float]

    @property
    def method(self) -> str:
        return self.candidate.plan.name

    @property
    def doubt(self) -> float:
        return max(self.error, self.noise)


def best_of(field: Sequence[Standing]) -> Standing:
    return max(field, key=lambda each: each.score)


def clearly_beats(best: Standing, other: Standing) -> bool:
    return best.score - other.score > _CLEAR_MARGIN * math.hypot(best.doubt, other.doubt)


def too_close_to_call(field: Sequence[Standing]) -> bool:
    """Say whether the rows are so few that the best of many reductions is likely just lucky."""
    best, plain = best_of(field), [each for each in field if each.method == "none"]
    if len(plain) in (0, len(field)):
        return False
    return best.noise > _TOO_NOISY and not clearly_beats(best, best_of(plain))


def choose(field: Sequence[Standing]) -> Standing:
    """Return the smallest model within one standard error of the best; of equals, the better."""
    plain = [each for each in field if each.method == "none"]
    contenders = plain if too_close_to_call(field) else _linear_unless_beaten(field)
    best = best_of(contenders)
    floor = max([best.score - best.error, *(each.score - MOST_GIVEN_UP for each in plain)])
    close = [each for each in contenders if each.score >= floor]
    return min(close, key=lambda each: (each.footprint, -each.score))


def _linear_unless_beaten(field: Sequence[Standing]) -> Sequence[Standing]:
    """Leave out neighbours unless their lead is more than chance.

    They have four tries to the linear model's one, and vary more with the rows, so a narrow lead
    is mostly luck. A lucky run of perfect folds has no spread, which is why `noise` counts too.
    """
    best, linear = best_of(field), [each for each in field if each.candidate.n_neighbors is None]
    chance = min(best.doubt, MOST_GIVEN_UP)
    return linear if best_of(linear).score >= best.score - chance else field
