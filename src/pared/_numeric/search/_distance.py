"""The one float64 distance, which decides every search whatever found the candidates.

Its terms are added in a fixed order, so it is the same to the last bit on every path: one by one
if there are fewer than 16, and otherwise in 16 lanes, the first `n_columns % 16` going first.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._numeric import Floats, Ints, kernel
from pared._numeric.simd import LANES, load, minimum, multiply_add, splat, total, widen

METRICS = ("euclidean", "manhattan", "cosine")
EUCLIDEAN, MANHATTAN, COSINE = range(3)

# A sum of squares outside this range may have lost terms, and is taken again in another unit.
_SMALLEST_SUM, _LARGEST_SUM = 2.0**-900, 2.0**1000
_OTHER_UNIT = 2.0**600
_SIZE_BITS = 2**63 - 1  # All of a float64 but its sign.

# A window on this, taken as a ceiling, keeps the first lanes of a vector and zeroes the others.
_KEEP_FIRST = np.repeat([np.inf, 0.0], LANES)


@kernel(inline=True, uncounted=True)
def measure(
    metric: int, rows: NDArray[Any], row: int, queries: Floats, query: int, n_columns: int
) -> float:
    """Return the distance from a row to a query. For the cosine, both have length 1 or 0."""
    terms = _sum(metric == MANHATTAN, rows, row, queries, query, n_columns, 1.0, 1.0)
    if metric == MANHATTAN:
        return terms
    if metric == EUCLIDEAN and _SMALLEST_SUM < terms < _LARGEST_SUM:
        return math.sqrt(terms)
    return _measure_again(metric, rows, row, queries, query, n_columns, terms)


@kernel(uncounted=True)
def _measure_again(
    metric: int,
    rows: NDArray[Any],
    row: int,
    queries: Floats,
    query: int,
    n_columns: int,
    squares: float,
) -> float:
    """Finish the distances that need a second sum: the cosine, and those in extreme units."""
    if metric == COSINE:
        sign, scale = -1.0, 1.0
    else:
        sign, scale = 1.0, _OTHER_UNIT if squares < 1 else 1 / _OTHER_UNIT
    second = _sum(False, rows, row, queries, query, n_columns, sign, scale)
    if metric == COSINE:
        # |a - b|² / 2, in a form that is exactly 1 for rows with no column in common.
        return 1.0 if squares == second else 2 * squares / (squares + second)
    return math.sqrt(second) / scale


@kernel(inline=True, uncounted=True)
def _sum(
    manhattan: bool,
    rows: NDArray[Any],
    row: int,
    queries: Floats,
    query: int,
    n_columns: int,
    sign: float,
    scale: float,
) -> float:
    """Add up the sizes or the squares of `(row - sign * query) * scale`."""
    if n_columns < LANES:
        result = 0.0
        for column in range(n_columns):
            gap = (rows[row, column] - sign * queries[query, column]) * scale
            result += abs(gap) if manhattan else gap * gap
        return result
    n_odd = n_columns % LANES
    gaps = _gaps(rows, row, queries, query, 0, sign, scale)
    gaps = minimum(load(_KEEP_FIRST, LANES - n_odd), abs(gaps))
    lanes = gaps if manhattan else gaps * gaps
    for column in range(n_odd, n_columns, LANES):
        gaps = _gaps(rows, row, queries, query, column, sign, scale)
        lanes = lanes + abs(gaps) if manhattan else multiply_add(gaps, gaps, lanes)
    return float(total(lanes))


@kernel(inline=True, uncounted=True)
def _gaps(
    rows: NDArray[Any], row: int, queries: Floats, query: int, at: int, sign: float, scale: float
) -> Any:
    return (widen(load(rows, (row, at))) - splat(sign) * load(queries, (query, at))) * splat(scale)


def unit_rows(rows: Any) -> Any:
    """Return a float64 copy in which each row has length 1, unless it is all zeros."""
    rows = (
        rows.astype(np.float64) if isinstance(rows, csr_array) else np.array(rows, float, order="C")
    )
    if isinstance(rows, csr_array):
        _normalize(rows.data, rows.indptr.astype(np.int64))
    else:
        _normalize(rows.reshape(-1), np.arange(len(rows) + 1) * rows.shape[1])
    return rows


@kernel
def _normalize(values: Floats, starts: Ints) -> None:
    for row in range(len(starts) - 1):
        cells = values[starts[row] : starts[row + 1]]
        # Sizes are in the order of their bits, whose maximum vectorises as that of floats does not.
        highest: Any = 0
        for place in range(len(cells)):
            highest = max(highest, np.float64(cells[place]).view(np.int64) & _SIZE_BITS)
        if highest == 0:
            continue
        # Dividing by the largest first keeps squares in range, and makes multiples of a row equal.
        largest, squares = np.int64(highest).view(np.float64), 0.0
        for place in range(len(cells)):
            cells[place] /= largest
        for place in range(len(cells)):
            squares += cells[place] * cells[place]
        shrink = 1 / math.sqrt(squares)
        for place in range(len(cells)):
            cells[place] *= shrink
