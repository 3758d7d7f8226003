"""Which rows are fitted on, which choose, and which judge the choice.

A fit without folds i and j is scored on both. Its score on j helps to make the choice that fold i
will judge, and the other way round, so five nested folds take 10 fits where the usual double loop
takes 20.
"""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from pared._numeric import Ints
from pared.compare._folds import Folds
from pared.compare._method import Shape
from pared.compare._plan import Effort
from pared.compare._scoring import BalancedAccuracy, RSquared, Scoring
from pared.compare._training import Training
from pared.table import Dataset

# With fewer groups, or rows of a class, one fold holds too few of them to score on.
_MIN_GROUPS_TO_HOLD_OUT = 100
_MIN_CLASS_ROWS_TO_HOLD_OUT = 25
_MAP_ROWS = 1000
_KEPT_TRAININGS = 2

Split = tuple[int, int]  # The two folds that a fit leaves out, the lower first.


class Test(NamedTuple):
    split: Split
    fold: int  # One of the two.


@dataclass(frozen=True, eq=False)
class Design:
    """The rows that methods are compared on, in folds. It is all that a worker needs."""

    dataset: Dataset  # Those rows alone, shuffled.
    origins: Ints  # Their positions in the whole data set.
    folds: Folds
    judges: tuple[int, ...]
    scoring: Scoring
    seed: int
    _trainings: dict[Split, Training] = field(default_factory=dict)

    @classmethod
    def of(cls, everything: Training, effort: Effort) -> Self:
        dataset, folds, n_classes = everything.dataset, everything.folds, everything.n_classes
        nested = (
            len(dataset.y) <= effort.nested_rows
            or folds.n_groups < _MIN_GROUPS_TO_HOLD_OUT
            or (n_classes and np.bincount(dataset.y).min() < _MIN_CLASS_ROWS_TO_HOLD_OUT)
        )
        rows = _sample_each_fold(dataset, folds, effort.sample_size(everything.encoder.n_outputs))
        values, y, kept_rows = dataset.values[rows], dataset.y[rows], dataset.kept_rows[rows]
        return cls(
            replace(dataset, values=values, y=y, groups=None, kept_rows=kept_rows),
            rows,
            replace(folds, rows=np.arange(len(rows)), fold_of_row=folds.fold_of_row[rows]),
            judges=tuple(range(folds.count)) if nested else (folds.count - 1,),
            scoring=BalancedAccuracy(n_classes) if n_classes else RSquared(dataset.y),
            seed=everything.seed,
        )

    @property
    def nested(self) -> bool:
        return len(self.judges) > 1

    def tests_for(self, judge: int) -> list[Test]:
        """Return the tests that have never seen a fold, so that it can judge their choice."""
        others = (fold for fold in range(self.folds.count) if fold != judge)
        return [Test((min(judge, fold), max(judge, fold)), fold) for fold in others]

    @property
    def tests(self) -> list[Test]:
        """Return every test. Together they choose the model to save."""
        return list(itertools.chain.from_iterable(map(self.tests_for, self.judges)))

    @property
    def splits(self) -> list[Split]:
        """Return the splits to fit, the opening ones first."""
        return sorted({test.split for test in self.tests}, key=lambda s: (not self.opens(s), s))

    def opens(self, split: Split) -> bool:
        """Say whether every method gets this split. Those that do give each judge two tests."""
        return split[1] - split[0] in (1, self.folds.count - 1)

    def shape(self, everything: Training) -> Shape:
        rows = max(len(self.folds.outside(*split)) for split in self.splits)
        mapped_rows = len(self.origins if self.nested else self.folds.outside(*self.judges))
        encoder = everything.encoder
        return Shape(rows, mapped_rows, encoder.n_inputs, encoder.n_outputs, everything.n_classes)

    @property
    def map_rows(self) -> Ints:
        """Return a sample of the rows that a fit on any split gives coordinates to."""
        rows = self.folds.rows if self.nested else self.folds.outside(*self.judges)
        return self.dataset.sample_rows(rows, _MAP_ROWS)

    def training(self, split: Split) -> Training:
        """Return a split's training rows. Methods take a split in turn, and share its encoding."""
        training = self._trainings.get(split)
        if training is None:
            training = Training.of(self.dataset, self.folds, self.folds.outside(*split), self.seed)
            self._trainings[split] = training
            for old in list(self._trainings)[:-_KEPT_TRAININGS]:
                self._trainings.pop(old, None)
        return training


def _sample_each_fold(dataset: Dataset, folds: Folds, n_rows: int) -> Ints:
    taken = np.zeros(len(dataset.y), np.bool_)
    for rows in map(folds.inside, range(folds.count)):
        taken[dataset.sample_rows(rows, math.ceil(len(rows) * n_rows / len(taken)))] = True
    return folds.rows[taken[folds.rows]]
