"""The gain of dense columns of small codes, from one pass over the rows and no sorting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel, map_blocks

_N_CODES = 31
_OTHER = _N_CODES  # Counts the cells that are neither a code nor missing.
_MISSING = _N_CODES + 1
_MAX_COUNTERS = 2**17
_MAX_ROW_BLOCKS = 16
_MIN_BLOCK_CELLS = 2**20
_PROBED_ROWS = 16


def gains_of_codes(X: NDArray[Any], classes: Ints, n_log_n: Floats, n_jobs: int | None) -> Floats:
    """Return each column's gain in bits, or NaN where it holds more than small whole numbers."""
    gains = np.full(X.shape[1], np.nan)
    width = _MAX_COUNTERS // ((classes.max() + 1) * (_MISSING + 1)) + 1
    for first in range(0, X.shape[1], width):
        block = X[:, first : first + width]
        probe = _count(block[:_PROBED_ROWS], classes, n_jobs)
        # Counting them all is cheaper than sorting even a few.
        if not probe[..., _OTHER].any(axis=0).all():
            gains[first : first + width] = _bits(_count(block, classes, n_jobs), n_log_n) / len(X)
    return gains


def _count(X: NDArray[Any], classes: Ints, n_jobs: int | None) -> Ints:
    """Return the number of rows for each class, column and code."""
    shape = classes.max() + 1, X.shape[1], _MISSING + 1

    def count_rows(start: int, stop: int) -> NDArray[np.int32]:
        counts = np.zeros(shape, np.int32)
        step = _MIN_BLOCK_CELLS // X.shape[1] + 1
        for first in range(start, stop, step):
            rows = np.ascontiguousarray(X[first : min(first + step, stop)])
            _add_rows(rows, classes[first:], counts)
        return counts

    block_rows = max(_MIN_BLOCK_CELLS // X.shape[1], len(X) // _MAX_ROW_BLOCKS) + 1
    return np.asarray(np.sum(map_blocks(count_rows, len(X), block_rows, n_jobs), axis=0))


def _bits(counts: Ints, n_log_n: Floats) -> Floats:
    cells = counts[..., :_N_CODES]
    by_class = cells.sum(axis=2)
    before = n_log_n[by_class.sum(axis=0)] - n_log_n[by_class].sum(axis=0)
    after = (n_log_n[cells.sum(axis=0)] - n_log_n[cells].sum(axis=0)).sum(axis=1)
    return np.where(counts[..., _OTHER].any(axis=0), np.nan, before - after)


@kernel
def _add_rows(rows: NDArray[Any], classes: Ints, counts: NDArray[np.int32]) -> None:
    for row in range(rows.shape[0]):
        counters = counts[classes[row]]
        for column in range(rows.shape[1]):
            value = rows[row, column]
            if 0 <= value < _N_CODES and int(value) == value:
                counters[column, np.uint32(value)] += 1
            else:
                counters[column, _OTHER if value == value else _MISSING] += 1
