"""The gain of dense columns of small codes, from one pass over the rows and no sorting."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel, map_blocks

# A cell is counted in one of these slots. `_OTHER` takes what is neither a code nor missing.
_MISSING, _OTHER, _FIRST_CODE = range(3)
_N_CODES = 32
_MAX_COUNTERS = 2**18
_MAX_BLOCK_ROWS = np.iinfo(np.uint16).max
_BLOCK_CELLS = 2**21
_PROBED_ROWS = 16
_VECTOR_COLUMNS = 128  # Padding to this spares the vector loops their slow remainders.


def gains_of_codes(X: NDArray[Any], classes: Ints, n_log_n: Floats, n_jobs: int | None) -> Floats:
    """Return each column's gain in bits, or NaN where it holds more than small whole numbers."""
    gains = np.full(X.shape[1], np.nan)
    width = _MAX_COUNTERS // ((classes.max() + 1) * _N_CODES)
    if width < _VECTOR_COLUMNS // 8:  # With so many classes, most counters would stay empty.
        return gains
    for first in range(0, X.shape[1], width):
        block = X[:, first : first + width]
        probe = block[:_PROBED_ROWS]
        # Counting them all is cheaper than sorting even a few.
        if not ((probe < 0) | (probe >= _N_CODES) | (np.floor(probe) < probe)).any(axis=0).all():
            gains[first : first + width] = _bits(_count(block, classes, n_jobs), n_log_n) / len(X)
    return gains


def _count(X: NDArray[Any], classes: Ints, n_jobs: int | None) -> Ints:
    """Return the number of rows for each slot in use, class and column."""
    width = -(-X.shape[1] // _VECTOR_COLUMNS) * _VECTOR_COLUMNS
    totals = np.zeros((_FIRST_CODE + _N_CODES, classes.max() + 1, width), np.int64)
    lock = threading.Lock()

    def count_rows(start: int, stop: int) -> int:
        counts, slots = np.zeros(totals.shape, np.uint16), np.zeros(width, np.uint8)
        used = _add_rows(np.ascontiguousarray(X[start:stop]), classes[start:stop], slots, counts)
        with lock:
            totals[:used] += counts[:used]
        return used

    block_rows = min(_BLOCK_CELLS // X.shape[1] + 1, _MAX_BLOCK_ROWS)
    return totals[: max(map_blocks(count_rows, len(X), block_rows, n_jobs)), :, : X.shape[1]]


def _bits(counts: Ints, n_log_n: Floats) -> Floats:
    cells = counts[_FIRST_CODE:]
    by_class = cells.sum(axis=0)
    before = n_log_n[by_class.sum(axis=0)] - n_log_n[by_class].sum(axis=0)
    after = (n_log_n[cells.sum(axis=1)] - n_log_n[cells].sum(axis=1)).sum(axis=0)
    return np.where(counts[_OTHER].any(axis=0), np.nan, before - after)


@kernel
def _add_rows(
    rows: NDArray[Any], classes: Ints, slots: NDArray[np.uint8], counts: NDArray[np.uint16]
) -> int:
    """Comparing a whole row with each slot vectorises, which adding to each cell's slot cannot."""
    highest = np.uint8(_OTHER)
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            code = np.int32(value if (value >= 0) & (value < _N_CODES) else 0)
            odd_slot = _OTHER if value == value else _MISSING
            slots[column] = _FIRST_CODE + code if code == value else odd_slot
        for column in range(len(slots)):
            highest = max(highest, slots[column])
        label = classes[row]
        for slot in range(_OTHER, highest + 1):
            for column in range(len(slots)):
                counts[slot, label, column] += slots[column] == np.uint8(slot)
    return int(highest) + 1
