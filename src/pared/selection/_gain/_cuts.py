"""Cutting continuous columns into ranges."""

import math

import numpy as np

from pared._numeric import Bools, Floats, Ints, kernel
from pared.selection._gain._sorted import SortedColumns

# Gains that are closer than this, in bits a row, are equal, and the lower cut wins.
_TIE_BITS = 1e-11


def best_cut(columns: SortedColumns, n_log_n: Floats) -> Bools:
    """Break each column once, where that gains the most."""
    return _cut(columns, n_log_n, n_rounds=1, charge=0.0)


def paying_cuts(columns: SortedColumns, n_log_n: Floats, n_rounds: int) -> Bools:
    """Break each column, and then each part, where the gain exceeds the cost of stating the cut.

    With n rows of k classes that is log₂ n bits for the place, and half as much for each of the
    k − 1 class shares that the cut adds.
    """
    return _cut(columns, n_log_n, n_rounds, charge=1.0)


def median_cut(columns: SortedColumns) -> Bools:
    """Break each column once, into the most even parts. The classes have no say."""
    breaks = columns.missing_breaks()
    _halve(columns, breaks)
    return breaks


def _cut(columns: SortedColumns, n_log_n: Floats, n_rounds: int, charge: float) -> Bools:
    breaks = columns.missing_breaks()
    left, right = np.empty((2, columns.classes.max() + 1), np.int64)
    for _ in range(n_rounds):
        bounds = np.append(np.flatnonzero(breaks), len(breaks))
        _cut_each(columns, bounds, n_log_n, charge, left, right, breaks)
    return breaks


@kernel
def _cut_each(
    columns: SortedColumns,
    bounds: Ints,
    n_log_n: Floats,
    charge: float,
    left: Ints,
    right: Ints,
    breaks: Bools,
) -> None:
    """Move entries from right to left, keeping Σ c log c of the class counts up to date."""
    _, values, _, classes, weights = columns
    for part in range(len(bounds) - 1):
        start, stop = bounds[part], bounds[part + 1]
        for label in range(len(left)):
            left[label] = right[label] = 0
        n_rows = n_left = n_classes = 0
        for entry in range(start, stop):
            n_classes += right[classes[entry]] == 0
            right[classes[entry]] += weights[entry]
            n_rows += weights[entry]

        change, place = 0.0, start
        best = charge * math.log2(n_rows) * (n_classes + 1) / 2 if charge else -1.0
        for entry in range(start, stop - 1):
            label, weight = classes[entry], weights[entry]
            change += n_log_n[left[label] + weight] - n_log_n[left[label]]
            change += n_log_n[right[label] - weight] - n_log_n[right[label]]
            left[label] += weight
            right[label] -= weight
            n_left += weight
            gain = change + n_log_n[n_rows] - n_log_n[n_left] - n_log_n[n_rows - n_left]
            if gain > best + _TIE_BITS * n_rows and values[entry] < values[entry + 1]:
                best, place = gain, entry + 1
        breaks[place] = True


@kernel
def _halve(columns: SortedColumns, breaks: Bools) -> None:
    starts, values, _, _, weights = columns
    for column in range(len(starts) - 1):
        surplus = 0
        for entry in range(starts[column], starts[column + 1]):
            surplus += 0 if math.isnan(values[entry]) else weights[entry]
        least, place = surplus, starts[column]
        for entry in range(starts[column], starts[column + 1] - 1):
            surplus -= 2 * weights[entry]
            if abs(surplus) < least and values[entry] < values[entry + 1]:
                least, place = abs(surplus), entry + 1
        breaks[place] = True
