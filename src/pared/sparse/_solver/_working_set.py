"""The Lasso on a dense matrix with too many columns for one Gram matrix."""

import numpy as np

from pared._numeric import Floats, Ints, kernel, map_blocks
from pared._numeric.loops import subtract_rows
from pared.sparse._solver._dense import DenseDesign
from pared.sparse._solver._design import require_finite
from pared.sparse._solver._gram import GramSolver
from pared.sparse._solver._optimality import Outcome
from pared.sparse._solver._screen import Screen

_MIN_SPARE = 128
_SPARE_SHARE = 0.25
# A working set is not solved for an α far below the correlations that it leaves out: it would fit
# their signal with its own columns, and all that work would be undone.
_STAGE = 0.2
_GAP_SHARE = 0.1
_WORK_WORTH_THREADS = 4e6  # Multiplications.


class WorkingSetSolver:
    """Solves on the columns most likely to matter, then checks the rest in one pass over X.

    The held columns keep their places, so the Gram matrix and its factor outlive each exchange.
    """

    def __init__(
        self,
        design: DenseDesign,
        screen: Screen | None,
        target: Floats,
        positive: bool,
        start: Floats,
    ) -> None:
        self._design, self._screen, self._target = design, screen, target
        self.total = float(target @ target)
        self._held = np.flatnonzero(start)
        self._room = self._rows = design.take(self._held)
        self._gram = self._rows @ self._rows.T
        self._part = GramSolver(
            self._gram, self._rows @ target, self.total, positive, start[self._held]
        )
        self._check_the_rest(np.inf)

    @property
    def coef(self) -> Floats:
        coef = np.zeros(self._design.n_columns)
        coef[self._held] = self._part.coef
        return coef

    def solve(self, alpha: float, max_gap: float, max_iter: int) -> Outcome:
        n_iter, stage, gap = 0, np.inf, self._gap(alpha)
        while True:
            if self._outside.max() > alpha:
                self._exchange(alpha)
            stage = max(alpha, _STAGE * min(stage, self._outside.max()))
            aim = max(max_gap, _GAP_SHARE * gap) if self._outside.max() > alpha else max_gap
            part = self._part.solve(stage, aim, max_iter - n_iter)
            n_iter += part.n_iter
            self._check_the_rest(alpha)
            gap = self._gap(alpha)
            is_complete = stage == alpha and aim == max_gap and self._outside.max() <= alpha
            # After an exact solution, the few columns still missing cost little.
            is_close = gap <= (1e-12 * self.total if self._part.is_exact else max_gap)
            if is_complete or (is_close and gap <= max_gap) or part.gap > aim or n_iter >= max_iter:
                return Outcome(gap, n_iter)

    def _gap(self, alpha: float) -> float:
        balance = self._part.balance()
        strongest = max(balance.strongest, float(self._outside.max()))
        return balance._replace(strongest=strongest).gap(alpha)

    def _check_the_rest(self, alpha: float) -> None:
        """Find the strength of each column that is not held."""
        residual = np.empty_like(self._target)
        subtract_rows(self._rows, self._target, self._part.coef, residual)
        if self._screen is None:
            self.correlations = self._design.correlate(residual)
        else:
            self.correlations = self._screen.correlate(residual, alpha, ignored=self._held)
        self._outside = np.maximum(
            self.correlations, 0 if self._part.positive else -self.correlations
        )
        self._outside[self._held] = 0

    def _exchange(self, alpha: float) -> None:
        """Hold the columns in use, and as spares the strongest of the others."""
        part, n_held = self._part, len(self._held)
        n_used = int(np.count_nonzero(part.coef))
        # A round costs a pass over X, so many contenders are worth a larger step.
        n_contenders = min(int(np.count_nonzero(self._outside > alpha)) // 2, 3 * _MIN_SPARE)
        n_spare = int(_SPARE_SHARE * min(n_used, self._design.n_rows))
        size = n_used + max(_MIN_SPARE, min(n_contenders, self._design.n_rows // 4), n_spare)
        size = min(n_held if size < 1.1 * n_held else size, self._design.n_columns)

        strengths = self._outside.copy()
        inside = part.correlations if part.positive else np.abs(part.correlations)
        strengths[self._held] = np.where(part.coef == 0, inside, np.inf)
        wanted = np.zeros(len(strengths), dtype=bool)
        wanted[strongest(strengths, size)] = True
        places = np.concatenate([np.flatnonzero(~wanted[self._held]), np.arange(n_held, size)])
        self._outside = np.where(wanted, 0.0, strengths)
        wanted[self._held] = False

        if size > n_held:
            self._grow(size)
        self._hold(places, np.flatnonzero(wanted))
        part.replace_idle_columns(self._gram, self._rows @ self._target)

    def _grow(self, size: int) -> None:
        n_held = len(self._held)
        if size > len(self._room):
            # Pages that are never written cost nothing, and growing into them saves copies.
            self._room = np.empty((min(8 * size, self._design.n_columns), self._design.n_rows))
            self._room[:n_held] = self._rows
        gram = np.empty((size, size))
        gram[:n_held, :n_held] = self._gram
        self._held, self._rows, self._gram = np.resize(self._held, size), self._room[:size], gram

    def _hold(self, places: Ints, columns: Ints) -> None:
        self._held[places] = columns
        self._design.take_into(self._rows, places, columns)
        arrivals = self._rows[places]

        size = len(self._held)
        products = np.empty((size, len(places)))

        def multiply(start: int, stop: int) -> None:
            with np.errstate(over="ignore", invalid="ignore"):
                np.matmul(self._rows[start:stop], arrivals.T, out=products[start:stop])

        # Each block packs the arrivals anew, so there are few.
        n_blocks = 2 * (1 + size // 1024) if size * arrivals.size > _WORK_WORTH_THREADS else 1
        map_blocks(multiply, size, -(-size // n_blocks), self._design.n_jobs)
        _set_rows_and_columns(self._gram, places, products)
        require_finite(self._gram.diagonal(), self._design.X)


@kernel
def _set_rows_and_columns(gram: Floats, places: Ints, products: Floats) -> None:
    for first in range(0, len(gram), 16):  # Bands keep both directions of writing in the cache.
        for c, place in enumerate(places):
            for i in range(first, min(first + 16, len(gram))):
                gram[i, place] = gram[place, i] = products[i, c]


def strongest(strengths: Floats, count: int) -> Ints:
    """Return the places of the `count` highest values, taking the first of any that tie."""
    if count >= len(strengths):
        return np.arange(len(strengths))
    cutoff = np.partition(strengths, -count)[-count]
    above = np.flatnonzero(strengths > cutoff)
    return np.concatenate([above, np.flatnonzero(strengths == cutoff)[: count - len(above)]])
