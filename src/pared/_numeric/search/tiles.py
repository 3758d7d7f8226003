"""Dot products and Manhattan distances, a tile of 8 queries by 32 rows at a time.

A tile's sums stay in registers from the first column to the last, and reach the caller while
they are still in the nearest cache. Rows are packed once into panels; queries are plain rows.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from pared._numeric import Singles, aligned, kernel
from pared._numeric._halves import halves_multiply_add, to_singles
from pared._numeric.simd import LANES, load, multiply_add, splat, store

TILE_QUERIES = 8
PANEL_ROWS = 2 * LANES


def empty_panels(n_rows: int, n_columns: int, dtype: type[np.generic] = np.float32) -> NDArray[Any]:
    """Return room for rows, in which row i will be `panels[i // 32, :, i % 32]`."""
    panels = aligned(dtype, -(-n_rows // PANEL_ROWS), n_columns, PANEL_ROWS)
    panels[-1:] = 0
    return panels


def pack_panels(rows: NDArray[Any]) -> Singles:
    """Return rows as float32 panels. Rows of zeros fill the last panel."""
    panels = empty_panels(*rows.shape)
    write_panels(np.ascontiguousarray(rows, np.float32), panels, 0)
    return panels


@kernel(uncounted=True)
def write_panels(rows: NDArray[Any], panels: NDArray[Any], first_row: int) -> None:
    """Put rows into the panels, from place `first_row` on, which is the first of a panel."""
    for start in range(0, len(rows), PANEL_ROWS):
        part, panel = rows[start : start + PANEL_ROWS], panels[(first_row + start) // PANEL_ROWS]
        for column in range(part.shape[1]):
            for lane in range(len(part)):
                panel[column, lane] = part[lane, column]


@kernel(inline=True)
def dot_tile(
    queries: Singles, first: int, panels: Singles, panel: int, out: Singles, at: int
) -> None:
    """Set `out[i, at + j]` to the dot product of `queries[first + i]` and row j of a panel.

    `out` needs all 8 rows: where the queries end sooner, the last one is repeated.
    """
    tile(False, queries, first, panels, panel, out, at)


@kernel(inline=True)
def tile(
    manhattan: bool,
    queries: NDArray[Any],
    first: int,
    panels: NDArray[Any],
    panel: int,
    out: Singles,
    at: int,
) -> None:
    """As `dot_tile`, or for the Manhattan distance. Columns are added in order.

    Cells of int32 hold two columns of int16 each, and always give dot products.
    The sums have a name each, or the compiler would keep them in memory.
    """
    last = len(queries) - 1
    zero = splat(panels.dtype.type(0))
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
        store(out, (query, at), _as_singles(sums[query][0]))
        store(out, (query, at + LANES), _as_singles(sums[query][1]))


def _add_column(manhattan: bool, sums: Any, rows: Any, value: Any) -> Any:
    query = splat(value)
    if manhattan:
        return sums[0] + abs(rows[0] - query), sums[1] + abs(rows[1] - query)
    return multiply_add(rows[0], query, sums[0]), multiply_add(rows[1], query, sums[1])


def _add_two_columns(manhattan: bool, sums: Any, rows: Any, value: Any) -> Any:
    query, (left, right) = splat(value), rows
    return halves_multiply_add(left, query, sums[0]), halves_multiply_add(right, query, sums[1])


def _as_singles(sums: Any) -> Any:
    return sums


def _converted(sums: Any) -> Any:
    return to_singles(sums)


# What a kernel gets for these two depends on the type of the cells.
def _column_adder(manhattan: bool, sums: Any, rows: Any, value: Any) -> Any:
    return _add_two_columns if value == types.int32 else _add_column


def _converter(sums: Any) -> Any:
    return _converted if sums.dtype == types.int32 else _as_singles


overload(_add_column, jit_options={"forceinline": True})(_column_adder)
overload(_as_singles, jit_options={"forceinline": True})(_converter)
