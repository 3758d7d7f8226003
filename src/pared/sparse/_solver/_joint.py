"""Several targets that share their columns: the penalty is the sum of the lengths of W's rows."""

import math

import numpy as np

from pared._numeric import Floats, kernel, require_memory
from pared._numeric.loops import subtract_multiple
from pared.sparse._solver._descent import descend
from pared.sparse._solver._design import Design
from pared.sparse._solver._optimality import Balance, Outcome
from pared.sparse._solver._working_set import strongest

_MIN_SPARE = 64


class JointSolver:
    """Block coordinate descent on the Gram matrix of a working set."""

    def __init__(self, design: Design, targets: Floats, start: Floats) -> None:
        self._design, self._targets = design, targets
        self.total = float(np.vdot(targets, targets))
        self.coef = start.copy()  # (n_targets, n_columns)
        self._products = np.array([design.correlate(target) for target in targets])
        self._held = np.flatnonzero(start.any(axis=0))
        self._hold()
        self._check_the_rest()

    def solve(self, alpha: float, max_gap: float, max_iter: int) -> Outcome:
        n_iter = 0
        while True:
            if self._outside.max() > alpha:
                self._exchange()
            n_iter += descend(self._part, alpha, max_gap, max_iter - n_iter).n_iter
            self.coef[:, self._held] = self._part.coef
            self._check_the_rest()
            balance, outside = self._part.balance(), float(self._outside.max())
            gap = balance._replace(strongest=max(balance.strongest, outside)).gap(alpha)
            if gap <= max_gap or outside <= alpha or n_iter >= max_iter:
                return Outcome(gap, n_iter)

    def _exchange(self) -> None:
        used = self.coef.any(axis=0)
        strengths = np.where(used, np.inf, np.linalg.norm(self.correlations, axis=0))
        self._held = np.sort(strongest(strengths, 2 * int(used.sum()) + _MIN_SPARE))
        self._hold()

    def _hold(self) -> None:
        held = self._held
        require_memory(16 * len(held) ** 2, f"A joint fit on {len(held):,} columns", "Raise alpha.")
        gram = self._design.gram(held)
        self._part = _Part(gram, self._products[:, held], self.total, self.coef[:, held])

    def _check_the_rest(self) -> None:
        design, held = self._design, self._held
        self.correlations = self._part.correlations
        if len(held) < design.n_columns:
            residuals = self._targets - design.combine(held, self._part.coef)
            self.correlations = np.array([design.correlate(each) for each in residuals])
        self._outside = np.linalg.norm(self.correlations, axis=0)
        self._outside[held] = 0


class _Part:
    positive = False

    def __init__(self, gram: Floats, products: Floats, total: float, coef: Floats) -> None:
        self._gram, self._products, self.total = gram, products, total
        self.move_to(coef * (gram.diagonal() > 0))

    def sweep(self, alpha: float) -> float:
        return _sweep(self._gram, alpha, self.coef, self.correlations)

    def move_to(self, coef: Floats) -> None:
        self.coef = coef.copy()
        self.correlations = np.ascontiguousarray(self._products - coef @ self._gram)

    def balance(self) -> Balance:
        alignment = float(np.vdot(self.coef, self.correlations))
        return Balance(
            squared_error=max(self.total - np.vdot(self.coef, self._products) - alignment, 0.0),
            penalty=np.linalg.norm(self.coef, axis=0).sum(),
            alignment=alignment,
            strongest=np.linalg.norm(self.correlations, axis=0).max(initial=0),
        )


@kernel
def _sweep(gram: Floats, alpha: float, coef: Floats, correlations: Floats) -> float:
    moved = 0.0
    for j in range(len(gram)):
        square, pull = gram[j, j], 0.0
        for target in range(len(coef)):
            pull += (correlations[target, j] + square * coef[target, j]) ** 2
        pull = math.sqrt(pull)
        share = (1 - alpha / pull) / square if pull > alpha and square > 0 else 0.0
        for target in range(len(coef)):
            best = share * (correlations[target, j] + square * coef[target, j])
            if best != coef[target, j]:
                step, coef[target, j] = best - coef[target, j], best
                subtract_multiple(correlations[target], step, gram[j])
                moved += step * square * step
    return moved
