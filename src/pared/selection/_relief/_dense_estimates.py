"""Float32 estimates of the distances between dense rows.

Numbers are scaled to run from 0 to 1. A missing one stands at ½ and adds ½ to each of its row's
distances, which comes to the same as `diff`. Rounding a cell costs at most u = 2⁻²⁴, and a sum of
d terms, none negative, is within a factor (1 − u)ᵈ of its value. Hence the margin.
"""

import numpy as np

from pared._numeric import Floats, Ints, Singles, kernel, map_blocks
from pared._numeric._uncounted import uncounted
from pared._numeric.search.tiles import (
    PANEL_ROWS,
    TILE_QUERIES,
    empty_panels,
    manhattan_tile,
    pack_panels,
    write_panels,
)
from pared._numeric.simd import LANES, load, minimum, splat, store
from pared.selection._relief._diff import Columns
from pared.selection._relief._neighbors import Margin

_ROUNDING = 2.0**-24
_PACKING_BLOCK_CELLS = 2**18
_MISSING_CODE = -1


class DenseEstimates:
    """The points, which are `values[rows]`, packed for the tiles."""

    def __init__(self, values: Floats, rows: Ints, columns: Columns, n_jobs: int | None) -> None:
        self._values, self._rows = values, rows
        self._numeric = np.flatnonzero(~columns.categorical & (columns.span > 0))
        self._low, self._per_span = columns.low[self._numeric], columns.per_span[self._numeric]
        self._panels = empty_panels(len(rows), len(self._numeric) + 1)
        block_panels = _PACKING_BLOCK_CELLS // (PANEL_ROWS * values.shape[1]) + 1
        map_blocks(self._pack, len(rows), block_panels * PANEL_ROWS, n_jobs)
        self._categories = _Categories(values, rows, columns) if columns.categorical.any() else None

        # Each estimate is good to a factor and a term, and two are compared. The spare roundings
        # cover float64's own, and those of comparing in float32.
        n_terms = values.shape[1] + 8
        tolerance = columns.tolerance + n_terms**2 * np.finfo(np.float64).eps
        slack = tolerance + 4 * n_terms * _ROUNDING
        self.margin = Margin((1 - _ROUNDING) ** (-2 * n_terms), slack, tolerance)

    def _pack(self, start: int, stop: int) -> None:
        write_panels(self._positions(self._rows[start:stop]), self._panels, start)

    def _positions(self, rows: Ints) -> Singles:
        positions = np.empty((len(rows), len(self._numeric) + 1), np.float32)
        _scale(self._values, rows, self._numeric, self._low, self._per_span, positions)
        return positions

    def __call__(self, queries: Ints, out: Singles) -> None:
        """Set `out[i, p]` to about the distance from `queries[i]` to point p."""
        positions = self._positions(self._rows[queries])
        positions[:, -1] *= -1  # So that the tile, which subtracts, adds the two rows' halves.
        _manhattan(positions, self._panels, out)
        if self._categories is not None:
            self._categories.add_diffs(queries, out)


@uncounted
@kernel
def _scale(
    values: Floats, rows: Ints, numeric: Ints, low: Floats, per_span: Floats, out: Singles
) -> None:
    """Write the scaled numbers of some rows, and last, ½ for each that is missing."""
    for place in range(len(rows)):
        n_missing = 0
        for column in range(len(numeric)):
            value = values[rows[place], np.uint64(numeric[column])]
            position = (value - low[column]) * per_span[column]
            out[place, column] = 0.5 if np.isnan(value) else position
            n_missing += np.isnan(value)
        out[place, len(numeric)] = n_missing / 2


@uncounted
@kernel
def _manhattan(queries: Singles, panels: Singles, out: Singles) -> None:
    for panel in range(len(panels)):
        for first in range(0, len(queries), TILE_QUERIES):
            manhattan_tile(queries, first, panels, panel, out[first:], panel * PANEL_ROWS)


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


@uncounted
@kernel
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
