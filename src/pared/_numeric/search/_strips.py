"""A strip: the scores of 256 rows for a tile's queries, which fit in the nearest cache."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Singles, kernel
from pared._numeric.search.tiles import PANEL_ROWS, TILE_QUERIES, tile
from pared._numeric.simd import (
    LANES,
    at_most,
    load,
    lowest_bit,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    total,
)

STRIP_ROWS = 8 * PANEL_ROWS
HIT_ROWS = 4 * LANES
NO_SCORE = np.float32(np.nan)  # It passes no comparison.
NO_BOXES = np.empty((0, 2, LANES), np.float32)


def enclose_panels(panels: Singles) -> Singles:
    """Return the lowest and highest values in the first 16 columns of each panel, (n, 2, 16)."""
    return np.stack([panels[:, :LANES].min(axis=2), panels[:, :LANES].max(axis=2)], axis=1)


@kernel(inline=True, uncounted=True)
def panels_in_reach(boxes: Singles, start: int, sketches: Singles, query: int, reach: float) -> int:
    """Return a bit for each of the strip's panels: is its box within reach, or has it none?"""
    if not len(boxes):
        return -1
    sketch = load(sketches, (query, 0))
    first, bits = start // PANEL_ROWS, 0
    for panel in range(first, min(first + STRIP_ROWS // PANEL_ROWS, len(boxes))):
        low, high = load(boxes, (panel, 0, 0)), load(boxes, (panel, 1, 0))
        gaps = sketch - minimum(maximum(sketch, low), high)
        bits |= (total(gaps * gaps) <= reach * reach) << (panel - first)
    return bits


@kernel(uncounted=True)
def score_strip(
    manhattan: bool,
    multipliers: NDArray[Any],
    first: int,
    panels: NDArray[Any],
    start: int,
    stop: int,
    wanted: int,
    scores: Singles,
) -> None:
    """Fill `scores`, (8, 256), for the queries from `first` on and the rows `start:stop`.

    Bit i of `wanted` says whether to score the strip's panel i.
    """
    for at in range(0, stop - start, PANEL_ROWS):
        if wanted >> (at // PANEL_ROWS) & 1:
            tile(manhattan, multipliers, first, panels, (start + at) // PANEL_ROWS, scores, at)
            continue
        for slot in range(TILE_QUERIES):
            store(scores, (slot, at), splat(NO_SCORE))
            store(scores, (slot, at + LANES), splat(NO_SCORE))
    for slot in range(TILE_QUERIES):
        for at in range(np.uint64(stop - start), np.uint64(STRIP_ROWS)):
            scores[slot, at] = NO_SCORE


@kernel(inline=True, uncounted=True)
def lowest_score(scores: Singles, slot: int) -> Any:
    lowest = splat(np.float32(np.inf))
    for at in range(0, STRIP_ROWS, LANES):
        lowest = minimum(load(scores, (slot, at)), lowest)
    return smallest(lowest)


@kernel(inline=True, uncounted=True)
def hits_at_most(scores: Singles, slot: int, first: int, cut: Any) -> int:
    """Return a bit for each of 64 places from `first` on: has it such a score?"""
    hits = 0
    for at in range(0, HIT_ROWS, LANES):
        hits |= at_most(load(scores, (slot, first + at)), splat(cut)) << at
    return hits


@kernel(inline=True, uncounted=True)
def first_at_most(scores: Singles, slot: int, cut: Any) -> int:
    """Return the first place with such a score, or -1."""
    for first in range(0, STRIP_ROWS, HIT_ROWS):
        hits = hits_at_most(scores, slot, first, cut)
        if hits:
            return int(first + lowest_bit(hits))
    return -1
