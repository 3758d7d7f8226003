"""Exact L1 codes: min ½‖x − Σ coef·atom‖² + Σ penalty·|coef|, on atoms of length 1.

The members, which are the atoms in the code, keep their correlations at ±penalty.
Each step admits the atom whose correlation most exceeds its penalty, until none does: the dual
method of Goldfarb and Idnani (1983). Unlike a homotopy it visits no solution for a larger penalty,
and ties and repeated atoms need no special care.
"""

import math

from pared._numeric import Floats, kernel
from pared._numeric.active_set import ActiveSet, admit
from pared._numeric.coding._codes import Codes, empty_size, write_code
from pared._numeric.coding._gram import Gram, place_of, to_units
from pared._numeric.coding._labels import best_place, labelled
from pared._numeric.coding._strips import STRIP, strip_less_rows
from pared._numeric.simd import LANES, load, maximum, splat

# What a step may add to the error of a correlation, as a share of the terms that it sums.
_ROUNDING = 2e-16
# Far above what any row has been seen to need, for each atom that its code has room for.
_MAX_STEPS_PER_MEMBER = 100


@kernel(inline=True)
def _most_excessive(
    gram: Gram, products: Floats, penalties: Floats, positive: bool, active: ActiveSet, size: int
) -> int:
    """Return the atom whose correlation most exceeds its penalty, or -1 if none does."""
    members, coef = active.members, active.coef
    best, mirror = splat(0.0), splat(1.0 if positive else -1.0)
    for strip in range(0, len(products), STRIP):
        at = strip
        for vector in strip_less_rows(products, coef, gram.rows, gram.places, members, size, strip):
            excess = maximum(vector, mirror * vector) - load(penalties, at)
            best = maximum(labelled(excess, at), best)
            at += LANES
    return best_place(best)


@kernel(uncounted=True)
def code_by_lasso(
    gram: Gram,
    products: Floats,
    squares: Floats,
    penalties: Floats,
    positive: bool,
    active: ActiveSet,
    codes: Codes,
) -> bool:
    """Code each row from its products with the atoms and its squared length. False if one fails."""
    members, coef = active.members, active.coef
    for row in range(len(products)):
        to_units(products[row], 1.0, gram.scales)
        size, error, length = empty_size(), 0.0, math.sqrt(squares[row])
        for _ in range(_MAX_STEPS_PER_MEMBER * len(members)):
            atom = _most_excessive(gram, products[row], penalties, positive, active, size)
            if atom < 0:
                break
            overlaps = gram.rows[place_of(gram, atom)]
            correlation, terms = products[row, atom], length
            for i in range(size):
                correlation -= coef[i] * overlaps[members[i]]
                terms += abs(coef[i])
            error += _ROUNDING * terms
            excess = abs(correlation) - penalties[atom]
            if excess <= error + 8 * _ROUNDING * terms:
                break
            size, joins = admit(
                overlaps, atom, 1.0, math.copysign(excess, correlation), active, size
            )
            size += coef[size] != 0
            if not joins:  # No more can be done, but what it has gained so far is kept.
                break
        else:
            return False
        write_code(codes, row, members, coef, size, gram.scales)
    return True
