"""Logistic regression with an L1 penalty, by proximal Newton steps that are each a Lasso."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from pared._numeric import Bools, Floats, Ints, kernel
from pared.sparse._solver._choice import design_of, solvers_for
from pared.sparse._solver._optimality import Outcome
from pared.sparse._solver._working_set import strongest

_MIN_SPARE = 16
_MAX_HALVINGS = 30
# Keeps the Newton target of a confident mistake finite.
_MIN_CURVATURE = 1e-8
_TINY = np.finfo(np.float64).tiny


class _Solution(NamedTuple):
    alpha: float
    coef: Floats
    intercept: float
    margins: Floats


class LogisticSolver:
    """Minimises the weighted mean log loss plus α‖w‖₁, with an intercept that is not penalised.

    X is CSC or in column order, with no large offsets. Both labels must have some weight.
    """

    def __init__(self, X: Any, labels: Bools, weights: Floats) -> None:
        self._X, self._transposed = X, X.T
        self._signs, self._weights = np.where(labels, 1.0, -1.0), weights / weights.sum()
        self.coef = np.zeros(X.shape[1])
        self.intercept = math.log(weights[labels].sum() / weights[~labels].sum())
        self._margins = np.full(len(labels), self.intercept)
        self._loss = self._evaluate(self._margins)
        self.total = 2 * self._loss
        self.curvature = float(self._weights @ (self._mistakes * (1 - self._mistakes)))  # At zero.
        self._correlate()
        self._solutions = deque([self._solution(self._strongest)], maxlen=2)

    def solve(self, alpha: float, max_gap: float, max_iter: int) -> Outcome:
        if self._strongest <= alpha and not self.coef.any():
            return Outcome(0.0, 1)
        self._look_ahead(alpha)
        n_iter, gap = 0, np.inf
        while gap > max_gap and n_iter < max_iter:
            n_iter += 1
            has_moved = self._step(alpha, max_gap, max_iter)
            self._correlate()
            gap = self._gap(alpha)
            if not has_moved:
                break
        self._solutions.append(self._solution(alpha))
        return Outcome(gap, n_iter)

    def _solution(self, alpha: float) -> _Solution:
        return _Solution(alpha, self.coef.copy(), self.intercept, self._margins)

    def _look_ahead(self, alpha: float) -> None:
        """Carry on along the line through the last two solutions, which often saves a step."""
        before, last = self._solutions[0], self._solutions[-1]
        if before.alpha > last.alpha > alpha:
            share = min(math.log(last.alpha / alpha) / math.log(before.alpha / last.alpha), 1)
            self.coef += share * (last.coef - before.coef)
            self.intercept += share * (last.intercept - before.intercept)
            self._margins = last.margins + share * (last.margins - before.margins)
            self._loss = self._evaluate(self._margins)

    def _evaluate(self, margins: Floats) -> float:
        """Find each row's loss and the probability of its wrong label. Return the mean loss."""
        correctness = self._signs * margins
        odds = np.exp(-np.abs(correctness))
        self.losses = np.log1p(odds) - np.minimum(correctness, 0)
        self._mistakes = np.where(correctness > 0, odds, 1) / (1 + odds)
        return float(self._weights @ self.losses)

    def _correlate(self) -> None:
        self._dual, residual = np.empty((2, len(self._signs)))
        _dual_point(self._mistakes, self._signs, self._weights, self._dual, residual)
        self.correlations: Floats = self._transposed @ residual
        self._strongest = float(np.abs(self.correlations).max())

    def _gap(self, alpha: float) -> float:
        dual = self._dual * (alpha / max(self._strongest, alpha))
        objective = self._loss + alpha * float(np.abs(self.coef).sum())
        if not 0 <= dual.min() <= dual.max() <= 1:
            return objective
        entropies = -dual * np.log(dual + _TINY) - (1 - dual) * np.log(1 - dual + _TINY)
        return max(objective - float(self._weights @ entropies), 0.0)

    def _working_set(self, alpha: float) -> Ints:
        strengths = np.where(self.coef == 0, np.abs(self.correlations), np.inf)
        candidates = np.flatnonzero(strengths >= 0.9 * min(alpha, self._strongest))
        size = _MIN_SPARE + 2 * int(np.count_nonzero(self.coef))
        return np.sort(candidates[strongest(strengths[candidates], size)])

    def _step(self, alpha: float, max_gap: float, max_iter: int) -> bool:
        """Solve the loss's quadratic model, and go as far that way as lowers the objective."""
        working = self._working_set(alpha)
        X, start = self._X[:, working], self.coef[working]
        curvatures = np.maximum(self._mistakes * (1 - self._mistakes), _MIN_CURVATURE)
        scale = float(self._weights @ curvatures)
        aims = self._margins + self._signs * self._mistakes / curvatures
        design = design_of(X, self._weights * curvatures, centre=True)
        targets, means = design.target(aims[None])
        # Dense columns are worth their Gram matrix, as they would be for a whole path.
        n_alphas = len(working) if isinstance(X, np.ndarray) else 1
        model = next(solvers_for(design, targets, start[None], False, n_alphas))
        model.solve(alpha / scale, 0.1 * max_gap / scale, max_iter)

        coef = model.coef
        intercept = float(means[0] - design.means @ coef)
        # Near the optimum, a good step lowers the objective by less than its rounding error.
        bar = (self._loss + alpha * np.abs(start).sum()) * (1 + 1e-14)
        for _ in range(_MAX_HALVINGS):
            margins = X @ coef + intercept
            loss = self._evaluate(margins)
            if loss + alpha * np.abs(coef).sum() <= bar:
                self.coef[working], self.intercept = coef, intercept
                self._margins, self._loss = margins, loss
                return True
            coef, intercept = (coef + start) / 2, (intercept + self.intercept) / 2
        self._evaluate(self._margins)
        return False


@kernel(reassociate=True)
def _dual_point(
    mistakes: Floats, signs: Floats, weights: Floats, dual: Floats, residual: Floats
) -> None:
    """Adjust the mistakes, as a step of the intercept would, until the residual sums to zero."""
    imbalance = curvature = 0.0
    for i in range(len(signs)):
        imbalance += weights[i] * signs[i] * mistakes[i]
        curvature += weights[i] * mistakes[i] * (1 - mistakes[i])
    for i in range(len(signs)):
        dual[i] = mistakes[i] * (1 - signs[i] * (1 - mistakes[i]) * imbalance / curvature)
        residual[i] = weights[i] * signs[i] * dual[i]
