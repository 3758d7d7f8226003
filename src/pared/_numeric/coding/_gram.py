"""Products with the atoms, as if each had length 1."""

import math
from typing import NamedTuple

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared._numeric.loops import dot


class Gram(NamedTuple):
    """The unit atoms' products with each other. A code reads only the rows of its own atoms."""

    rows: Floats  # In the order in which they were computed.
    places: Ints  # Of each atom's row, or -1. One more entry holds the last place that was given.
    atoms: Floats  # At their true lengths.
    scales: Floats  # One over each length, or 1 for an atom of zeros.


def squared_lengths(rows: Floats, name: str) -> Floats:
    """Return the squared length of each `read_only` row, or raise unless all are finite."""
    squares = np.empty(len(rows))
    if _measure(rows, squares):
        return squares
    if np.isfinite(rows).all():
        raise ValueError(f"{name} holds values too large to square. Scale it below 1e150.")
    raise ValueError(f"{name} contains {'NaN' if np.isnan(rows).any() else 'infinity'}.")


@kernel(uncounted=True)
def _measure(rows: Floats, squares: Floats) -> bool:
    are_finite = True
    for i in range(len(rows)):
        squares[i] = dot(rows[i], rows[i])
        are_finite &= squares[i] < math.inf
    return are_finite


@kernel(uncounted=True)
def to_scales(squares: Floats) -> None:
    """Replace squared lengths by the factors that give length 1."""
    for j, square in enumerate(squares):
        squares[j] = 1 / math.sqrt(square) if square > 0 else 1.0


@kernel(uncounted=True)
def multiply(rows: Floats, atoms: Floats, products: Floats) -> None:
    """Write `rows @ atoms.T`, for so few rows that BLAS would take longer to prepare."""
    for j in range(len(atoms)):
        for i in range(len(rows)):
            products[i, j] = dot(rows[i], atoms[j])


@kernel(inline=True)
def to_units(products: Floats, scale: float, scales: Floats) -> None:
    """Scale a row's products with the atoms, and fill the last strip with zeros."""
    for j in range(len(scales)):
        products[j] = products[j] * scales[j] * scale
    for j in range(len(scales), len(products)):
        products[j] = 0.0


@kernel(uncounted=True)
def adopt_rows(gram: Gram, start: int, stop: int) -> None:
    """Make the next rows, which hold the true products of some atoms, those atoms' own."""
    for atom in range(start, stop):
        gram.places[atom] = gram.places[-1] = gram.places[-1] + 1
        to_units(gram.rows[gram.places[atom]], gram.scales[atom], gram.scales)


@kernel(uncounted=True)
def _compute_row(gram: Gram, atom: int) -> None:
    multiply(gram.atoms[atom : atom + 1], gram.atoms, gram.rows[gram.places[-1] + 1 :])
    adopt_rows(gram, atom, atom + 1)


@kernel(inline=True)
def place_of(gram: Gram, atom: int) -> int:
    """Return the place of an atom's row, which is computed if it has none."""
    if gram.places[atom] < 0:
        _compute_row(gram, atom)
    return int(gram.places[atom])
