"""What the fast judges share. Each predicts as the estimator would, or leaves the fold to it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from pared._estimator import Split
from pared._numeric import Floats, Ints, map_blocks
from pared.selection._judges._judge import Judge, Walk
from pared.selection._judges._refit import RefitJudge
from pared.selection._judges._scoring import BatchScorer

Fold = TypeVar("Fold")

# What the folds may keep between rounds: so many copies of X, and a fixed block.
_KEPT_COPIES, _KEPT_CELLS = 12, 2**24


class Problem(NamedTuple):
    """The refit judge's problem, in plain arrays."""

    rows: Floats
    targets: NDArray[Any]  # Class codes, or float64 numbers.
    n_classes: int  # 0 for numbers.
    standardizes: bool
    scorer: BatchScorer

    def scales(self, split: Split) -> Floats:
        """Return what the pipeline divides each column by."""
        if not self.standardizes:
            return np.ones(self.rows.shape[1])
        return np.asarray(StandardScaler().fit(self.rows[split.train]).scale_)

    def can_keep(self, n_cells: float) -> bool:
        return n_cells <= _KEPT_COPIES * self.rows.size + _KEPT_CELLS


class ShortcutJudge(Judge, Generic[Fold]):
    """Gives the refit judge's scores with less work."""

    def __init__(self, refit: RefitJudge, problem: Problem, fold_cells: float) -> None:
        self.refit, self.problem = refit, problem
        self.groups, self.unit, self.splits = refit.groups, refit.unit, refit.splits
        self.keeps_folds = problem.can_keep(len(self.splits) * fold_cells)
        self._folds: dict[int, Fold] = {}

    @abstractmethod
    def _prepare(self, split: Split) -> Fold: ...

    def close(self) -> None:
        self.refit.close()

    def fold(self, index: int) -> Fold:
        if not self.keeps_folds:
            return self._prepare(self.splits[index])
        if index not in self._folds:
            self._folds[index] = self._prepare(self.splits[index])
        return self._folds[index]

    def fold_scores(
        self,
        predict: Callable[[int, slice], NDArray[Any]],
        n_subsets: int,
        block_size: int,
        *,
        threaded: bool,
    ) -> Floats:
        """Score `predict(fold, block of subsets)`. A row that starts with NaN gets NaN."""
        scores = np.empty((n_subsets, len(self.splits)))

        def score_block(task: int, _: int) -> None:
            place, fold = divmod(task, len(self.splits))
            block = slice(place * block_size, (place + 1) * block_size)
            predictions = predict(fold, block)
            unknown = np.isnan(predictions[:, 0])
            predictions[unknown] = 0
            truth = self.problem.targets[self.splits[fold].test]
            scores[block, fold] = np.where(unknown, np.nan, self.problem.scorer(truth, predictions))

        n_tasks = -(-n_subsets // block_size) * len(self.splits)
        map_blocks(score_block, n_tasks, 1, self.refit.n_jobs if threaded else 1)
        return scores

    def complete_walk(self, fold_scores: Floats, walk: Walk, candidates: Ints) -> Floats:
        """Return the mean scores of a walk's candidates, refitting where a fold has none."""
        means = fold_scores.mean(axis=1)
        unknown = np.isnan(means)
        subsets: Sequence[Ints] = [walk.after(group) for group in candidates[unknown]]
        means[unknown] = self.refit.complete(fold_scores[unknown], subsets)
        return np.asarray(means)
