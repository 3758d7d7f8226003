"""The exact Lasso solution from a Gram matrix, by an active-set method.

The members, which are the columns with a coefficient, stay linearly independent and at their joint
optimum. Each step lowers the objective, so unlike a homotopy the method may start anywhere, and
ties and collinear columns need no special care. See Osborne, Presnell and Turlach (2000), §3.
"""

import math
from typing import NamedTuple

from pared._numeric import Floats, Ints, kernel
from pared._numeric.cholesky import (
    remove_column,
    solve_backward,
    solve_forward,
    stage_column,
)
from pared._numeric.loops import subtract_rows
from pared.sparse._solver._optimality import rounding_error, strength


class ActiveSet(NamedTuple):
    """The leading entries of each array describe the members. The caller keeps their number."""

    members: Ints
    factor: Floats  # Cholesky, of the members' Gram matrix.
    direction: Floats  # Scratch: a step of length t subtracts t times this from their coefficients.
    urgency: Floats  # Scratch, with one entry for each column.


@kernel
def _advance(active: ActiveSet, size: int, coef: Floats, limit: float) -> tuple[int, float]:
    """Step up to `limit`, stopping where a member reaches zero and leaves.

    Returns the new number of members and the length of the step. An endless step is not taken.
    """
    members, factor, direction, _ = active
    step, leaving = limit, -1
    for i in range(size):
        if direction[i] != 0 and 0 < coef[members[i]] / direction[i] <= step:
            step, leaving = coef[members[i]] / direction[i], i
    if step == math.inf:
        return size, 0.0
    for i in range(size - 1, -1, -1):
        before = coef[members[i]]
        coef[members[i]] -= step * direction[i]
        # Rounding can carry a member that ties with the leaving one past zero.
        if i == leaving or coef[members[i]] / before <= 0:
            coef[members[i]] = 0.0
            remove_column(factor, size, i)
            size -= 1
            for later in range(i, size):
                members[later] = members[later + 1]
    return size, step


@kernel
def _settle(products: Floats, alpha: float, active: ActiveSet, size: int, coef: Floats) -> int:
    """Move toward the optimum for the members' signs, until it is reached or a member leaves."""
    members, factor, direction, _ = active
    for i in range(size):
        direction[i] = products[members[i]] - math.copysign(alpha, coef[members[i]])
    solve_forward(factor, size, direction)
    solve_backward(factor, size, direction)
    for i in range(size):
        direction[i] = coef[members[i]] - direction[i]
    return _advance(active, size, coef, 1.0)[0]


@kernel
def _admit(
    gram: Floats, column: int, excess: float, active: ActiveSet, size: int, coef: Floats
) -> int:
    """Grow a column's coefficient until its correlation has fallen by `excess`.

    The members move so that their own correlations stay as they are. A column in their span never
    loses correlation that way, so it grows until it has replaced one of them.
    """
    members, factor, direction, _ = active
    sign, excess = math.copysign(1.0, excess), abs(excess)
    while True:
        for i in range(size):
            direction[i] = gram[column, members[i]]
        remainder = stage_column(factor, size, direction, gram[column, column])
        solve_backward(factor, size, direction)
        for i in range(size):
            direction[i] *= sign
        remaining, step = _advance(active, size, coef, excess / remainder if excess else 0.0)
        coef[column] += sign * step
        excess = max(excess - step * remainder, 0.0)
        if remaining == size:
            break
        size = remaining
    if remainder == 0 or coef[column] == 0:
        coef[column] = 0.0
        return size
    members[size] = column
    return size + 1


@kernel
def _take_most_urgent(urgency: Floats, error: float) -> int:
    """Clear and return the first place within `error` of the highest value; -1 if none is left."""
    place, bar = -1, 0.0
    for j in range(len(urgency)):
        if urgency[j] > bar:
            place, bar = j, urgency[j] + error
    if place >= 0:
        urgency[place] = 0.0
    return place


@kernel
def improve(
    gram: Floats,
    products: Floats,
    lengths: Floats,
    total: float,
    alpha: float,
    positive: bool,
    active: ActiveSet,
    size: int,
    coef: Floats,
    correlations: Floats,
    max_changes: int,
) -> tuple[int, int]:
    """Bring the members to their optimum, then admit the columns whose correlation exceeds α.

    Returns the new number of members and the number of changes to them. Where that is 0, `coef` is
    the solution and `correlations` belongs to it.
    """
    for _ in range(max_changes):
        before, size = size, _settle(products, alpha, active, size, coef)
        if size == before:
            break
    else:
        return size, max_changes

    subtract_rows(gram, products, coef, correlations)
    error = rounding_error(coef, lengths, total)
    members, urgency = active.members, active.urgency
    for j in range(len(coef)):
        excess = strength(correlations[j], positive) - alpha
        urgency[j] = excess / lengths[j] - error if coef[j] == 0 and excess > 0 else 0.0

    n_changes = 0
    while n_changes < max_changes:
        column = _take_most_urgent(urgency, error)
        if column < 0:
            break
        # Those admitted before it may have explained what it would.
        correlation = products[column]
        for i in range(size):
            correlation -= gram[column, members[i]] * coef[members[i]]
        excess = strength(correlation, positive) - alpha
        if excess > error * lengths[column]:
            size = _admit(gram, column, math.copysign(excess, correlation), active, size, coef)
            n_changes += 1
    return size, n_changes
