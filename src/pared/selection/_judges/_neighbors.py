"""The fast judge for k nearest neighbours, pared's and scikit-learn's."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import sklearn.neighbors

import pared.neighbors
from pared._estimator import Split, search_metric
from pared._numeric import Floats, Ints
from pared.selection._column_groups import ColumnGroups
from pared.selection._judges._judge import Judge, Walk
from pared.selection._judges._neighbors_fold import NeighborsFold, NeighborsModel
from pared.selection._judges._refit import RefitJudge
from pared.selection._judges._shortcut import Problem, ShortcutJudge

_OURS = pared.neighbors.KNeighborsClassifier, pared.neighbors.KNeighborsRegressor
_THEIRS = sklearn.neighbors.KNeighborsClassifier, sklearn.neighbors.KNeighborsRegressor

_MAX_NEIGHBORS = 256
_MAX_COLUMNS = 100_000  # The bound on float32's error holds up to here.
_MAX_ROWS = 100_000  # Beyond it, the estimator's trees beat a scan of every pair.
_BLOCK_NEIGHBORS = 2**17
_THREADED_PAIRS = 2**16
_NO_CHANGE = ColumnGroups(np.zeros(2, np.int64), np.empty(0, np.int64))


def neighbors_judge(learner: Any) -> Callable[[RefitJudge, Problem], Judge | None] | None:
    """Return what makes the judge, if the learner has a plain metric and plain weights."""
    if type(learner) not in (*_OURS, *_THEIRS) or getattr(learner, "metric_params", None):
        return None
    if learner.weights not in ("uniform", "distance"):
        return None
    try:
        metric = search_metric(learner.metric, learner.p)
    except ValueError:
        return None
    return None if metric == "cosine" else partial(_make, learner, metric == "manhattan")


def _make(learner: Any, manhattan: bool, refit: RefitJudge, problem: Problem) -> Judge | None:
    sizes, k = [len(split.train) for split in refit.splits], learner.n_neighbors
    too_large = max(sizes) > _MAX_ROWS or problem.rows.shape[1] > _MAX_COLUMNS
    if too_large or k is None or k > min(_MAX_NEIGHBORS, *sizes):
        return None
    # A scaler's rounding depends on the layout of its input, and may decide a near tie.
    knows_ties = type(learner) in _OURS and not problem.standardizes
    algorithm = getattr(learner, "algorithm", None)
    model = NeighborsModel(int(k), learner.weights, manhattan, knows_ties, algorithm)
    return NeighborsJudge(refit, problem, model)


class NeighborsJudge(ShortcutJudge[NeighborsFold]):
    """Within a walk, the candidates share the distances over the columns already chosen."""

    def __init__(self, refit: RefitJudge, problem: Problem, model: NeighborsModel) -> None:
        super().__init__(refit, problem, fold_cells=problem.rows.size / 2)
        self._model = model
        n_test = max(len(split.test) for split in self.splits)
        self.block_size = _BLOCK_NEIGHBORS // (n_test * model.n_neighbors) + 8
        self.threaded = n_test * len(problem.rows) >= _THREADED_PAIRS

    def _prepare(self, split: Split) -> NeighborsFold:
        return NeighborsFold(self.problem, split, self._model)

    def scores(self, subsets: Sequence[Ints]) -> Floats:
        columns = [self.groups.columns_of(subset) for subset in subsets]

        def predict(index: int, block: slice) -> Floats:
            fold = self.fold(index)
            return np.concatenate([fold.predict(each, _NO_CHANGE, True) for each in columns[block]])

        scores = self.fold_scores(predict, len(subsets), 8, threaded=self.threaded)
        return self.refit.complete(scores, subsets)

    def walk(self, start: Ints, adding: bool) -> Walk:
        return _NeighborsWalk(self, start, adding)


class _NeighborsWalk(Walk):
    _judge: NeighborsJudge

    def scores(self, candidates: Ints) -> Floats:
        judge = self._judge
        chosen = judge.groups.columns_of(self.subset)

        def predict(index: int, block: slice) -> Floats:
            pool = judge.groups.take(candidates[block])
            return judge.fold(index).predict(chosen, pool, self.adding)

        # Two blocks or more let an odd number of folds keep two cores busy.
        block_size = min(judge.block_size, max(len(candidates) // 2 + 1, 8))
        threaded = judge.threaded or len(candidates) > 64
        scores = judge.fold_scores(predict, len(candidates), block_size, threaded=threaded)
        return judge.complete_walk(scores, self, candidates)
