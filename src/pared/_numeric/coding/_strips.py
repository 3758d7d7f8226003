"""Sums of rows, a strip of columns at a time, so that the running sums stay in registers."""

from typing import Any

from pared._numeric import Floats, Ints, kernel
from pared._numeric.simd import LANES, load, multiply_add, splat

STRIP = 4 * LANES


def whole_strips(n_columns: int) -> int:
    """Round a number of columns up to whole strips."""
    return -(-n_columns // STRIP) * STRIP


@kernel(inline=True)
def strip_less_rows(
    start: Floats, weights: Floats, rows: Floats, places: Ints, picks: Ints, size: int, at: int
) -> tuple[Any, Any, Any, Any]:
    """Return the strip at column `at` of `start - weights[:size] @ rows[places[picks[:size]]]`."""
    a, b = load(start, at), load(start, at + LANES)
    c, d = load(start, at + 2 * LANES), load(start, at + 3 * LANES)
    for i in range(size):
        weight, row = splat(-weights[i]), places[picks[i]]
        a = multiply_add(weight, load(rows, (row, at)), a)
        b = multiply_add(weight, load(rows, (row, at + LANES)), b)
        c = multiply_add(weight, load(rows, (row, at + 2 * LANES)), c)
        d = multiply_add(weight, load(rows, (row, at + 3 * LANES)), d)
    return a, b, c, d
