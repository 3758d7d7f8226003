"""NCA's loss: the expected number of rows whose soft nearest neighbour is of another class."""

import numpy as np

from pared._numeric import Floats, Ints, Singles, kernel
from pared._numeric._exp import exp
from pared._numeric.search.tiles import PANEL_ROWS
from pared._numeric.simd import LANES, at_most, load, maximum, minimum, multiply_add, splat, store
from pared.metric._strips import FAR, Strip, in_lanes, measure, same_class, spread, sweep

# Lower powers would change no sum, and their products would be subnormal, which is slow.
_LOWEST_POWER = np.float32(-30)
_NEGLIGIBLE_WEIGHT = np.float32(1e-6)


class SoftNeighborLoss:
    """Row i picks row j with a chance in proportion to exp(−|zᵢ − zⱼ|²)."""

    def __init__(self, labels: Ints, n_jobs: int | None) -> None:
        self._labels, self._n_jobs = in_lanes(labels, -1), n_jobs

    def __call__(self, points: Floats) -> tuple[float, Floats]:
        chances = np.empty_like(self._labels)

        def weigh(strip: Strip, start: int, stop: int) -> None:
            totals = np.empty(PANEL_ROWS, np.float32)
            for panel in range(start, stop):
                measure(strip, panel)
                _exponentiate(strip, panel, self._labels, totals, chances)
                spread(strip, panel, _differentiate(strip, panel, self._labels, totals, chances))

        gradient = sweep(points, weigh, self._n_jobs)
        return len(points) - float(chances[: len(points)].sum(dtype=np.float64)), gradient


@kernel(uncounted=True)
def _exponentiate(
    strip: Strip, panel: int, labels: Singles, totals: Singles, chances: Singles
) -> None:
    """Turn distances into odds; give each lane's total, and its chance of the right class."""
    for lane in range(0, PANEL_ROWS, LANES):
        nearest = splat(FAR)
        for row in range(strip.n_rows):
            nearest = minimum(nearest, load(strip.cells, (row, lane)))
        own = load(labels, panel * PANEL_ROWS + lane)
        total = right = splat(np.float32(0))
        for row in range(strip.n_rows):
            odds = exp(maximum(nearest - load(strip.cells, (row, lane)), splat(_LOWEST_POWER)))
            store(strip.cells, (row, lane), odds)
            total += odds
            right = multiply_add(same_class(own, labels[row]), odds, right)
        store(totals, lane, total)
        store(chances, panel * PANEL_ROWS + lane, right / total)


@kernel(uncounted=True)
def _differentiate(
    strip: Strip, panel: int, labels: Singles, totals: Singles, chances: Singles
) -> int:
    """Turn odds into the loss's derivatives by the squared distances. Count the rows kept."""
    first, n_kept = panel * PANEL_ROWS, 0
    for row in range(strip.n_rows):
        matters = 0
        for lane in range(0, PANEL_ROWS, LANES):
            same = same_class(load(labels, first + lane), labels[row])
            picked = load(strip.cells, (row, lane)) / load(totals, lane)
            weights = picked * (same - load(chances, first + lane))
            store(strip.cells, (n_kept, lane), weights)
            matters |= at_most(splat(_NEGLIGIBLE_WEIGHT), abs(weights))
        strip.kept[n_kept] = row
        n_kept += matters != 0
    return n_kept
