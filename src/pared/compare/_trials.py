"""Nested cross-validation of every candidate.

A candidate is fitted without folds i and j, and scored on both. Its score on j helps to make the
choice that fold i will judge, and the other way round, so five nested folds take 15 fits where
the usual double loop takes 25. With i equal to j it is plain cross-validation.
"""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pared._numeric import Floats, Ints, map_blocks
from pared.compare._folds import Folds
from pared.compare._learners import LEARNERS, predict_with_each
from pared.compare._method import RankedColumns, Reduction
from pared.compare._plan import Plan, Skip
from pared.compare._scoring import Scoring
from pared.compare._training import Training, sample_rows
from pared.table import Dataset

FIT_ERRORS = (ArithmeticError, MemoryError, ValueError)

Split = tuple[int, int]
Progress = Callable[[int, int], object]  # Fits done, and fits in all.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A method at one size with one learner, and how it fared."""

    plan: Plan
    size: int
    n_neighbors: int | None
    tallies: dict[Split, Floats]  # [i, j] is for fold j, from the fit without i and j.
    footprints: dict[Split, int]  # Columns read plus dimensions given to the learner.
    predictions: dict[int, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Trials:
    """The folds of a data set, and which of them judge the choice."""

    dataset: Dataset
    folds: Folds
    judges: Sequence[int]
    max_rows: int
    scoring: Scoring
    seed: int
    seconds: dict[tuple[str, Split], float] = field(default_factory=dict)
    orders: dict[tuple[str, Split], Ints] = field(default_factory=dict)
    maps: dict[str, Floats] = field(default_factory=dict)

    @property
    def map_rows(self) -> Ints:
        return sample_rows(self.dataset, self.folds.rows, 1000)

    @property
    def nested(self) -> bool:
        return len(self.judges) > 1

    @property
    def splits(self) -> list[Split]:
        """Return the splits to fit."""
        if self.nested:
            return list(itertools.combinations_with_replacement(self.judges, 2))
        return self.final_splits

    def choosing_splits(self, judge: int) -> list[Split]:
        """Return the splits that have never seen a fold, so that it can judge their choice."""
        return [(judge, fold) for fold in range(self.folds.count) if fold != judge]

    @property
    def final_splits(self) -> list[Split]:
        """Return the splits that choose the model to save."""
        if self.nested:
            return [(fold, fold) for fold in self.judges]
        return self.choosing_splits(*self.judges)

    @property
    def compared_rows(self) -> int:
        return min(len(self.dataset.y), self.max_rows)

    @property
    def most_training_rows(self) -> int:
        return max(len(self.training_rows(split)) for split in self.final_splits)

    def training_rows(self, split: Split) -> Ints:
        share = 1 - len(set(split)) / self.folds.count
        return sample_rows(self.dataset, self.folds.outside(*split), round(self.max_rows * share))

    def scored_rows(self, fold: int) -> Ints:
        return sample_rows(self.dataset, self.folds.inside(fold), self.max_rows // self.folds.count)

    def run(self, plans: Sequence[Plan], progress: Progress) -> tuple[list[Candidate], list[Skip]]:
        """Try every plan on every split. A method that fails is skipped, with its error."""
        candidates = {
            (plan.method.name, size, learner): Candidate(plan, size, learner, {}, {})
            for plan in plans
            for size in plan.sizes
            for learner in LEARNERS
        }
        failures: dict[tuple[str, Split], Skip] = {}
        # Neighbouring jobs differ in method, so that one can run while another compiles.
        jobs = list(itertools.product(self.splits, plans))
        done = itertools.count(1)

        def run_job(place: int, _: int) -> None:
            split, plan = jobs[place]
            started = time.perf_counter()
            try:
                self._try(plan, split, candidates)
                self.seconds[plan.method.name, split] = time.perf_counter() - started
            except FIT_ERRORS as error:
                if plan.method.name == "none":
                    raise
                failures[plan.method.name, split] = Skip(plan.method, f"it failed: {error}")
            progress(next(done), len(jobs))

        map_blocks(run_job, len(jobs), 1)
        skips = {name: failures[name, split] for name, split in sorted(failures, reverse=True)}
        return [c for (name, *_), c in candidates.items() if name not in skips], [*skips.values()]

    def _try(
        self, plan: Plan, split: Split, candidates: dict[tuple[str, int, int | None], Candidate]
    ) -> None:
        training = Training.of(self.dataset, self.folds, self.training_rows(split), self.seed)
        reduction = fit_reduction(plan, training)
        if isinstance(reduction, RankedColumns):
            self.orders[plan.method.name, split] = reduction.order
        elif split == self.final_splits[0] and reduction.dimensions(2) == 2:
            encoded = training.encoder(self.dataset.values[self.map_rows])
            [self.maps[plan.method.name]] = reduction.views(training.encoder, encoded, [2])
        i, j = split
        scored = {(i, j): self.scored_rows(j)}
        if self.nested:
            scored[j, i] = self.scored_rows(i)
        queries = training.encoder(self.dataset.values[np.concatenate([*scored.values()])])
        fitted_views = reduction.views(training.encoder, training.encoded, plan.sizes)
        query_views = reduction.views(training.encoder, queries, plan.sizes)
        for size, fitted, queried in zip(plan.sizes, fitted_views, query_views, strict=True):
            footprint = len(reduction.columns(training.encoder, size)) + reduction.dimensions(size)
            predictions = predict_with_each(fitted, training.y, training.n_classes, queried)
            for learner, predicted in zip(LEARNERS, predictions, strict=True):
                candidate = candidates[plan.method.name, size, learner]
                parts = np.split(predicted, [len(scored[i, j])])
                for (key, rows), part in zip(scored.items(), parts, strict=False):
                    candidate.tallies[key] = self.scoring.tally(self.dataset.y[rows], part)
                    candidate.footprints[key] = footprint
                    if i == j:
                        candidate.predictions[i] = part


def fit_reduction(plan: Plan, training: Training) -> Reduction:
    """Fit a method, unless these rows all share one target and there is nothing to learn."""
    if np.ptp(training.y) == 0:
        return RankedColumns(np.arange(training.encoder.n_inputs))
    return plan.fit(training)
