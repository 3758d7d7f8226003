"""Greedy codes, on atoms of length 1. An atom that joins a code never leaves it.

Gram-Schmidt turns the members into orthogonal *axes*. Only the axes' products with every atom are
kept. They hold the members' Cholesky factor, so a code needs one triangular solve, at the end.
"""

import math
from typing import NamedTuple

from pared._numeric import Floats, Ints, kernel
from pared._numeric.cholesky import DEPENDENT, solve_backward
from pared._numeric.coding._codes import Codes, empty_size, write_code
from pared._numeric.coding._gram import Gram, place_of, to_units
from pared._numeric.coding._labels import best_place, labelled
from pared._numeric.coding._strips import STRIP, strip_less_rows
from pared._numeric.simd import LANES, load, maximum, splat, store

# A correlation below this share of the row's length is rounding error.
_NEGLIGIBLE = 1e-14


class Basis(NamedTuple):
    """The leading entries describe the members, and the axes that they span."""

    members: Ints
    coordinates: Floats  # Of the fit, along the axes.
    factor: Floats  # Cholesky, of the members' Gram matrix.
    column: Floats  # Scratch.
    in_order: Ints  # 0, 1, 2, ...
    axes: Floats  # (room, n_atoms)
    per_atom: Floats  # Scratch, (n_atoms,)


@kernel(inline=True)
def _add_axis(gram: Gram, atom: int, basis: Basis, size: int) -> float:
    """Make an atom the next member. Return its distance from the others' span, 0 if in it."""
    members, _, factor, column, in_order, axes, _ = basis
    outside = 1.0
    for i in range(size):
        factor[i, size] = column[i] = axes[i, atom]
        outside -= column[i] * column[i]
    if outside <= DEPENDENT:
        return 0.0
    products = gram.rows[place_of(gram, atom)]
    distance = math.sqrt(outside)
    members[size], factor[size, size], scale = atom, distance, splat(1 / distance)
    for strip in range(0, axes.shape[1], STRIP):
        at = strip
        for vector in strip_less_rows(products, column, axes, in_order, in_order, size, strip):
            store(axes, (size, at), scale * vector)
            at += LANES
    return distance


@kernel(inline=True)
def _strongest(correlations: Floats, coordinate: float, axis: Floats) -> int:
    """Take a step along an axis out of the correlations, and return the atom with the largest."""
    best = splat(0.0)
    for at in range(0, len(correlations), LANES):
        vector = load(correlations, at) - splat(coordinate) * load(axis, at)
        store(correlations, at, vector)
        best = maximum(labelled(abs(vector), at), best)
    return best_place(best)


@kernel(inline=True)
def _most_useful(correlations: Floats, coordinate: float, axis: Floats, outside: Floats) -> int:
    """Likewise, but return the atom that would lower the error most.

    `outside` holds each atom's squared distance from the members' span.
    """
    best, floor = splat(0.0), splat(10 * DEPENDENT)
    for at in range(0, len(correlations), LANES):
        along = load(axis, at)
        vector = load(correlations, at) - splat(coordinate) * along
        left = maximum(load(outside, at) - along * along, floor)
        store(correlations, at, vector)
        store(outside, at, left)
        # This is vector² / left, but zero for an atom within the span.
        best = maximum(labelled(vector * vector * (left - floor) / (left * left), at), best)
    return best_place(best)


@kernel(uncounted=True)
def code_by_pursuit(
    gram: Gram,
    products: Floats,
    squares: Floats,
    tolerance: float,
    look_ahead: bool,
    basis: Basis,
    codes: Codes,
) -> None:
    """Add atoms to each code until it is full, or its squared error is within the tolerance."""
    members, coordinates, factor, _, _, axes, outside = basis
    for row in range(len(products)):
        to_units(products[row], 1.0, gram.scales)
        # The last vector runs on into the zeros after these.
        correlations, error = products[row, : len(gram.scales)], squares[row]
        negligible = _NEGLIGIBLE * math.sqrt(error)
        size, atom = empty_size(), _strongest(correlations, 0.0, correlations)
        for j in range(len(outside) if look_ahead else 0):
            outside[j] = 1.0
        while atom >= 0 and error > tolerance and abs(correlations[atom]) > negligible:
            distance = _add_axis(gram, atom, basis, size)
            if distance == 0:
                break
            coordinates[size] = coordinate = correlations[atom] / distance
            error -= coordinate * coordinate
            size += 1
            if size == len(members):
                break
            if look_ahead:
                atom = _most_useful(correlations, coordinate, axes[size - 1], outside)
            else:
                atom = _strongest(correlations, coordinate, axes[size - 1])
        solve_backward(factor, size, coordinates)
        write_code(codes, row, members, coordinates, size, gram.scales)


@kernel(inline=True)
def _next_to_tie(correlations: Floats, rates: Floats, level: float) -> tuple[int, float]:
    """Return the atom whose correlation next meets the members' falling level, and the fall."""
    atom, fall = -1, level
    for j in range(len(correlations)):
        for sign in (1.0, -1.0):
            # A member, or a copy of one, falls with the level and never closes on it.
            closing = 1 - sign * rates[j]
            gap = max(level - sign * correlations[j], 0.0)
            if closing > 1e-9 and gap < (fall - 100 * _NEGLIGIBLE * level) * closing:
                atom, fall = j, gap / closing
    return atom, fall


@kernel(uncounted=True)
def code_by_least_angle(gram: Gram, products: Floats, basis: Basis, codes: Codes) -> None:
    """Least angle regression (Efron et al., 2004), up to where one atom too many would join.

    It compares the atoms at their true lengths, so its correlations and rates are theirs.
    """
    members, coordinates, factor, _, _, axes, rates = basis
    scales = gram.scales
    heading = factor[len(members)]  # The move along the axes for each unit that the level falls.
    for row in range(len(products)):
        correlations, size, atom, level = products[row, : len(scales)], empty_size(), -1, 0.0
        for j in range(len(scales)):
            rates[j] = 0.0
            if abs(correlations[j]) > level:
                atom, level = j, abs(correlations[j])
        while atom >= 0 and size < len(members):
            distance = _add_axis(gram, atom, basis, size)
            if distance == 0:
                break
            lacking = math.copysign(1.0, correlations[atom]) - rates[atom]
            heading[size], coordinates[size] = lacking * scales[atom] / distance, 0.0
            for j in range(len(scales)):
                rates[j] += heading[size] * axes[size, j] / scales[j]
            size += 1
            atom, fall = _next_to_tie(correlations, rates, level)
            level -= fall
            for j in range(len(scales)):
                correlations[j] -= fall * rates[j]
            for i in range(size):
                coordinates[i] += fall * heading[i]
        solve_backward(factor, size, coordinates)
        write_code(codes, row, members, coordinates, size, scales)
