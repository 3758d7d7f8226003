"""The search of dense rows that looks at every row, in float32, and measures only the near ones.

For the Euclidean distance a tile computes (1 − ε)‖x′‖² − 2 x′·q′ as one dot product of w + 1 terms.
Its error is below γ(w + 2)(2‖x′‖² + ‖q′‖²), so with ε = γ(2w + 8) a row whose sketch is within
`reach` (see `_sketch`) cannot score above reach² − (1 − ε)‖q′‖². Only rows that do are passed over.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Singles, kernel, map_blocks
from pared._numeric._uncounted import uncounted
from pared._numeric._vectors import smallest
from pared._numeric.search._distance import COSINE, MANHATTAN, measure
from pared._numeric.search._found import Found, admit
from pared._numeric.search._sketch import Sketcher, rounding_error
from pared._numeric.search.heaps import NO_ROW
from pared._numeric.search.tiles import (
    PANEL_ROWS,
    TILE_QUERIES,
    aligned_singles,
    empty_panels,
    tile,
    write_panels,
)
from pared._numeric.simd import LANES, at_most, load, lowest_bit, minimum, splat

# The rows that a tile's queries score before any is measured. They stay in cache for the next tile.
_STRIP_PANELS = 8
_STRIP_ROWS = _STRIP_PANELS * PANEL_ROWS
_MAX_BEST_FIRST = 32
_TAKEN = np.nan  # A score that passes no comparison.
_PACKING_BLOCK_CELLS = 2**18


class Scan:
    """Rows, and their sketches packed for the tiles."""

    def __init__(self, rows: NDArray[Any], sketcher: Sketcher, n_jobs: int | None) -> None:
        self._rows, self._sketcher, self._metric = rows, sketcher, sketcher.metric
        self._panels = empty_panels(len(rows), sketcher.width + (self._metric != MANHATTAN))
        block_panels = _PACKING_BLOCK_CELLS // (PANEL_ROWS * max(rows.shape[1], 1)) + 1
        map_blocks(self._pack, len(rows), block_panels * PANEL_ROWS, n_jobs)

    def _pack(self, start: int, stop: int) -> None:
        sketches, _ = self._sketcher(self._rows[start:stop])
        if self._metric != MANHATTAN:
            sketches = _with_column(sketches, self._shrunk_squares(sketches))
        write_panels(sketches, self._panels, start)

    def _shrunk_squares(self, sketches: Singles) -> Floats:
        squares = np.empty(len(sketches))
        _squared_norms(sketches, 1 - rounding_error(2 * self._sketcher.width + 8), squares)
        return squares

    def fill(self, queries: Floats, found: Found) -> float:
        """Admit every row that could get in, and estimate the nanoseconds that it took."""
        sketches, drift = self._sketcher(queries)
        squares = self._shrunk_squares(sketches)
        if self._metric != MANHATTAN:
            sketches = _with_column(-2 * sketches, 1)
        scores = aligned_singles(TILE_QUERIES, _STRIP_ROWS)
        bound = self._sketcher.stretch, drift, squares
        n_measured = _scan(
            self._metric, self._rows, self._panels, queries, sketches, bound, scores,
            np.full(len(queries), np.inf, np.float32), found,
        )  # fmt: skip
        scoring = len(queries) * scan_nanoseconds(len(self._rows), self._sketcher.width)
        return scoring + n_measured * (20 + self._rows.shape[1] / 3)

    def leading_columns(self, count: int) -> Singles:
        """Return the first columns of the rows' sketches."""
        return self._panels[:, :count].transpose(0, 2, 1).reshape(-1, count)[: len(self._rows)]


def scan_nanoseconds(n_rows: int, width: int) -> float:
    """Estimate the time that it takes to score every row for one query."""
    return n_rows * (width + 3) / 45


def _with_column(sketches: Singles, column: Floats | float) -> Singles:
    longer = np.empty((len(sketches), sketches.shape[1] + 1), np.float32)
    longer[:, :-1], longer[:, -1] = sketches, column
    return longer


@kernel(reassociate=True)
def _squared_norms(sketches: Singles, factor: float, out: Floats) -> None:
    for row in range(sketches.shape[0]):
        squares = 0.0
        for column in range(sketches.shape[1]):
            squares += np.float64(sketches[row, column]) ** 2
        out[row] = factor * squares


@uncounted
@kernel
def _scan(
    metric: int,
    rows: NDArray[Any],
    panels: Singles,
    queries: Floats,
    sketches: Singles,
    bound: tuple[float, Floats, Floats],
    scores: Singles,
    limits: Singles,
    found: Found,
) -> int:
    stretch, drift, squares = bound
    distances, indices, _, listed = found
    # Taking a strip's lowest scores first spares measuring rows that they would push out.
    n_best_first = 0 if len(listed) or distances.shape[1] > _MAX_BEST_FIRST else distances.shape[1]
    n_measured = 0
    for query in range(len(queries)):
        limits[query] = _limit(metric, distances[query, 0], stretch, drift[query], squares[query])
    for start in range(0, len(rows), _STRIP_ROWS):
        for first in range(0, len(queries), TILE_QUERIES):
            _score_strip(metric == MANHATTAN, sketches, first, panels, start, len(rows), scores)
            for query in range(first, min(first + TILE_QUERIES, len(queries))):
                slot, place, n_picks = query - first, np.int64(0), n_best_first
                while True:
                    cut = limits[query]
                    if n_picks >= 0:
                        lowest = _lowest(scores, slot)
                        if lowest > cut:
                            break
                        place = 0
                        cut = lowest if n_picks else cut
                    place = _next_at_most(scores, slot, place, cut)
                    if place < 0:
                        break
                    scores[slot, place] = _TAKEN
                    distance = measure(metric, rows, start + place, queries, query, rows.shape[1])
                    admit(found, query, distance, start + place)
                    limits[query] = _limit(
                        metric, distances[query, 0], stretch, drift[query], squares[query]
                    )
                    n_picks -= 1
                    n_measured += 1
                if distances[query, 0] == 0 and indices[query, 0] != NO_ROW:
                    limits[query] = -np.inf  # No later row can precede k copies of the query.
    return n_measured


@uncounted
@kernel
def _score_strip(
    manhattan: bool,
    sketches: Singles,
    first: int,
    panels: Singles,
    start: int,
    n_rows: int,
    scores: Singles,
) -> None:
    for at in range(0, min(_STRIP_ROWS, n_rows - start), PANEL_ROWS):
        tile(manhattan, sketches, first, panels, (start + at) // PANEL_ROWS, scores, at)
    for slot in range(TILE_QUERIES):
        for at in range(n_rows - start, _STRIP_ROWS):
            scores[slot, at] = _TAKEN


@uncounted
@kernel(inline=True)
def _lowest(scores: Singles, slot: int) -> Any:
    lowest = splat(np.float32(np.inf))
    for at in range(0, _STRIP_ROWS, LANES):
        lowest = minimum(load(scores, (slot, at)), lowest)
    return smallest(lowest)


@uncounted
@kernel(inline=True)
def _next_at_most(scores: Singles, slot: int, place: int, cut: Any) -> int:
    """Return the first place with such a score, from the vector that holds `place` on; or -1."""
    for at in range(place - place % LANES, _STRIP_ROWS, LANES):
        hits = at_most(load(scores, (slot, at)), splat(cut))
        if hits:
            return int(at + lowest_bit(hits))
    return -1


@kernel(inline=True)
def _limit(metric: int, distance: float, stretch: float, drift: float, squares: float) -> float:
    """Return the highest score of a row that is within `distance` of the query."""
    if metric == COSINE:
        distance = math.sqrt(2 * distance + 1e-300)
    reach = distance * stretch + drift
    return reach if metric == MANHATTAN else reach * reach - squares
