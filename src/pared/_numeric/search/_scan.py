"""The search of dense rows that looks at every row, in float32, and measures only the near ones.

For the Euclidean distance a tile computes (1 − ε)‖x′‖² − 2 x′·q′ as one dot product of w + 1 terms.
Its error is below γ(w + 2)(2‖x′‖² + ‖q′‖²), so with ε = γ(2w + 8) a row whose sketch is within
`reach` (see `_sketch`) cannot score above reach² − (1 − ε)‖q′‖². Only rows that do are passed over.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, Singles, aligned, kernel, map_blocks
from pared._numeric.search._distance import COSINE, MANHATTAN, measure
from pared._numeric.search._found import Found, admit
from pared._numeric.search._sketch import Sketcher, rounding_error
from pared._numeric.search._strips import (
    HIT_ROWS,
    NO_BOXES,
    NO_SCORE,
    STRIP_ROWS,
    enclose_panels,
    first_at_most,
    hits_at_most,
    lowest_score,
    panels_in_reach,
    score_strip,
)
from pared._numeric.search.heaps import NO_ROW
from pared._numeric.search.tiles import (
    PANEL_ROWS,
    TILE_QUERIES,
    empty_panels,
    write_panels,
)
from pared._numeric.simd import lowest_bit

_Bound = tuple[float, Floats, Floats]  # The stretch; each query's drift and (1 − ε)‖q′‖².

_AS_GIVEN = np.empty(0, np.int64)
_MAX_BEST_FIRST = 32
_PACKING_BLOCK_CELLS = 2**18
_CACHED_CELLS = 2**15


class Scan:
    """Rows, and their sketches packed for the tiles.

    `grouped` is an order to pack the rows in, and their Euclidean sketches of 16 columns or more.
    With near rows together, a box around a panel's first 16 columns often rules out all its rows.
    """

    def __init__(
        self,
        rows: NDArray[Any],
        sketcher: Sketcher,
        n_jobs: int | None,
        grouped: tuple[Ints, Singles] | None = None,
    ) -> None:
        self._rows, self._sketcher, self._metric = rows, sketcher, sketcher.metric
        self._order: Ints = grouped[0] if grouped else _AS_GIVEN
        sketches = grouped[1] if grouped else None
        self._panels = self._empty_panels()

        def pack(start: int, stop: int) -> None:
            if sketches is None:
                self._pack(sketcher(rows[start:stop])[0], start)
            else:
                self._pack(sketches[self._order[start:stop]], start)

        block_panels = _PACKING_BLOCK_CELLS // (PANEL_ROWS * max(sketcher.width, 1)) + 1
        map_blocks(pack, len(rows), block_panels * PANEL_ROWS, n_jobs)
        self._boxes = enclose_panels(self._panels) if grouped else NO_BOXES

    def _empty_panels(self) -> NDArray[Any]:
        return empty_panels(len(self._rows), self._sketcher.width + (self._metric != MANHATTAN))

    def _pack(self, sketches: Singles, start: int) -> None:
        write_panels(sketches, self._panels, start)
        if self._metric != MANHATTAN:
            squares = np.zeros((-(-len(sketches) // PANEL_ROWS), PANEL_ROWS))
            squares.reshape(-1)[: len(sketches)] = self._shrunk_squares(sketches)
            self._panels[start // PANEL_ROWS :][: len(squares), -1] = squares

    def _multipliers(self, sketches: Singles) -> NDArray[Any]:
        """Return (−2q′, 1), whose dot product with a packed row is the row's score."""
        multipliers = np.empty((len(sketches), sketches.shape[1] + 1), np.float32)
        np.multiply(sketches, -2, out=multipliers[:, :-1])
        multipliers[:, -1] = 1
        return multipliers

    def _shrunk_squares(self, sketches: Singles) -> Floats:
        return squared_norms(sketches, 1 - rounding_error(2 * self._sketcher.width + 8))

    def fill(self, queries: Floats, found: Found) -> float:
        """Admit every row that could get in, and estimate the nanoseconds that it took."""
        sketches, drift = self._sketcher(queries)
        squares = self._shrunk_squares(sketches)
        multipliers = sketches if self._metric == MANHATTAN else self._multipliers(sketches)
        scores = aligned(np.float32, TILE_QUERIES, STRIP_ROWS)
        limits = np.empty(len(queries), np.float32)
        bound = self._sketcher.stretch, drift, squares
        n_measured = _scan(
            self._metric, self._rows, self._order, self._panels, self._boxes,
            queries, sketches, multipliers, bound, scores, limits, found,
        )  # fmt: skip
        scoring = len(queries) * scan_nanoseconds(len(self._rows), self._panels.shape[1] - 1)
        return float(scoring + n_measured * (20 + self._rows.shape[1] / 3))


def packing_nanoseconds(n_rows: int, width: int) -> float:
    """Estimate the time that it takes to make a scan."""
    return 150_000 + 80 * width + n_rows * (15 + 1.5 * width)


def scan_nanoseconds(n_rows: int, width: int) -> float:
    """Estimate the time that it takes to score every row for one query."""
    return n_rows * (width + 3) / 45


def squared_norms(sketches: Singles, factor: float) -> Floats:
    """Return each sketch's sum of squares, taken in float64, times a factor."""
    squares = np.empty(len(sketches))
    _squared_norms(sketches, factor, squares)
    return squares


@kernel(reassociate=True)
def _squared_norms(sketches: Singles, factor: float, out: Floats) -> None:
    for row in range(sketches.shape[0]):
        squares = 0.0
        for column in range(sketches.shape[1]):
            squares += np.float64(sketches[row, column]) ** 2
        out[row] = factor * squares


@kernel(uncounted=True)
def _scan(
    metric: int,
    rows: NDArray[Any],
    order: Ints,
    panels: NDArray[Any],
    boxes: Singles,
    queries: Floats,
    sketches: Singles,
    multipliers: NDArray[Any],
    bound: _Bound,
    scores: Singles,
    limits: Singles,
    found: Found,
) -> int:
    """Take each strip of rows past all the queries. Return how many distances were measured."""
    n_measured = 0
    for query in range(len(queries)):
        limits[query] = _limit(metric, bound, found, query)
    step = STRIP_ROWS
    if len(found.listed):  # A radius may measure most rows for most queries, so keep them in cache.
        step = min(step, (_CACHED_CELLS // (PANEL_ROWS * rows.shape[1]) + 1) * PANEL_ROWS)
    for start in range(0, len(rows), step):
        stop = min(start + step, len(rows))
        for first in range(0, len(queries), TILE_QUERIES):
            tile_queries = range(first, min(first + TILE_QUERIES, len(queries)))
            wanted = 0
            for query in tile_queries:
                reach = _reach(metric, bound, found, query)
                wanted |= panels_in_reach(boxes, start, sketches, query, reach)
            if not wanted:
                continue
            score_strip(
                metric == MANHATTAN, multipliers, first, panels, start, stop, wanted, scores
            )
            for query in tile_queries:
                if lowest_score(scores, query - first) <= limits[query]:
                    n_measured += _measure_strip(
                        metric, rows, order, start, queries, query, bound, scores, limits, found
                    )
    return n_measured


@kernel(inline=True, uncounted=True)
def _measure_strip(
    metric: int,
    rows: NDArray[Any],
    order: Ints,
    start: int,
    queries: Floats,
    query: int,
    bound: _Bound,
    scores: Singles,
    limits: Singles,
    found: Found,
) -> int:
    """Measure the rows that score within the query's limit, and return their number.

    For a small k the k lowest go first, which spares measuring rows that they would push out.
    """
    slot, k = query % TILE_QUERIES, found.indices.shape[1]
    n_best_first = 0 if len(found.listed) or k > _MAX_BEST_FIRST else k
    n_measured = n_looked = hits = 0
    while True:
        if n_measured < n_best_first:
            place = first_at_most(scores, slot, min(limits[query], lowest_score(scores, slot)))
            if place < 0:
                break
            scores[slot, place] = NO_SCORE
        elif hits:
            place = n_looked - HIT_ROWS + lowest_bit(hits)
            hits &= hits - 1
            if scores[slot, place] > limits[query]:
                continue
        elif n_looked < STRIP_ROWS:
            hits = hits_at_most(scores, slot, n_looked, limits[query])
            n_looked += HIT_ROWS
            continue
        else:
            break
        row = order[start + place] if len(order) else start + place
        admit(found, query, measure(metric, rows, row, queries, query, rows.shape[1]), row)
        if not len(found.listed):
            limits[query] = _limit(metric, bound, found, query)
        n_measured += 1
    if not len(order) and found.distances[query, 0] == 0 and found.indices[query, 0] != NO_ROW:
        limits[query] = -np.inf  # No later row can precede k copies of the query.
    return n_measured


@kernel(inline=True, uncounted=True)
def _limit(metric: int, bound: _Bound, found: Found, query: int) -> float:
    """Return the highest score of a row that is near enough to be admitted."""
    reach, (_, _, squares) = _reach(metric, bound, found, query), bound
    return float(reach if metric == MANHATTAN else reach * reach - squares[query])


@kernel(inline=True, uncounted=True)
def _reach(metric: int, bound: _Bound, found: Found, query: int) -> float:
    stretch, drift, _ = bound
    distance = found.distances[query, 0]
    if metric == COSINE:
        distance = math.sqrt(2 * distance + 1e-300)  # A smaller square may have underflowed.
    return float(distance * stretch + drift[query])
