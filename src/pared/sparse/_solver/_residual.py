"""The Lasso by descent on the residual, where sweeps over X are cheaper than a Gram matrix."""

import numpy as np

from pared._numeric import Floats, Ints
from pared.sparse._solver._descent import descend
from pared.sparse._solver._gram import GramSolver
from pared.sparse._solver._optimality import Balance, Outcome, weigh
from pared.sparse._solver._sparse import SparseDesign
from pared.sparse._solver._tall import TallDesign
from pared.sparse._solver._working_set import strongest

_MIN_SPARE = 256
_GAP_SHARE = 0.1
# Where α is below this share of the correlations that chance gives, few columns will stay out.
_CHANCE_SHARE = 0.05


class ResidualSolver:
    """Descends on the columns in use and the strongest of the rest, then checks them all."""

    def __init__(
        self, design: SparseDesign | TallDesign, target: Floats, positive: bool, start: Floats
    ) -> None:
        self._design, self._target, self._positive = design, target, positive
        self.total = float(target @ target)
        self.coef = np.where(design.lengths > 0, start, 0.0)
        self._everything = np.arange(len(start))
        self._check(self._part(self._everything))

    def solve(self, alpha: float, max_gap: float, max_iter: int) -> Outcome:
        n_iter, is_slow = 0, False
        while True:
            chosen, is_complete = self._choose(alpha)
            part = self._part(chosen)
            aim = max_gap if is_complete else max(max_gap, _GAP_SHARE * self._balance.gap(alpha))
            cost = self._design.gram_cost(chosen)
            budget = 1 if is_slow and cost < np.inf else 2 + cost
            outcome = part.solve(alpha, aim, budget, max_iter - n_iter)
            is_slow |= outcome.n_iter > budget
            n_iter += outcome.n_iter
            self.coef[chosen] = part.coef
            self._check(part)
            gap = self._balance.gap(alpha)
            if gap <= max_gap or outcome.gap > aim or n_iter >= max_iter:
                return Outcome(gap, n_iter)

    def _part(self, chosen: Ints) -> "_Part":
        return _Part(self._design, self._target, self._positive, chosen, self.coef[chosen])

    def _check(self, part: "_Part") -> None:
        is_whole = len(part.coef) == len(self.coef)
        self.correlations = part.correlate() if is_whole else self._design.correlate(part.residual)
        sums = weigh(self.coef, self.correlations, self._design.lengths, self.total, self._positive)
        self._balance = Balance(float(part.residual @ part.residual), *sums)

    def _needs_most_columns(self, alpha: float) -> bool:
        n_rows = len(self._target)
        if n_rows < len(self.coef):
            return False
        chance = self._design.lengths * np.sqrt(self._balance.squared_error / n_rows)
        is_needed = (self.coef != 0) | (alpha < _CHANCE_SHARE * chance)
        return bool(2 * np.count_nonzero(is_needed) > len(is_needed))

    def _choose(self, alpha: float) -> tuple[Ints, bool]:
        """Return a working set, and whether it holds every column whose correlation exceeds α."""
        if self._needs_most_columns(alpha):
            return self._everything, True
        strengths = self.correlations if self._positive else np.abs(self.correlations)
        used = self.coef != 0
        # Columns just short of α often pass it, and a second round costs more than they do.
        candidates = np.flatnonzero(used | (strengths > 0.8 * alpha))
        n_used = int(np.count_nonzero(used))
        size = n_used + max(_MIN_SPARE, n_used)
        if len(candidates) <= size:
            return candidates, True
        priorities = np.where(used[candidates], np.inf, strengths[candidates])
        chosen = np.sort(strongest(priorities, size))
        return candidates[chosen], bool(priorities[chosen].min() <= alpha)


class _Part:
    """The problem on a working set."""

    def __init__(
        self,
        design: SparseDesign | TallDesign,
        target: Floats,
        positive: bool,
        chosen: Ints,
        coef: Floats,
    ) -> None:
        self._design, self._target, self._chosen = design, target, chosen
        self._lengths = design.lengths[chosen]
        self.total, self.positive = float(target @ target), positive
        self._correlations: Floats | None = None  # Kept until the coefficients move.
        self.move_to(coef)

    def solve(self, alpha: float, max_gap: float, budget: float, max_iter: int) -> Outcome:
        """Descend for `budget` iterations, and then turn to the Gram matrix."""
        gap, n_iter = descend(self, alpha, max_gap, int(min(budget, max_iter)))
        if gap <= max_gap or n_iter == max_iter or budget == np.inf:
            return Outcome(gap, n_iter)
        gram = self._design.gram(self._chosen)
        products = self._design.correlate(self._target, self._chosen)
        solver = GramSolver(gram, products, self.total, self.positive, self.coef)
        outcome = solver.solve(alpha, max_gap, max_iter - n_iter)
        self.move_to(solver.coef)
        return Outcome(outcome.gap, n_iter + outcome.n_iter)

    def sweep(self, alpha: float) -> float:
        self._correlations = None
        return self._design.sweep(self._chosen, alpha, self.positive, self.coef, self.residual)

    def move_to(self, coef: Floats) -> None:
        self.coef = coef.copy()
        self.residual = self._target - self._design.combine(self._chosen, self.coef)
        self._correlations = None

    def correlate(self) -> Floats:
        if self._correlations is None:
            self._correlations = self._design.correlate(self.residual, self._chosen)
        return self._correlations

    def balance(self) -> Balance:
        sums = weigh(self.coef, self.correlate(), self._lengths, self.total, self.positive)
        return Balance(float(self.residual @ self.residual), *sums)
