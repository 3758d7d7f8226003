"""Exact L1 codes: min ½‖x − Σ coef·atom‖² + Σ penalty·|coef|, on atoms of length 1.

An atom's *correlation* is its product with the residual. The *members*, which are the atoms in the
code, keep theirs at ±penalty. Each step admits the atom whose correlation most exceeds its penalty,
until none does: the dual method of Goldfarb and Idnani (1983). Unlike a homotopy it visits no
solution for a larger penalty, and ties and repeated atoms need no special care.
"""

import math
from typing import NamedTuple

from pared._numeric import Floats, Ints, kernel
from pared._numeric.cholesky import DEPENDENT, remove_column, solve_backward, stage_column
from pared._numeric.coding._codes import Codes, empty_size, write_code
from pared._numeric.coding._labels import best_place, labelled
from pared._numeric.coding._strips import STRIP, strip_less_rows
from pared._numeric.simd import LANES, load, maximum, splat

# What a step may add to the error of a correlation, as a share of the terms that it sums.
_ROUNDING = 2e-16
# Far above what any row has been seen to need, for each atom that its code has room for.
_MAX_STEPS_PER_MEMBER = 100


class Support(NamedTuple):
    """The leading entries describe the members. The room exceeds the atoms' rank by one."""

    members: Ints
    coef: Floats
    factor: Floats  # Cholesky, of the members' Gram matrix.
    direction: Floats


@kernel(inline=True)
def _most_excessive(
    gram: Floats, products: Floats, penalties: Floats, positive: bool, support: Support, size: int
) -> int:
    """Return the atom whose correlation most exceeds its penalty, or -1 if none does."""
    best, mirror = splat(0.0), splat(1.0 if positive else -1.0)
    for strip in range(0, len(products), STRIP):
        at = strip
        for vector in strip_less_rows(products, support.coef, gram, support.members, size, strip):
            excess = maximum(vector, mirror * vector) - load(penalties, at)
            best = maximum(labelled(excess, at), best)
            at += LANES
    return best_place(best)


@kernel(inline=True)
def _admit(gram: Floats, atom: int, excess: float, support: Support, size: int) -> tuple[int, bool]:
    """Grow an atom's coefficient until its correlation has lost the signed `excess`.

    The members make way, so that their correlations hold, and one that reaches zero leaves. Returns
    the new size, and False if the atom is so nearly in their span that no more can be done.
    """
    members, coef, factor, direction = support
    sign, excess, grown = math.copysign(1.0, excess), abs(excess), 0.0
    while True:
        for i in range(size):
            direction[i] = gram[atom, members[i]]
        outside = stage_column(factor, size, direction, 1.0)
        if size == len(members) - 1:
            outside = 0.0
        solve_backward(factor, size, direction)

        step, leaving = excess / max(outside, DEPENDENT), size
        for i in range(size):
            rate = sign * direction[i] * math.copysign(1.0, coef[i])
            if step * rate > abs(coef[i]):
                step, leaving = abs(coef[i]) / rate, i
        if leaving == size and outside == 0:
            break
        for i in range(size):
            # Rounding must not carry a member that ties with the leaving one past zero.
            coef[i] = math.copysign(coef[i] - sign * step * direction[i], coef[i])
        grown += step
        if leaving == size:
            break
        excess = max(excess - step * outside, 0.0)
        remove_column(factor, size, leaving)
        size -= 1
        for i in range(leaving, size):
            members[i], coef[i] = members[i + 1], coef[i + 1]
    members[size], coef[size] = atom, sign * grown
    return size + (grown > 0), outside > 0


@kernel(uncounted=True)
def code_by_lasso(
    gram: Floats,
    lengths: Floats,
    products: Floats,
    squares: Floats,
    penalties: Floats,
    positive: bool,
    support: Support,
    codes: Codes,
) -> bool:
    """Code each row from its products with the atoms and its squared length. False if one fails."""
    members, coef = support.members, support.coef
    for row in range(len(products)):
        size, error, length = empty_size(), 0.0, math.sqrt(squares[row])
        for _ in range(_MAX_STEPS_PER_MEMBER * len(members)):
            atom = _most_excessive(gram, products[row], penalties, positive, support, size)
            if atom < 0:
                break
            correlation, terms = products[row, atom], length
            for i in range(size):
                correlation -= coef[i] * gram[members[i], atom]
                terms += abs(coef[i])
            error += _ROUNDING * terms
            excess = abs(correlation) - penalties[atom]
            if excess <= error + 8 * _ROUNDING * terms:
                break
            size, can_go_on = _admit(gram, atom, math.copysign(excess, correlation), support, size)
            if not can_go_on:
                break
        else:
            return False
        write_code(codes, row, members, coef, size, lengths)
    return True
