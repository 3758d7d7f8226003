"""A strip: the scores of 256 rows for a tile's queries, which fit in the nearest cache."""

from typing import Any

import numpy as np

from pared._numeric import Singles, kernel
from pared._numeric._uncounted import uncounted
from pared._numeric._vectors import smallest
from pared._numeric.search.tiles import PANEL_ROWS, TILE_QUERIES, tile
from pared._numeric.simd import LANES, at_most, load, lowest_bit, minimum, splat

STRIP_ROWS = 8 * PANEL_ROWS
NO_SCORE = np.nan  # It passes no comparison.


@uncounted
@kernel
def score_strip(
    manhattan: bool,
    sketches: Singles,
    first: int,
    panels: Singles,
    start: int,
    n_rows: int,
    scores: Singles,
) -> None:
    """Fill `scores`, (8, 256), for the queries from `first` on and the rows from `start` on."""
    for at in range(0, min(STRIP_ROWS, n_rows - start), PANEL_ROWS):
        tile(manhattan, sketches, first, panels, (start + at) // PANEL_ROWS, scores, at)
    for slot in range(TILE_QUERIES):
        for at in range(n_rows - start, STRIP_ROWS):
            scores[slot, at] = NO_SCORE


@uncounted
@kernel(inline=True)
def lowest_score(scores: Singles, slot: int) -> Any:
    lowest = splat(np.float32(np.inf))
    for at in range(0, STRIP_ROWS, LANES):
        lowest = minimum(load(scores, (slot, at)), lowest)
    return smallest(lowest)


@uncounted
@kernel(inline=True)
def next_at_most(scores: Singles, slot: int, place: int, cut: Any) -> int:
    """Return the first place with such a score, from `place` on, or -1."""
    for at in range(place - place % LANES, STRIP_ROWS, LANES):
        hits = at_most(load(scores, (slot, at)), splat(cut)) & (-1 << max(place - at, 0))
        if hits:
            return int(at + lowest_bit(hits))
    return -1
