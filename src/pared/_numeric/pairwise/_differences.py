"""Tiles of the RBF kernel and of Manhattan distances, in float64.

Rows are subtracted before anything is squared. That takes two instructions where a dot product
takes one, but no offset, outlier or distant cluster costs a digit.
"""

from typing import Any

import numpy as np

from pared._numeric import Floats, kernel, map_blocks
from pared._numeric._exp import exp
from pared._numeric.pairwise._tiles import TILE, Fill
from pared._numeric.search.tiles import PANEL_ROWS, empty_panels, write_panels
from pared._numeric.simd import LANES, load, multiply_add, splat, store

_QUERIES_AT_ONCE = 4  # Their sums with a panel take half of the registers.
_BLOCK_TERMS = 2**22  # Fewer are not worth a thread.


def rbf_fill(rows: Floats, gamma: float, n_jobs: int | None = None) -> Fill:
    """Return the fill of exp(-gamma ‖query - row‖²)."""
    return _fill_of_differences(rows, False, float(gamma), n_jobs)


def squared_manhattan_fill(rows: Floats, n_jobs: int | None = None) -> Fill:
    """Return the fill of (Σ |query - row|)²."""
    return _fill_of_differences(rows, True, 0.0, n_jobs)


def _fill_of_differences(rows: Floats, manhattan: bool, gamma: float, n_jobs: int | None) -> Fill:
    panels = _pack_panels(rows, n_jobs)

    def fill(queries: Floats, first: int, tile: Floats) -> None:
        # Where the queries are the tile's own rows, half of it mirrors the other half.
        is_own = queries.__array_interface__ == rows[first : first + TILE].__array_interface__
        queries = np.require(queries, np.float64, ["C", "W"])  # One kind to compile.
        part = panels[first // PANEL_ROWS : (first + TILE) // PANEL_ROWS]

        def fill_rows(start: int, stop: int) -> None:
            n_panels = -(-stop // PANEL_ROWS) if is_own else len(part)
            _fill(manhattan, gamma, queries[start:stop], part[:n_panels], tile[start:])
            if is_own:
                tile[:start, start:stop] = tile[start:stop, :start].T

        # Threads share even a single tile, if its rows are wide.
        block_rows = PANEL_ROWS * (_BLOCK_TERMS // (PANEL_ROWS * part.size) + 1)
        map_blocks(fill_rows, len(queries), block_rows, n_jobs)

    return fill


def _pack_panels(rows: Floats, n_jobs: int | None) -> Floats:
    """Put row i at `panels[i // 32, :, i % 32]`."""
    panels = empty_panels(len(rows), rows.shape[1], np.float64)

    def pack(start: int, stop: int) -> None:
        write_panels(np.require(rows[start:stop], np.float64, ["C", "W"]), panels, start)

    map_blocks(pack, len(rows), PANEL_ROWS * (_BLOCK_TERMS // (8 * panels[0].size) + 1), n_jobs)
    return panels


@kernel(uncounted=True)
def _fill(manhattan: bool, gamma: float, queries: Floats, panels: Floats, tile: Floats) -> None:
    """The sums have a name each, or the compiler would keep them in memory."""
    last, zero = len(queries) - 1, splat(0.0)
    for panel in range(len(panels)):
        for first in range(0, len(queries), _QUERIES_AT_ONCE):
            a = b = c = d = (zero, zero)
            for column in range(panels.shape[1]):
                rows = load(panels, (panel, column, 0)), load(panels, (panel, column, LANES))
                a = _add_column(manhattan, a, rows, queries[first, column])
                b = _add_column(manhattan, b, rows, queries[min(first + 1, last), column])
                c = _add_column(manhattan, c, rows, queries[min(first + 2, last), column])
                d = _add_column(manhattan, d, rows, queries[min(first + 3, last), column])
            sums = a + b + c + d
            for each in range(2 * _QUERIES_AT_ONCE):
                total = sums[each]
                values = total * total if manhattan else exp(splat(-gamma) * total)
                store(tile, (first + each // 2, panel * PANEL_ROWS + each % 2 * LANES), values)


@kernel(inline=True)
def _add_column(manhattan: bool, sums: Any, rows: Any, value: float) -> Any:
    left, right = rows[0] - splat(value), rows[1] - splat(value)
    if manhattan:
        return sums[0] + abs(left), sums[1] + abs(right)
    return multiply_add(left, left, sums[0]), multiply_add(right, right, sums[1])
