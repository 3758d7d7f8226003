"""The fast judge for least squares and ridge, as regressors and as a classifier."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from pared._estimator import Split
from pared._numeric import Floats, Ints
from pared.selection._judges._elimination import Elimination
from pared.selection._judges._judge import Judge, Walk
from pared.selection._judges._linear_fold import LinearFold, LinearModel
from pared.selection._judges._refit import RefitJudge
from pared.selection._judges._shortcut import Problem, ShortcutJudge

_BLOCK_CELLS = 2**18
_THREADED_CELLS = 2**17  # With a smaller X, threads would spend their time waiting for the GIL.


def linear_judge(learner: Any) -> Callable[[RefitJudge, Problem], Judge | None] | None:
    """Return what makes the judge, if the learner solves its equations directly."""
    kind = type(learner)
    if kind not in (LinearRegression, Ridge, RidgeClassifier) or learner.positive:
        return None
    if kind is LinearRegression:
        return partial(_make, LinearModel(0.0, learner.tol, learner.fit_intercept), None)
    is_direct = learner.solver in ("auto", "cholesky", "svd")
    if not (is_direct and isinstance(learner.alpha, Real) and float(learner.alpha) > 0):
        return None
    model = LinearModel(float(learner.alpha), 0.0, learner.fit_intercept)
    return partial(_make, model, getattr(learner, "class_weight", None))


def _make(
    model: LinearModel, class_weight: Any, refit: RefitJudge, problem: Problem
) -> Judge | None:
    if problem.standardizes and not model.has_intercept:
        return None
    return LinearJudge(refit, problem, model, class_weight)


class LinearJudge(ShortcutJudge[LinearFold]):
    """Solves each fold's normal equations, or within a walk, updates their solution."""

    def __init__(
        self, refit: RefitJudge, problem: Problem, model: LinearModel, class_weight: Any
    ) -> None:
        n_rows, n_columns = problem.rows.shape
        self._n_test = max(len(split.test) for split in refit.splits)
        self._fold_cells = n_columns * (self._n_test + problem.n_classes + 8) + n_rows
        super().__init__(refit, problem, self._fold_cells)
        self._model, self._class_weight = model, class_weight
        self._columns = np.ascontiguousarray(problem.rows.T)
        self.threaded = problem.rows.size >= _THREADED_CELLS
        self.block_size = _BLOCK_CELLS // self._n_test + 1

    def _prepare(self, split: Split) -> LinearFold:
        weights = np.ones(len(split.train))
        if self._class_weight:
            weights = compute_sample_weight(self._class_weight, self.refit.y[split.train])
        n_rows, n_columns = self.problem.rows.shape
        keeps_gram = n_columns <= n_rows and self._has_room_for(n_columns**2)
        return LinearFold(self._columns, self.problem, split, weights, self._model, keeps_gram)

    def _has_room_for(self, n_cells: int) -> bool:
        return self.problem.can_keep(len(self.splits) * (self._fold_cells + n_cells))

    def scores(self, subsets: Sequence[Ints]) -> Floats:
        columns = [self.groups.columns_of(subset) for subset in subsets]

        def predict(index: int, block: slice) -> Floats:
            fold = self.fold(index)
            return np.array([fold.predict(each) for each in columns[block]])

        scores = self.fold_scores(predict, len(subsets), self.block_size, threaded=self.threaded)
        return self.refit.complete(scores, subsets)

    def walk(self, start: Ints, adding: bool) -> Walk:
        n_rows, n_columns = self.problem.rows.shape
        n_steps = min(n_rows, n_columns) if adding else 2 * n_columns
        if self._has_room_for(n_columns * (self._n_test + n_steps + int(self.groups.sizes.max()))):
            return _LinearWalk(self, start, adding)
        return super().walk(start, adding)


class _LinearWalk(Walk):
    """Keeps an elimination for each fold, for as long as its equations are well conditioned."""

    _judge: LinearJudge

    def __init__(self, judge: LinearJudge, start: Ints, adding: bool) -> None:
        super().__init__(judge, start, adding)
        self._eliminations: list[Elimination | None] = [None] * len(judge.splits)

    def scores(self, candidates: Ints) -> Floats:
        judge = self._judge
        chosen, pool = judge.groups.columns_of(self.subset), judge.groups.take(candidates)

        def predict(index: int, _: slice) -> Floats:
            fold = judge.fold(index)
            elimination = self._eliminations[index]
            if elimination is None:
                elimination = Elimination.start(fold, judge.groups, chosen, self.adding)
                self._eliminations[index] = elimination
            if elimination is not None and elimination.advance(chosen):
                predictions = elimination.predict(pool)
            else:
                predictions = np.full((len(candidates), fold.n_test), np.nan)
            for place in np.flatnonzero(np.isnan(predictions[:, 0])):
                columns = judge.groups.columns_of(self.after(candidates[place]))
                predictions[place] = fold.predict(columns)
            return predictions

        n_subsets = len(candidates)
        scores = judge.fold_scores(predict, n_subsets, n_subsets, threaded=judge.threaded)
        return judge.complete_walk(scores, self, candidates)
