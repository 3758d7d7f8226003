"""The one-standard-error rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pared.compare._scoring import Scoring, pooled_score
from pared.compare._trials import Candidate, Split


class Standing(NamedTuple):
    candidate: Candidate
    score: float
    error: float
    footprint: float


def standings(
    candidates: Sequence[Candidate], splits: Sequence[Split], scoring: Scoring
) -> list[Standing]:
    """Score each candidate on the given splits alone."""
    tallies = np.array([[each.tallies[split] for each in candidates] for split in splits])
    footprints = np.mean([[each.footprints[split] for each in candidates] for split in splits], 0)
    scores, errors = pooled_score(scoring, tallies)
    return list(map(Standing, candidates, scores.tolist(), errors.tolist(), footprints.tolist()))


def choose(field: Sequence[Standing]) -> Standing:
    """Return the smallest model within one standard error of the best; of equals, the better."""
    best = max(field, key=lambda each: each.score)
    close = [each for each in field if each.score >= best.score - best.error]
    return min(close, key=lambda each: (each.footprint, -each.score))
