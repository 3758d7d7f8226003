"""LMNN's loss: pull each row's targets near, and push other classes a margin beyond them."""

import numpy as np

from pared._numeric import Floats, Ints, Singles, kernel
from pared._numeric.search.tiles import PANEL_ROWS
from pared._numeric.simd import LANES, at_most, load, maximum, minimum, multiply_add, splat, store
from pared.metric._pairs import Pairs
from pared.metric._strips import FAR, Strip, in_lanes, measure, same_class, spread, sweep


class MarginLoss:
    """Σᵢⱼ (pull · dᵢⱼ + Σₗ max(0, 1 + dᵢⱼ − dᵢₗ)), over targets j and rows l of other classes.

    d is the squared distance. `targets` is (n_rows, k); a row that lacks one names itself.
    """

    def __init__(self, labels: Ints, targets: Ints, pull: float, n_jobs: int | None) -> None:
        self._labels, self._pull, self._n_jobs = in_lanes(labels, -1), pull, n_jobs
        own = np.broadcast_to(np.arange(len(labels)), targets.T.shape)
        self._present = own != targets.T
        self.pairs = Pairs(np.column_stack([own[self._present], targets.T[self._present]]))

    def __call__(self, points: Floats) -> tuple[float, Floats]:
        lengths = self.pairs.squared_lengths(points)
        margins = np.full(self._present.shape, -FAR)
        margins[self._present] = lengths + 1
        margins = in_lanes(margins, -FAR)
        reach = margins.max(axis=0)
        counts, excesses = np.zeros_like(margins), np.zeros_like(reach)

        def weigh(strip: Strip, start: int, stop: int) -> None:
            for panel in range(start, stop):
                measure(strip, panel)
                n_kept = _keep_impostors(strip, panel, self._labels, reach)
                _count_violations(strip, panel, n_kept, margins, counts, excesses)
                spread(strip, panel, n_kept)

        gradient = sweep(points, weigh, self._n_jobs)
        violations = counts[:, : len(points)][self._present].astype(np.float64)
        gradient += self.pairs.gradient(points, self._pull + violations)
        return float(self._pull * lengths.sum() + excesses.sum(dtype=np.float64)), gradient


@kernel(uncounted=True)
def _keep_impostors(strip: Strip, panel: int, labels: Singles, reach: Singles) -> int:
    """Move to the front the rows that are within some lane's widest margin, and count them."""
    first, n_kept = panel * PANEL_ROWS, 0
    for row in range(strip.n_rows):
        intrudes = 0
        for lane in range(0, PANEL_ROWS, LANES):
            same = same_class(load(labels, first + lane), labels[row])
            distances = multiply_add(same, splat(FAR), load(strip.cells, (row, lane)))
            store(strip.cells, (n_kept, lane), distances)
            intrudes |= at_most(distances, load(reach, first + lane))
        strip.kept[n_kept] = row
        n_kept += intrudes != 0
    return n_kept


@kernel(uncounted=True)
def _count_violations(
    strip: Strip, panel: int, n_kept: int, margins: Singles, counts: Singles, excesses: Singles
) -> None:
    """Count and sum the violations of each margin. A pair's weight is minus its number of them."""
    zero, one = splat(np.float32(0)), splat(np.float32(1))
    for line in range(n_kept):
        for lane in range(0, PANEL_ROWS, LANES):
            own = panel * PANEL_ROWS + lane
            distances, weights, total = load(strip.cells, (line, lane)), zero, zero
            for target in range(len(margins)):
                excess = maximum(load(margins, (target, own)) - distances, zero)
                violated = minimum(excess * splat(FAR), one)
                store(counts, (target, own), load(counts, (target, own)) + violated)
                weights -= violated
                total += excess
            store(strip.cells, (line, lane), weights)
            store(excesses, own, load(excesses, own) + total)
