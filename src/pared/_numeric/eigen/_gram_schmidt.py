"""Adding a row to an orthonormal basis, with Daniel, Gragg, Kaufman and Stewart's test (1976)."""

import math

import numpy as np

from pared._numeric import Floats, kernel
from pared._numeric.loops import dot

ROUNDING = 8 * np.finfo(np.float64).eps
TINY = np.finfo(np.float64).tiny


@kernel(uncounted=True)
def orthonormalize(
    basis: Floats, place: int, first_coupled: int, excluded: Floats, weights: Floats
) -> bool:
    """Keep what is new in row `place`, at length 1, and add its weights on the rows up to there.

    Return False if nothing is new but rounding. Rows before `first_coupled` should weigh little.
    """
    row, unit = basis[place], TINY
    for value in row:
        if not abs(value) < np.inf:
            raise ValueError("The eigensolver met NaN or infinity in its matrix.")
        unit = max(unit, abs(value))
    _scale(row, 1 / unit)
    _remove(row, excluded, weights[:0], unit)
    first, before = first_coupled, math.sqrt(dot(row, row))
    noise = ROUNDING * before
    # Rounding errors are a large part of a small remainder, and the next round removes them.
    while True:
        _remove(row, basis[first:place], weights[first:place], unit)
        _remove(row, excluded, weights[:0], unit)
        after = math.sqrt(dot(row, row))
        if after <= noise:
            return False
        if first == 0 and after > 0.7 * before:
            _scale(row, 1 / after)
            weights[place] = unit * after
            return True
        first, before = 0, after


@kernel(reassociate=True, uncounted=True)
def _remove(row: Floats, known: Floats, weights: Floats, unit: float) -> None:
    """Take out the row's parts along known rows, four to a pass, and add to any `weights`."""
    last = len(known) - 1
    for i in range(0, len(known), 4):
        p, q = known[i], known[min(i + 1, last)]
        r, s = known[min(i + 2, last)], known[min(i + 3, last)]
        a = b = c = d = 0.0
        for j in range(len(row)):
            a, b, c, d = a + row[j] * p[j], b + row[j] * q[j], c + row[j] * r[j], d + row[j] * s[j]
        b, c, d = b * (i + 1 <= last), c * (i + 2 <= last), d * (i + 3 <= last)
        for j in range(len(row)):
            row[j] -= a * p[j] + b * q[j] + c * r[j] + d * s[j]
        for each in range(min(4, len(weights) - i)):
            weights[i + each] += unit * (a, b, c, d)[each]


@kernel(inline=True)
def _scale(row: Floats, factor: float) -> None:
    for j in range(len(row)):
        row[j] *= factor
