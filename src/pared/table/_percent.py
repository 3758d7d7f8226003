"""Keeping 12%, which is 0.12, from being mixed up with a bare 12 that means the same."""

import numpy as np

from pared._numeric import Floats
from pared.table._numbers import Flaw, Numbers
from pared.table._table import Table

# How far a bare number may pass the percentages, and still be a fraction like them.
_LEEWAY = 2


def learn_scale(table: Table, name: str, numbers: Numbers, values: Floats) -> tuple[bool, float]:
    """Return whether most cells have a % sign, and the largest that is written as most are."""
    if numbers.flaws is None and values is numbers.values:  # Its extremes are known.
        return False, max(0.0, -numbers.low, numbers.high)
    signed, sizes = numbers.rows_with(Flaw.PERCENT), np.abs(values)
    percent = 2 * len(signed) > numbers.present
    usual = sizes[signed] if percent else np.delete(sizes, signed) if len(signed) else sizes
    largest = float(np.fmax.reduce(usual, initial=0))
    require_scale(table, name, numbers, values, percent, largest)
    return percent, largest


def require_scale(
    table: Table, name: str, numbers: Numbers, values: Floats, percent: bool, largest: float
) -> None:
    """Raise at the first cell that is written the other way, and may be 100 times off."""
    signed = numbers.rows_with(Flaw.PERCENT)
    if percent:
        rows = np.setdiff1d(np.flatnonzero(np.abs(values) > _LEEWAY * largest), signed)
        problem = "has no % sign, though the column is one of percentages"
    else:
        rows = signed[np.isfinite(values[signed]) & (largest > _LEEWAY)]
        problem = f"has a % sign, though the column is one of bare numbers up to {largest:g}"
    for row in rows[:1]:
        raise table.unreadable(name, row, problem)
