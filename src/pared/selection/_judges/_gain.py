"""The judge that needs no learner."""

from collections.abc import Sequence

import numpy as np

from pared._numeric import Floats, Ints
from pared.selection._column_groups import ColumnGroups
from pared.selection._gain import Evidence, Grouping
from pared.selection._judges._judge import Judge, Walk


class GainJudge(Judge):
    """Scores a subset by its evidence less the price of its groups, in bits a row."""

    def __init__(self, evidence: Evidence, groups: ColumnGroups) -> None:
        self.evidence, self.groups = evidence, groups
        self.prices = np.minimum.reduceat(evidence.prices[groups.columns], groups.starts[:-1])

    def scores(self, subsets: Sequence[Ints]) -> Floats:
        undivided = self.evidence.undivided
        bits = [
            self.evidence.of(self.split(undivided, subset)) - self.prices[subset].sum()
            for subset in subsets
        ]
        return np.asarray(np.divide(bits, self.evidence.n_rows))

    def walk(self, start: Ints, adding: bool) -> Walk:
        return _Growth(self, start) if adding else _Shrinkage(self, start, adding)

    def split(self, grouping: Grouping, subset: Ints) -> Grouping:
        return grouping.split(self.evidence.levels, self.groups.columns_of(subset))


class _Growth(Walk):
    """An added column can be ignored, so evidence never falls.

    Otherwise a search that must go on to a given size would favour the columns that split least.
    """

    _judge: GainJudge

    def __init__(self, judge: GainJudge, start: Ints) -> None:
        super().__init__(judge, start, adding=True)
        self._grouping = judge.split(judge.evidence.undivided, start)
        self._evidence = judge.evidence.of(self._grouping)

    def scores(self, candidates: Ints) -> Floats:
        judge, groups = self._judge, self._judge.groups
        bits = judge.evidence.of_splits(self._grouping, groups.columns[groups.starts[candidates]])
        for place in np.flatnonzero(groups.sizes[candidates] > 1):
            bits[place] = judge.evidence.of(judge.split(self._grouping, candidates[[place]]))
        prices = judge.prices[self.subset].sum() + judge.prices[candidates]
        return np.asarray((bits.clip(self._evidence) - prices) / judge.evidence.n_rows)

    def step(self, group: int) -> None:
        super().step(group)
        self._grouping = self._judge.split(self._grouping, np.array([group]))
        self._evidence = max(self._evidence, self._judge.evidence.of(self._grouping))


class _Shrinkage(Walk):
    _judge: GainJudge

    def scores(self, candidates: Ints) -> Floats:
        judge = self._judge
        staying = judge.split(judge.evidence.undivided, np.setdiff1d(self.subset, candidates))
        prices = judge.prices[self.subset].sum() - judge.prices[candidates]
        bits = np.array(self._without_each(staying, candidates)) - prices
        return np.asarray(bits / judge.evidence.n_rows)

    def _without_each(self, grouping: Grouping, candidates: Ints) -> list[float]:
        """Each half of the candidates shares the split by the other half."""
        if len(candidates) == 1 or grouping.groups.is_finest:
            return [self._judge.evidence.of(grouping)] * len(candidates)
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        return [
            *self._without_each(self._judge.split(grouping, second), first),
            *self._without_each(self._judge.split(grouping, first), second),
        ]
