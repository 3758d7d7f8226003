"""Dot products and Manhattan distances, a tile of 8 queries by 32 rows at a time.

A tile's sums stay in registers from the first column to the last, and reach the caller while
they are still in the nearest cache. Rows are packed once into panels; queries are plain rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Singles, aligned, kernel
from pared._numeric.simd import LANES, load, multiply_add, splat, store

TILE_QUERIES = 8
PANEL_ROWS = 2 * LANES
_PACKING_COLUMNS = 128


def empty_panels(n_rows: int, n_columns: int) -> Singles:
    """Return room for rows, in which row i will be `panels[i // 32, :, i % 32]`."""
    panels = aligned(np.float32, -(-n_rows // PANEL_ROWS), n_columns, PANEL_ROWS)
    panels[-1:] = 0
    return panels


def pack_panels(rows: NDArray[Any]) -> Singles:
    """Return rows as float32 panels. Rows of zeros fill the last panel."""
    panels = empty_panels(*rows.shape)
    write_panels(np.ascontiguousarray(rows, np.float32), panels, 0)
    return panels


@kernel
def write_panels(rows: NDArray[Any], panels: NDArray[Any], first_row: int) -> None:
    """Put rows into the panels, from place `first_row` on."""
    # A few columns at a time, so that the lines being written stay in cache however wide the rows.
    for start in range(0, rows.shape[1], _PACKING_COLUMNS):
        for row in range(rows.shape[0]):
            panel, lane = divmod(first_row + row, PANEL_ROWS)
            for column in range(start, min(start + _PACKING_COLUMNS, rows.shape[1])):
                panels[panel, column, lane] = rows[row, column]


@kernel(inline=True)
def dot_tile(
    queries: Singles, first: int, panels: Singles, panel: int, out: Singles, at: int
) -> None:
    """Set `out[i, at + j]` to the dot product of `queries[first + i]` and row j of a panel.

    `out` needs all 8 rows: where the queries end sooner, the last one is repeated.
    """
    tile(False, queries, first, panels, panel, out, at)


@kernel(inline=True)
def manhattan_tile(
    queries: Singles, first: int, panels: Singles, panel: int, out: Singles, at: int
) -> None:
    """As `dot_tile`, for the Manhattan distance. Columns are added in order."""
    tile(True, queries, first, panels, panel, out, at)


@kernel(inline=True)
def tile(
    manhattan: bool,
    queries: Singles,
    first: int,
    panels: Singles,
    panel: int,
    out: Singles,
    at: int,
) -> None:
    """Either tile. The sums have a name each, or the compiler would keep them in memory."""
    last = len(queries) - 1
    zero = splat(np.float32(0))
    a = b = c = d = e = f = g = h = (zero, zero)
    for column in range(panels.shape[1]):
        rows = load(panels, (panel, column, 0)), load(panels, (panel, column, LANES))
        a = _add_column(manhattan, a, rows, queries[first, column])
        b = _add_column(manhattan, b, rows, queries[min(first + 1, last), column])
        c = _add_column(manhattan, c, rows, queries[min(first + 2, last), column])
        d = _add_column(manhattan, d, rows, queries[min(first + 3, last), column])
        e = _add_column(manhattan, e, rows, queries[min(first + 4, last), column])
        f = _add_column(manhattan, f, rows, queries[min(first + 5, last), column])
        g = _add_column(manhattan, g, rows, queries[min(first + 6, last), column])
        h = _add_column(manhattan, h, rows, queries[min(first + 7, last), column])
    sums = a, b, c, d, e, f, g, h
    for query in range(TILE_QUERIES):
        store(out, (query, at), sums[query][0])
        store(out, (query, at + LANES), sums[query][1])


@kernel(inline=True)
def _add_column(manhattan: bool, sums: Any, rows: Any, value: Any) -> Any:
    query = splat(value)
    if manhattan:
        return sums[0] + abs(rows[0] - query), sums[1] + abs(rows[1] - query)
    return multiply_add(rows[0], query, sums[0]), multiply_add(rows[1], query, sums[1])
