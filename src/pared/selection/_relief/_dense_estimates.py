"""Float32 estimates of the distances between dense rows.

Numbers are scaled to run from 0 to 1. Then Σ|a − b| = Σa + Σb − 2 Σ min(a, b), which takes two
instructions a cell instead of three. A missing number stands at ½ and adds another ½ to its row's
size Σa, which comes to the same as `diff`.

With u = 2⁻²⁴, rounding the cells moves a distance by at most u a column. No partial result passes
twice the largest size, so each rounding in a sum's chain costs at most 2u times that size.
Categories add terms that are not negative, each with a relative error of u.
"""

from typing import Any

import numpy as np

from pared._numeric import Floats, Ints, Singles, kernel, map_blocks
from pared._numeric._uncounted import uncounted
from pared._numeric.search.tiles import PANEL_ROWS, empty_panels, pack_panels, write_panels
from pared._numeric.simd import LANES, load, minimum, splat, store
from pared.selection._relief._diff import Columns
from pared.selection._relief._neighbors import Margin

TILE_QUERIES = 4
_STRIP_COLUMNS = 128  # Summed at a time, which keeps chains short and a panel's strip in cache.
_ROUNDING = 2.0**-24
_PACKING_BLOCK_CELLS = 2**18
_MISSING_CODE = -1


class DenseEstimates:
    """The points, which are `values[rows]`, packed for the tiles."""

    def __init__(self, values: Floats, rows: Ints, columns: Columns, n_jobs: int | None) -> None:
        self._values, self._rows = values, rows
        self._numeric = np.flatnonzero(~columns.categorical & (columns.span > 0))
        self._low, self._per_span = columns.low[self._numeric], columns.per_span[self._numeric]
        self._panels = empty_panels(len(rows), len(self._numeric))
        self._sizes = np.zeros(len(self._panels) * PANEL_ROWS, np.float32)
        block_panels = _PACKING_BLOCK_CELLS // (PANEL_ROWS * values.shape[1]) + 1
        map_blocks(self._pack, len(rows), block_panels * PANEL_ROWS, n_jobs)
        self._categories = _Categories(values, rows, columns) if columns.categorical.any() else None
        self.margin = self._margin(columns.tolerance)

    def _margin(self, tolerance: float) -> Margin:
        """Two estimates are compared. Spare roundings cover float64's, and the comparison's."""
        n_columns, n_numeric = self._values.shape[1], len(self._numeric)
        n_roundings = min(n_numeric, _STRIP_COLUMNS) + n_numeric // _STRIP_COLUMNS + 8
        error = _ROUNDING * (2 * n_columns + 2 * n_roundings * float(self._sizes.max()))
        tolerance += n_columns**2 * 2.0**-52
        stretch = (1 - _ROUNDING) ** (-2 * (n_columns - n_numeric + 8))
        return Margin(stretch, tolerance + 2 * error, tolerance)

    def _pack(self, start: int, stop: int) -> None:
        positions, self._sizes[start:stop] = self._positions(self._rows[start:stop])
        write_panels(positions, self._panels, start)

    def _positions(self, rows: Ints) -> tuple[Singles, Singles]:
        positions = np.empty((len(rows), len(self._numeric)), np.float32)
        sizes = np.empty(len(rows), np.float32)
        _scale(self._values, rows, self._numeric, self._low, self._per_span, positions, sizes)
        return positions, sizes

    def __call__(self, queries: Ints, out: Singles) -> None:
        """Set `out[i, p]` to about the distance from `queries[i]` to point p."""
        whole_tiles = np.arange(-(-len(queries) // TILE_QUERIES) * TILE_QUERIES)
        rows = self._rows[queries.take(whole_tiles, mode="clip")]
        _manhattan(*self._positions(rows), self._panels, self._sizes, out)
        if self._categories is not None:
            self._categories.add_diffs(queries, out)


@uncounted
@kernel
def _scale(
    values: Floats,
    rows: Ints,
    numeric: Ints,
    low: Floats,
    per_span: Floats,
    positions: Singles,
    sizes: Singles,
) -> None:
    for place in range(len(rows)):
        row, size = values[rows[place]], 0.0
        for column in range(len(numeric)):
            position = (row[np.uint64(numeric[column])] - low[column]) * per_span[column]
            positions[place, column] = 0.5 if np.isnan(position) else position
            size += 1.0 if np.isnan(position) else position
        sizes[place] = size


@uncounted
@kernel
def _manhattan(
    queries: Singles, query_sizes: Singles, panels: Singles, sizes: Singles, out: Singles
) -> None:
    n_columns = queries.shape[1]
    for panel in range(len(panels)):
        for query in range(len(queries)):
            for at in range(panel * PANEL_ROWS, (panel + 1) * PANEL_ROWS, LANES):
                store(out, (query, at), load(sizes, at) + splat(query_sizes[query]))
        for start in range(0, n_columns, _STRIP_COLUMNS):
            stop = min(start + _STRIP_COLUMNS, n_columns)
            for first in range(0, len(queries), TILE_QUERIES):
                _subtract_overlaps(queries, first, panels, panel, start, stop, out)


@uncounted
@kernel(inline=True)
def _subtract_overlaps(
    queries: Singles, first: int, panels: Singles, panel: int, start: int, stop: int, out: Singles
) -> None:
    """Subtract 2 Σ min(a, b) for four queries and a panel. Named sums stay in registers."""
    zero = splat(np.float32(0))
    a = b = c = d = (zero, zero)
    for column in range(np.uint64(start), np.uint64(stop)):
        cells = load(panels, (panel, column, 0)), load(panels, (panel, column, LANES))
        a = _add_minima(a, cells, queries[first, column])
        b = _add_minima(b, cells, queries[first + 1, column])
        c = _add_minima(c, cells, queries[first + 2, column])
        d = _add_minima(d, cells, queries[first + 3, column])
    for query, (left, right) in enumerate((a, b, c, d)):
        at = panel * PANEL_ROWS
        store(out, (first + query, at), load(out, (first + query, at)) - (left + left))
        at += LANES
        store(out, (first + query, at), load(out, (first + query, at)) - (right + right))


@kernel(inline=True)
def _add_minima(sums: Any, cells: Any, value: Any) -> Any:
    return sums[0] + minimum(cells[0], splat(value)), sums[1] + minimum(cells[1], splat(value))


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
