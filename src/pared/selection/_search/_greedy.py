"""Greedy search: a subset that grows from below, one that shrinks from above, or both."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from pared._numeric import Ints
from pared.selection._judges import Judge


class Round(NamedTuple):
    """A step of `SubsetSearch`: the columns that it moved, the subset it left, and its score."""

    action: Literal["start", "add", "drop"]
    moved: Ints
    columns: Ints
    score: float


class _Side:
    """The growing or the shrinking subset."""

    def __init__(self, judge: Judge, start: Ints, adding: bool, history: list[Round]) -> None:
        self._judge, self._history = judge, history
        self.walk = judge.walk(start, adding)
        self.moved: list[int] = []
        self.score = -np.inf
        if len(start):
            self.score = float(judge.scores([start])[0])
            self._record("start", np.empty(0, np.int64))

    def step(self, candidates: Ints, forced: bool) -> int | None:
        """Take the best step and return its group, or None if no step is worth taking."""
        scores = self.walk.scores(candidates)
        place = self._judge.best(scores)[0]
        group, score = int(candidates[place]), float(scores[place])
        if not (forced or self._is_worth(score)):
            return None
        self.walk.step(group)
        self.moved.append(group)
        self.score = score
        self._record("add" if self.walk.adding else "drop", self._judge.groups.members(group))
        return group

    def _is_worth(self, score: float) -> bool:
        if self.walk.adding:
            return self._judge.beats(score, self.score)
        return not self._judge.beats(self.score, score)

    def _record(self, action: Literal["start", "add", "drop"], moved: Ints) -> None:
        columns = self._judge.groups.columns_of(self.walk.subset)
        self._history.append(Round(action, moved, columns, self.score))


class GreedySearch:
    """A group that either side has moved is settled, and neither moves it again."""

    def __init__(self, judge: Judge, fixed: Ints, direction: str, size: int | None) -> None:
        self._judge, self._fixed, self._size = judge, fixed, size
        self.history: list[Round] = []
        everything = np.arange(judge.groups.n_groups)
        self._open = np.setdiff1d(everything, fixed)
        self._sides = []
        if direction != "backward":
            self._sides.append(_Side(judge, fixed, True, self.history))
        if direction != "forward":
            self._sides.append(_Side(judge, everything, False, self.history))

    def rounds(self) -> Iterator[Round]:
        """Search, and yield each round as it ends."""
        moving = list(self._sides)
        while moving and len(self._open) and not self._at_size():
            side = moving.pop(0)
            if self._step(side):
                moving.append(side)
                yield self.history[-1]

    def result(self) -> tuple[Ints, float]:
        """Return the subset that the rounds have found, and its score."""
        sides = self._at_size() or self._sides
        smaller, larger = sides[0], sides[-1]
        winner = larger if self._judge.beats(larger.score, smaller.score) else smaller
        return winner.walk.subset, winner.score

    def _at_size(self) -> list[_Side]:
        return [side for side in self._sides if len(side.walk.subset) == self._size]

    def _step(self, side: _Side) -> bool:
        if not side.walk.adding and len(side.walk.subset) == 1:
            return False
        group = side.step(self._open, forced=self._size is not None)
        self._open = self._open[self._open != group]
        return group is not None

    def order(self) -> Ints:
        """Return the groups that the search ranked, best first."""
        added = [group for side in self._sides if side.walk.adding for group in side.moved]
        ranked = [*self._fixed, *added]
        if not self._sides[-1].walk.adding:
            ranked += [*self._open, *reversed(self._sides[-1].moved)]
        return np.array(ranked, np.int64)
