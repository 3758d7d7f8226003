"""The Lasso on columns whose Gram matrix is at hand."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from pared._numeric import Floats, Ints, Singles, kernel
from pared._numeric.active_set import ActiveSet
from pared._numeric.cholesky import DEPENDENT
from pared._numeric.loops import subtract_multiple, subtract_rows
from pared.sparse._solver._active_set import improve
from pared.sparse._solver._descent import descend
from pared.sparse._solver._optimality import Balance, Outcome, optimise, weigh

# Work is counted in multiplications. A change to k members takes about k² of them.
_SMALL_WORK = 4e7
_PATH_WORK = 1e8  # With a factor in hand, which descent would lose.
_WORK_BETWEEN_INTERRUPTS = 1e9
# Rounds in a row that fail to lower the objective, after which rounding is to blame.
_PATIENCE = 3


class GramSolver:
    """Minimises ½‖y − Xw‖² + α‖w‖₁ given XᵀX, Xᵀy and ‖y‖².

    The active-set method is exact however the columns are correlated, but pays for every column
    that enters. Where many will, coordinate descent goes first, for about as long as the exact
    method would take.
    """

    def __init__(
        self, gram: Floats, products: Floats, total: float, positive: bool, start: Floats
    ) -> None:
        self.total, self.positive = total, positive
        self.is_exact = False  # Whether the active-set method gave the last solution.
        self._descent_is_slow = False
        self._active = ActiveSet.with_room(len(gram))
        self._size = 0
        self.coef = start
        self.replace_idle_columns(gram, products)

    def replace_idle_columns(self, gram: Floats, products: Floats) -> None:
        """Go on with a Gram matrix, no smaller, in which columns with a coefficient stayed put."""
        self._gram, self._products = gram, products
        self._lengths = np.sqrt(gram.diagonal())
        self._coarse: Singles | None = None
        self.correlations = np.empty(len(gram))
        coef = np.zeros(len(gram))
        coef[: len(self.coef)] = self.coef
        self.coef = coef
        self.move_to(np.where(self._lengths > 0, coef, 0.0))
        self._active = self._active.enlarged(len(gram), self._size)

    def solve(self, alpha: float, max_gap: float, max_iter: int) -> Outcome:
        n_iter = 0
        if budget := self._descent_budget(alpha):
            self.is_exact = False
            n_iter = descend(self, alpha, max_gap, min(budget, max_iter)).n_iter
            self.move_to(self.coef)
            gap = self.balance().gap(alpha)
            self._descent_is_slow = gap > max_gap
            if gap <= max_gap or n_iter == max_iter:
                return Outcome(gap, n_iter)
        n_iter += self._solve_exactly(alpha, max_iter - n_iter)
        return Outcome(self.balance().gap(alpha), n_iter)

    def sweep(self, alpha: float) -> float:
        """Sweeps wait on memory, so they read float32. Each `move_to` clears their error."""
        unit = float(self._lengths.max()) ** 2 or 1.0
        if self._coarse is None:
            self._coarse = np.empty(self._gram.shape, np.float32)
            np.divide(self._gram, unit, out=self._coarse)
        return _sweep(
            self._coarse, unit, self._lengths, alpha, self.positive, self.coef, self.correlations
        )

    def move_to(self, coef: Floats) -> None:
        self.coef[:] = coef
        subtract_rows(self._gram, self._products, self.coef, self.correlations)

    def balance(self) -> Balance:
        penalty, alignment, strongest = weigh(
            self.coef, self.correlations, self._lengths, self.total, self.positive
        )
        squared_error = self.total - float(self.coef @ self._products) - alignment
        return Balance(max(squared_error, 0.0), penalty, alignment, strongest)

    def _descent_budget(self, alpha: float) -> int:
        """Return how many iterations of descent to try before the exact method."""
        if len(self.coef) ** 3 <= _SMALL_WORK:
            return 0
        n_used = np.count_nonzero(self.coef)
        n_entering = np.count_nonzero((np.abs(self.correlations) > alpha) & (self.coef == 0))
        n_members = n_used + n_entering
        if n_members**3 <= _SMALL_WORK:
            return 0
        if self.is_exact and n_entering <= n_used / 2 and n_entering * n_members**2 <= _PATH_WORK:
            return 0
        if self._descent_is_slow and n_entering <= n_used / 4:
            return 0
        return int(2 + n_members // 100)

    def _solve_exactly(self, alpha: float, max_iter: int) -> int:
        if not self.is_exact:
            self._factorise()
            self.is_exact = True
        lowest, n_stalls, urgency = np.inf, 0, np.empty(len(self.coef))
        for n_iter in range(1, max_iter + 1):
            max_changes = 8 + int(_WORK_BETWEEN_INTERRUPTS / (self._size + 500) ** 2)
            self._size, n_changes = improve(
                *(self._gram, self._products, self._lengths, self.total, alpha, self.positive),
                *(self._active, self._size, self.coef, self.correlations, urgency, max_changes),
            )
            if n_changes == 0:
                return n_iter
            if n_iter > _PATIENCE:
                self.move_to(self.coef)
                objective = self.balance().objective(alpha)
                lowest, n_stalls = (objective, 0) if objective < lowest else (lowest, n_stalls + 1)
                if n_stalls == _PATIENCE:
                    return n_iter
        self.move_to(self.coef)
        return max_iter

    def _factorise(self) -> None:
        """Make members of the columns in use, and zero any that depend on the others."""
        used = np.flatnonzero(self.coef)
        self._size = 0
        if len(used):
            lengths = self._lengths[used]
            cosines = self._gram[used][:, used] / lengths / lengths[:, None]
            factor, order, self._size = _pivoted_cholesky(cosines)
            kept = order[: self._size]
            self._active.members[: self._size] = used[kept]
            self._active.factor[: self._size, : self._size] = factor * lengths[kept]
            self.coef[used[order[self._size :]]] = 0


def _pivoted_cholesky(cosines: Floats) -> tuple[Floats, Ints, int]:
    """Return the factor of a largest independent set, an order that puts it first, and its size."""
    lower, pivots, rank, _ = dpstrf(cosines, tol=100 * DEPENDENT, lower=1, overwrite_a=1)
    return lower.T[:rank, :rank], pivots - 1, int(rank)


@kernel
def _sweep(
    gram: Singles,
    unit: float,
    lengths: Floats,
    alpha: float,
    positive: bool,
    coef: Floats,
    correlations: Floats,
) -> float:
    moved = 0.0
    for j in range(len(coef)):
        step = optimise(coef, j, correlations[j], lengths[j], alpha, positive)
        if step != 0:
            subtract_multiple(correlations, step * unit, gram[j])
            moved += (step * lengths[j]) ** 2
    return moved
