"""Losses over all pairs of rows, in float32 and in O(n) memory.

A strip holds the squared distances from every row to 32 of them, one in each lane of two vectors.
A loss overwrites them with its derivatives, keeping only the rows that have any, and `spread`
turns those into a gradient for the rows at both ends.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pared._numeric import Floats, Ints, Singles, aligned, kernel, map_blocks
from pared._numeric.search.tiles import (
    PANEL_ROWS,
    TILE_QUERIES,
    dot_tile,
    pack_panels,
)
from pared._numeric.simd import LANES, load, maximum, multiply_add, splat, store

FAR = np.float32(1e30)
_CACHED_ROWS = 64  # Their weights, coordinates and sums share the nearest cache.
_MIN_SHARED_STRIPS = 12  # Fewer are not worth waking a thread for.
_BLOCK_STRIPS = 32
_MAX_BLOCKS = 16  # Each has sums of its own.


class Strip(NamedTuple):
    """What one thread works on. Rows of zeros fill the last panel."""

    n_rows: int
    rows: Singles  # [z, 1, |z|²], padded to whole vectors.
    panels: Singles  # [−2z, |z|², 1], so that a dot product with a row is a squared distance.
    cells: Singles  # (n_rows, 32): distances, and then weights.
    kept: Ints  # The row that each line of weights belongs to.
    sums: Singles  # For each row, the weighted sum of its partners' `rows`.


def sweep(points: Floats, weigh: Callable[[Strip, int, int], None], n_jobs: int | None) -> Floats:
    """Return the gradient of Σ wᵢⱼ |zᵢ − zⱼ|², for weights that `weigh` spreads in some panels."""
    n_rows, n_axes = points.shape
    norms = np.einsum("ij,ij->i", points, points)
    rows = _zeros(n_rows + -n_rows % PANEL_ROWS, n_axes + 2 + -(n_axes + 2) % LANES)
    rows[:n_rows, :n_axes], rows[:n_rows, n_axes], rows[:n_rows, n_axes + 1] = points, 1, norms
    partners = rows[:, : n_axes + 2] * np.float32(-2)
    partners[:n_rows, n_axes], partners[:n_rows, n_axes + 1] = norms, 1
    panels = pack_panels(partners)

    def work(start: int, stop: int) -> Singles:
        cells, kept = aligned(np.float32, len(rows), PANEL_ROWS), np.empty(n_rows, np.int64)
        strip = Strip(n_rows, rows, panels, cells, kept, _zeros(*rows.shape))
        weigh(strip, start, stop)
        return strip.sums

    sums, *others = map_blocks(work, len(panels), _block_size(len(panels)), n_jobs)
    for other in others:
        sums += other
    gradient = sums[:n_rows, n_axes, None] * rows[:n_rows, :n_axes] - sums[:n_rows, :n_axes]
    doubled: Floats = np.multiply(gradient, 2, dtype=np.float64)
    return doubled


def in_lanes(values: Any, filler: Any) -> Singles:
    """Return a value for each row, along the last axis, padded to whole panels."""
    n_rows = values.shape[-1]
    padded = np.full((*values.shape[:-1], n_rows + -n_rows % PANEL_ROWS), filler, np.float32)
    padded[..., :n_rows] = values
    return padded


def _zeros(n_rows: int, n_columns: int) -> Singles:
    zeros = aligned(np.float32, n_rows, n_columns)
    zeros.fill(0)
    return zeros


def _block_size(n_strips: int) -> int:
    if n_strips < _MIN_SHARED_STRIPS:
        return n_strips
    n_blocks = min(2 * -(-n_strips // (2 * _BLOCK_STRIPS)), _MAX_BLOCKS)
    return -(-n_strips // n_blocks)


@kernel(uncounted=True)
def measure(strip: Strip, panel: int) -> None:
    """Fill the cells with squared distances. A row is `FAR` from itself."""
    for first in range(0, strip.n_rows, TILE_QUERIES):
        dot_tile(strip.rows, first, strip.panels, panel, strip.cells[first:], 0)
    for lane in range(PANEL_ROWS):
        strip.cells[panel * PANEL_ROWS + lane, lane] = FAR


@kernel(inline=True)
def same_class(labels: Any, label: Any) -> Any:
    """Return 1 in the lanes that hold this label, and 0 in the others."""
    return maximum(splat(np.float32(1)) - abs(labels - splat(label)), splat(np.float32(0)))


@kernel(uncounted=True)
def spread(strip: Strip, panel: int, n_kept: int) -> None:
    """For each weighted pair, add either row times the weight to the other's sums."""
    for start in range(0, n_kept, _CACHED_ROWS):
        stop = min(start + _CACHED_ROWS, n_kept)
        for column in range(0, strip.rows.shape[1], LANES):
            for lane in range(0, PANEL_ROWS, 8):
                _spread_tile(strip, start, stop, panel * PANEL_ROWS + lane, lane, column)


@kernel(inline=True, uncounted=True)
def _spread_tile(strip: Strip, start: int, stop: int, first: int, lane: int, column: int) -> None:
    """Do so for 8 lanes and 16 columns. The sums have a name each, to stay in registers."""
    rows, weights, sums = strip.rows, strip.cells, strip.sums
    a = b = c = d = e = f = g = h = splat(np.float32(0))
    own = (
        load(rows, (first, column)),
        load(rows, (first + 1, column)),
        load(rows, (first + 2, column)),
        load(rows, (first + 3, column)),
        load(rows, (first + 4, column)),
        load(rows, (first + 5, column)),
        load(rows, (first + 6, column)),
        load(rows, (first + 7, column)),
    )
    for line in range(start, stop):
        at = strip.kept[line], column
        other, theirs = load(rows, at), load(sums, at)
        a, theirs = _exchange(weights[line, lane], own[0], a, other, theirs)
        b, theirs = _exchange(weights[line, lane + 1], own[1], b, other, theirs)
        c, theirs = _exchange(weights[line, lane + 2], own[2], c, other, theirs)
        d, theirs = _exchange(weights[line, lane + 3], own[3], d, other, theirs)
        e, theirs = _exchange(weights[line, lane + 4], own[4], e, other, theirs)
        f, theirs = _exchange(weights[line, lane + 5], own[5], f, other, theirs)
        g, theirs = _exchange(weights[line, lane + 6], own[6], g, other, theirs)
        h, theirs = _exchange(weights[line, lane + 7], own[7], h, other, theirs)
        store(sums, at, theirs)
    ours = a, b, c, d, e, f, g, h
    for each in range(8):
        store(sums, (first + each, column), load(sums, (first + each, column)) + ours[each])


@kernel(inline=True)
def _exchange(weight: Any, own: Any, ours: Any, other: Any, theirs: Any) -> Any:
    weights = splat(weight)
    return multiply_add(weights, other, ours), multiply_add(weights, own, theirs)
