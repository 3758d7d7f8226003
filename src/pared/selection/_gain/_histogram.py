"""The gain of dense columns of small codes, from one pass over the rows and no sorting."""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel, map_blocks

# A cell is counted in one of these slots. `_OTHER` takes what is neither a code nor missing.
_MISSING, _OTHER, _FIRST_CODE = range(3)
_N_CODES = 32
_MAX_COUNTERS = 2**18
_MAX_CLASSES = 512  # With more, most counters would stay empty.
_MAX_BLOCK_ROWS = 2**15  # The counters have 16 bits.
_BLOCK_CELLS = 2**21
_PROBED_ROWS = 16
_FEW_COLUMNS = 16
_VECTOR_COLUMNS = 128  # Padding to this spares the vector loops their slow remainders.


def n_log_n(counts: Ints) -> Floats:
    """Return n log₂ n for each count n."""
    return np.asarray(counts * np.log2(np.maximum(counts, 1)))


def gains_of_codes(X: NDArray[Any], classes: Ints, n_jobs: int | None) -> Floats:
    """Return each column's gain in bits, or NaN where it holds more than small whole numbers."""
    gains, n_classes = np.full(X.shape[1], np.nan), int(classes.max()) + 1
    if n_classes > _MAX_CLASSES:
        return gains
    width = _VECTOR_COLUMNS * (_MAX_COUNTERS // (n_classes * _N_CODES * _VECTOR_COLUMNS) or 1)
    for first in range(0, X.shape[1], width):
        block = X[:, first : first + width]
        # Counting them all is cheaper than sorting even a few.
        if _some_column_has_codes(block[:_PROBED_ROWS].astype(np.float64, order="C")):
            counts = _count(block, classes, n_classes, n_jobs)
            _gains(counts, len(X), np.empty(n_classes, np.int64), gains[first : first + width])
    return gains


def _count(X: NDArray[Any], classes: Ints, n_classes: int, n_jobs: int | None) -> Ints:
    """Return the number of rows for each slot in use, class and column."""
    width = X.shape[1]
    width += 0 if width <= _FEW_COLUMNS else -width % _VECTOR_COLUMNS
    totals = np.zeros((_FIRST_CODE + _N_CODES, n_classes, width), np.int64)
    lock = threading.Lock()

    def count_rows(start: int, stop: int) -> int:
        counts, slots = np.zeros(totals.shape, np.uint16), np.zeros(width, np.uint8)
        rows, labels = np.ascontiguousarray(X[start:stop]), classes[start:stop]
        if width <= _FEW_COLUMNS:
            used = _add_cells(rows, labels, counts)
        else:
            used = _add_rows(rows, labels, slots, counts)
        with lock:
            totals[:used] += counts[:used]
        return used

    block_rows = min(_BLOCK_CELLS // X.shape[1] + 1, _MAX_BLOCK_ROWS)
    return totals[: max(map_blocks(count_rows, len(X), block_rows, n_jobs))]


@kernel
def _gains(counts: Ints, n_rows: int, by_class: Ints, gains: Floats) -> None:
    for column in range(len(gains)):
        n_others = n_present = 0
        after = 0.0
        for label in range(len(by_class)):
            n_others += counts[_OTHER, label, column]
            by_class[label] = 0
        for slot in range(_FIRST_CODE, len(counts)):
            n_in_slot, terms = 0, 0.0
            for label in range(len(by_class)):
                count = counts[slot, label, column]
                terms += _n_log_n(count)
                by_class[label] += count
                n_in_slot += count
            after += _n_log_n(n_in_slot) - terms
            n_present += n_in_slot
        terms = 0.0
        for count in by_class:
            terms += _n_log_n(count)
        bits = _n_log_n(n_present) - terms - after
        gains[column] = np.nan if n_others else max(bits, 0.0) / n_rows


@kernel(inline=True)
def _n_log_n(count: int) -> float:
    return count * math.log2(count) if count > 1 else 0.0


@kernel
def _some_column_has_codes(rows: Floats) -> bool:
    for column in range(rows.shape[1]):
        n_others = 0
        for row in range(rows.shape[0]):
            n_others += _slot(rows[row, column]) == _OTHER
        if n_others == 0:
            return True
    return False


@kernel(inline=True)
def _slot(value: Any) -> Any:
    code = np.int32(value if (value >= 0) & (value < _N_CODES) else 0)
    odd_slot = _OTHER if value == value else _MISSING
    return _FIRST_CODE + code if code == value else odd_slot


@kernel
def _add_cells(rows: NDArray[Any], classes: Ints, counts: NDArray[np.uint16]) -> int:
    """Count the cells, and return the number of slots in use."""
    highest = _OTHER
    for column in range(rows.shape[1]):
        for row in range(rows.shape[0]):
            slot = _slot(rows[row, column])
            counts[np.uint64(slot), np.uint64(classes[row]), column] += 1
            highest = max(highest, slot)
    return highest + 1


@kernel
def _add_rows(
    rows: NDArray[Any], classes: Ints, slots: NDArray[np.uint8], counts: NDArray[np.uint16]
) -> int:
    """Do the same for long rows, by comparing each with each slot, which vectorises."""
    highest = np.uint8(_OTHER)
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            slots[column] = _slot(rows[row, column])
        for column in range(len(slots)):
            highest = max(highest, slots[column])
        label = classes[row]
        for slot in range(_OTHER, highest + 1):
            for column in range(len(slots)):
                counts[slot, label, column] += slots[column] == np.uint8(slot)
    return int(highest) + 1
