"""What a search asks of a judge."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from pared._numeric import Floats, Ints
from pared.selection._column_groups import ColumnGroups

# Scores that are closer than this share of their scale differ by rounding alone.
_TIE_SHARE = 1e-9


class Judge(ABC):
    """Scores subsets; higher is better. A subset is an array of groups, in rising order."""

    groups: ColumnGroups
    unit = 1.0  # The scale of the scores.

    @abstractmethod
    def scores(self, subsets: Sequence[Ints]) -> Floats:
        """Return the score of each subset."""

    def walk(self, start: Ints, adding: bool) -> "Walk":
        """Start from a subset that will only grow, or only shrink."""
        return Walk(self, start, adding)

    def close(self) -> None:  # noqa: B027  Most judges hold nothing.
        """Give back what was taken on a cluster."""

    def beats(self, score: float, other: float) -> bool:
        """Say whether a score is higher by more than rounding noise."""
        return other < self._lowest_equal(score)

    def best(self, scores: Floats) -> Ints:
        """Return the places of the scores that none beats."""
        return np.flatnonzero(scores >= self._lowest_equal(float(scores.max())))

    def _lowest_equal(self, score: float) -> float:
        return score if np.isinf(score) else score - _TIE_SHARE * max(self.unit, abs(score))


class Walk:
    """A subset that gains or loses a group at a time. A subclass reuses work between steps."""

    def __init__(self, judge: Judge, start: Ints, adding: bool) -> None:
        self._judge, self.subset, self.adding = judge, start, adding

    def scores(self, candidates: Ints) -> Floats:
        """Return the score that a step with each of some groups would lead to."""
        return self._judge.scores([self.after(group) for group in candidates])

    def step(self, group: int) -> None:
        self.subset = self.after(group)

    def after(self, group: int) -> Ints:
        """Return the subset that a step with a group would lead to."""
        if self.adding:
            return np.sort(np.append(self.subset, group))
        return np.asarray(self.subset[self.subset != group])
