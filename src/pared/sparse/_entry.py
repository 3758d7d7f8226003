"""Following an L1 path on standardised columns, and noting where each column enters it."""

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
    if sparse.issparse(X):
        design = SparseDesign(sparse.csc_array(X), weights, centre=True)
        return design.shifted @ sparse.diags_array(_reciprocals(design.lengths), format="csc")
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


class EntryOrder:
    """Lowers alpha for some models on the same columns. A column enters when any model uses it.

    Within a step, the alpha of entry is interpolated between how far the column's correlation fell
    short before and how large its coefficient is after.
    """

    def __init__(self, solvers: Sequence[Solver], curvatures: Floats, stopping: Stopping) -> None:
        self._solvers, self._curvatures, self._stopping = solvers, curvatures, stopping
        self._observe()
        self.alpha = self.highest = float(self._strengths.max())
        self.entries = np.zeros(self.coef.shape[1])  # 0 for a column that has not entered.
        self.gaps = np.zeros(len(solvers))
        self.n_iter = 0

    def descend(self, lowest: float, enough: int | None = None) -> None:
        """Go down to the alpha `lowest`, or until `enough` columns have entered."""
        while self.alpha > lowest and (enough is None or np.count_nonzero(self.entries) < enough):
            self._step_to(max(self.alpha * _STEP, lowest))

    def ranking(self) -> Ints:
        """Return the columns by entry, then by how near they are to entering, then by place."""
        return np.lexsort((-self._strengths.max(axis=0), -self.entries))

    def _observe(self) -> None:
        self.coef = np.array([solver.coef for solver in self._solvers])
        self._strengths = np.abs([solver.correlations for solver in self._solvers])

    def _step_to(self, alpha: float) -> None:
        strengths = self._strengths
        outcomes = [self._stopping.solve(solver, alpha) for solver in self._solvers]
        self.gaps = np.array([outcome.gap for outcome in outcomes])
        self.n_iter += max(outcome.n_iter for outcome in outcomes)
        self._observe()

        models, columns = np.nonzero((self.coef != 0) & (self.entries == 0))
        shortfall = np.maximum(self.alpha - strengths[models, columns], 0)
        excess = np.abs(self.coef[models, columns]) * self._curvatures[models]
        entries = alpha + (self.alpha - alpha) * excess / (excess + shortfall)
        np.maximum.at(self.entries, columns, entries)
        self.alpha = alpha
