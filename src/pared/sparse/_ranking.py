"""Ranking standardised columns by an L1 path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from pared._numeric import Floats, Ints
from pared.sparse._solver import Solver, SparseDesign, Stopping, require_finite

_STEP = 0.9  # From one alpha to the next.


def standardised(X: Any, weights: Floats) -> Any:
    """Give each column a weighted variance of 1, or zeros if it is constant.

    A dense result is centred and in column order. A sparse one is CSC, with no large offset.
    """
    if not isinstance(X, np.ndarray):
        design = SparseDesign(sparse.csc_array(X), weights, centre=True)
        X = design.shifted
        factors = np.repeat(_reciprocals(design.lengths), np.diff(X.indptr))
        return sparse.csc_array((X.data * factors, X.indices, X.indptr), X.shape)
    shares = weights / weights.sum()
    scaled = np.array(X, np.float64, order="F")
    with np.errstate(invalid="ignore"):
        scaled -= scaled[weights.argmax()].copy()  # Leaves a constant column exactly zero.
        scaled -= shares @ scaled
    variances = np.einsum("i,ij,ij->j", shares, scaled, scaled)
    require_finite(variances, X)
    scaled *= _reciprocals(np.sqrt(variances))
    return scaled


def _reciprocals(lengths: Floats) -> Floats:
    return 1 / np.where(lengths > 0, lengths, np.inf)


class Path:
    """Lowers alpha for some models on the same columns, and ranks the columns."""

    def __init__(self, solvers: Sequence[Solver], curvatures: Floats, stopping: Stopping) -> None:
        self._solvers, self._curvatures, self._stopping = solvers, curvatures, stopping
        self._observe()
        self.alpha = self.highest = float(self._strengths.max())
        self.gaps = np.zeros(len(solvers))
        self.n_iter = 0

    def rank_by_size(self, alpha: float) -> Ints:
        """Go straight to `alpha`, and rank each column by its largest coefficient."""
        self._solve(alpha)
        return self._ranking(np.abs(self.coef).max(axis=0))

    def rank_by_entry(self, lowest: float, enough: int) -> Ints:
        """Step down to `lowest`, or until some model has used each of `enough` columns.

        Within a step, the alpha of entry is interpolated between how far the column's correlation
        fell short before and how large its coefficient is after.
        """
        entries = np.zeros(self.coef.shape[1])
        while self.alpha > lowest and np.count_nonzero(entries) < enough:
            before, strengths = self.alpha, self._strengths
            self._solve(before * _STEP)
            models, columns = np.nonzero((self.coef != 0) & (entries == 0))
            shortfall = np.maximum(before - strengths[models, columns], 0)
            excess = np.abs(self.coef[models, columns]) * self._curvatures[models]
            share = excess / (excess + shortfall)
            np.maximum.at(entries, columns, self.alpha + share * (before - self.alpha))
        return self._ranking(entries)

    def _ranking(self, merits: Floats) -> Ints:
        """Columns of no merit go by how near they are to entering, and then by place."""
        return np.lexsort((-self._strengths.max(axis=0), -merits))

    def _solve(self, alpha: float) -> None:
        outcomes = [self._stopping.solve(solver, alpha) for solver in self._solvers]
        self.alpha, self.gaps = alpha, np.array([outcome.gap for outcome in outcomes])
        self.n_iter += max(outcome.n_iter for outcome in outcomes)
        self._observe()

    def _observe(self) -> None:
        self.coef = np.array([solver.coef for solver in self._solvers])
        self._strengths = np.abs([solver.correlations for solver in self._solvers])
