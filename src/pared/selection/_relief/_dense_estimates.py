"""Estimates of the distances between dense rows, from 16-bit cells.

Numbers are scaled to run from 0 to 1, and rounded to whole steps of 2⁻¹⁴. Then
Σ|a − b| = Σa + Σb − 2 Σ min(a, b), which takes two instructions for 32 cells. A missing number
stands at ½ and adds another ½ to its row's size Σa, which comes to the same as `diff`.

Rounding to steps moves a distance by no more than it moved the two rows, which is recorded. A
strip's sum is exact, and joins the estimate in float32, with u = 2⁻²⁴. No partial result passes
twice the largest size, so each rounding there costs at most 2u times that size. Categories add
terms that are not negative, each with a relative error of u.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, Singles, kernel, map_blocks
from pared._numeric._halves import halves_minimum, halves_multiply_add, to_singles
from pared._numeric.search.tiles import PANEL_ROWS, empty_panels, pack_panels, write_panels
from pared._numeric.simd import LANES, load, minimum, multiply_add, splat, store
from pared.selection._relief._diff import Columns
from pared.selection._relief._neighbors import Margin

Words = NDArray[np.int32]  # Two cells in each.

TILE_QUERIES = 4
_STEPS = 2**14
_STRIP_WORDS = 128  # Summed at a time, which keeps a panel's strip in cache.
_ROUNDING = 2.0**-24
_PACKING_BLOCK_CELLS = 2**18
_MISSING_CODE = -1
# Kernels take this as an argument. Knowing it, the compiler would not pick the fused instruction.
_MINUS_TWO = np.full(2, -2, np.int16).view(np.int32)[0]


class DenseEstimates:
    """The points, which are `values[rows]`, packed for the tiles."""

    def __init__(self, values: Floats, rows: Ints, columns: Columns, n_jobs: int | None) -> None:
        self._values, self._rows = values, rows
        self._numeric = np.flatnonzero(~columns.categorical & (columns.span > 0))
        self._low, self._per_span = columns.low[self._numeric], columns.per_span[self._numeric]
        self._words = np.zeros((len(rows), -(-len(self._numeric) // 2)), np.int32)
        self._panels = empty_panels(*self._words.shape).view(np.int32)
        self._sizes = np.zeros(len(self._panels) * PANEL_ROWS, np.float32)
        block_panels = _PACKING_BLOCK_CELLS // (PANEL_ROWS * values.shape[1]) + 1
        moved = max(map_blocks(self._pack, len(rows), block_panels * PANEL_ROWS, n_jobs))
        self._categories = _Categories(values, rows, columns) if columns.categorical.any() else None
        self.margin = self._margin(columns.tolerance, moved)

    def _margin(self, tolerance: float, moved: float) -> Margin:
        """Two estimates are compared. Spare roundings cover float64's, and the comparison's."""
        n_columns, n_numeric = self._values.shape[1], len(self._numeric)
        n_roundings = self._words.shape[1] // _STRIP_WORDS + 8
        error = 2 * moved + 2 * _ROUNDING * (n_columns + n_roundings * float(self._sizes.max()))
        tolerance += n_columns**2 * 2.0**-52
        stretch = (1 - _ROUNDING) ** (-2 * (n_columns - n_numeric + 8))
        return Margin(stretch, tolerance + 2 * error, tolerance)

    def _pack(self, start: int, stop: int) -> float:
        words, scale = self._words[start:stop], (self._numeric, self._low, self._per_span)
        cells, sizes = words.view(np.int16), self._sizes[start:stop]
        moved = _round_to_steps(self._values, self._rows[start:stop], *scale, cells, sizes)
        write_panels(words, self._panels, start)
        return moved

    def __call__(self, queries: Ints, out: Singles) -> None:
        """Set `out[i, p]` to about the distance from `queries[i]` to point p."""
        whole_tiles = np.arange(-(-len(queries) // TILE_QUERIES) * TILE_QUERIES)
        points = queries.take(whole_tiles, mode="clip")
        sizes = self._sizes
        _manhattan(self._words[points], sizes[points], self._panels, sizes, _MINUS_TWO, out)
        if self._categories is not None:
            self._categories.add_diffs(queries, out)


@kernel(reassociate=True, uncounted=True)
def _round_to_steps(
    values: Floats,
    rows: Ints,
    numeric: Ints,
    low: Floats,
    per_span: Floats,
    cells: NDArray[np.int16],
    sizes: Singles,
) -> float:
    """Fill in the cells and sizes, and return the furthest that rounding moved a row."""
    furthest = 0.0
    for place in range(len(rows)):
        row, size, moved = values[rows[place]], 0.0, 0.0
        for column in range(len(numeric)):
            position = (row[np.uint64(numeric[column])] - low[column]) * per_span[column]
            exact = _STEPS * (0.5 if np.isnan(position) else position)
            cells[place, column] = steps = np.rint(exact)
            size += _STEPS if np.isnan(position) else steps
            moved += abs(steps - exact)
        sizes[place] = size / _STEPS
        furthest = max(furthest, moved / _STEPS)
    return furthest


@kernel(uncounted=True)
def _manhattan(
    queries: Words, query_sizes: Singles, panels: Words, sizes: Singles, factor: Any, out: Singles
) -> None:
    for panel in range(len(panels)):
        for query in range(len(queries)):
            for at in range(panel * PANEL_ROWS, (panel + 1) * PANEL_ROWS, LANES):
                store(out, (query, at), load(sizes, at) + splat(query_sizes[query]))
        for start in range(0, queries.shape[1], _STRIP_WORDS):
            for first in range(0, len(queries), TILE_QUERIES):
                _add_overlaps(queries, first, panels, panel, start, splat(factor), out)


@kernel(inline=True, uncounted=True)
def _add_overlaps(
    queries: Words, first: int, panels: Words, panel: int, start: int, factor: Any, out: Singles
) -> None:
    """Add factor · Σ min(a, b) for four queries and a strip. Named sums stay in registers."""
    zero, step = splat(np.int32(0)), splat(np.float32(1 / _STEPS))
    a = b = c = d = (zero, zero)
    for word in range(np.uint64(start), np.uint64(min(start + _STRIP_WORDS, queries.shape[1]))):
        cells = load(panels, (panel, word, 0)), load(panels, (panel, word, LANES))
        a = _add_minima(a, factor, cells, queries[first, word])
        b = _add_minima(b, factor, cells, queries[first + 1, word])
        c = _add_minima(c, factor, cells, queries[first + 2, word])
        d = _add_minima(d, factor, cells, queries[first + 3, word])
    for query, sums in enumerate((a, b, c, d)):
        for half in range(2):
            at = first + query, panel * PANEL_ROWS + half * LANES
            store(out, at, multiply_add(to_singles(sums[half]), step, load(out, at)))


@kernel(inline=True)
def _add_minima(sums: Any, factor: Any, cells: Any, word: Any) -> Any:
    return (
        halves_multiply_add(halves_minimum(cells[0], splat(word)), factor, sums[0]),
        halves_multiply_add(halves_minimum(cells[1], splat(word)), factor, sums[1]),
    )


class _Categories:
    """Whole-number codes, whose gap is 0 or at least 1, and the most that each can differ by."""

    def __init__(self, values: Floats, rows: Ints, columns: Columns) -> None:
        which = np.flatnonzero(columns.categorical)
        cells = values.take(which, axis=1).take(rows, axis=0)
        missing = np.isnan(cells)
        needs_codes = (np.floor(cells) < cells).any(axis=0) | (columns.span[which] >= 1 / _ROUNDING)
        for column in np.flatnonzero(needs_codes):
            cells[:, column] = np.unique(cells[:, column], return_inverse=True)[1]
        cells -= np.where(needs_codes, 0, columns.low[which])
        cells[missing] = _MISSING_CODE
        self._codes = cells.astype(np.float32)
        self._unknown = columns.ruler.unknown[which].astype(np.float32)
        self._panels = pack_panels(self._codes)
        self._caps = pack_panels(np.where(missing, self._unknown, np.float32(1)))

    def add_diffs(self, queries: Ints, out: Singles) -> None:
        _add_mismatches(self._codes[queries], self._unknown, self._panels, self._caps, out)


@kernel(uncounted=True)
def _add_mismatches(
    queries: Singles, unknown: Singles, panels: Singles, caps: Singles, out: Singles
) -> None:
    for panel in range(len(panels)):
        for query in range(len(queries)):
            at = panel * PANEL_ROWS
            left, right = load(out, (query, at)), load(out, (query, at + LANES))
            for column in range(queries.shape[1]):
                if queries[query, column] == _MISSING_CODE:
                    left += splat(unknown[column])
                    right += splat(unknown[column])
                    continue
                code = splat(queries[query, column])
                first, second = (panel, column, 0), (panel, column, LANES)
                left += minimum(abs(load(panels, first) - code), load(caps, first))
                right += minimum(abs(load(panels, second) - code), load(caps, second))
            store(out, (query, at), left)
            store(out, (query, at + LANES), right)
