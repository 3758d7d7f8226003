"""The exact Lasso solution from a Gram matrix, by an active-set method.

The members stay at their joint optimum. Each step lowers the objective, so unlike a homotopy the
method may start anywhere, and ties and collinear columns need no special care. See Osborne,
Presnell and Turlach (2000), §3.
"""

import math

from pared._numeric import Floats, kernel
from pared._numeric.active_set import ActiveSet, admit, advance, first_to_leave
from pared._numeric.cholesky import solve_backward, solve_forward
from pared._numeric.loops import subtract_rows
from pared.sparse._solver._optimality import rounding_error, strength


@kernel
def _settle(products: Floats, alpha: float, active: ActiveSet, size: int) -> int:
    """Move toward the optimum for the members' signs, until it is reached or a member leaves."""
    members, coef, factor, direction = active
    for i in range(size):
        direction[i] = products[members[i]] - math.copysign(alpha, coef[i])
    solve_forward(factor, size, direction)
    solve_backward(factor, size, direction)
    for i in range(size):
        direction[i] = coef[i] - direction[i]
    leaving, step = first_to_leave(active, size, 1.0)
    return advance(active, size, leaving, step)


@kernel
def _spread(active: ActiveSet, size: int, coef: Floats) -> None:
    """Write each column's coefficient."""
    for j in range(len(coef)):
        coef[j] = 0.0
    for i in range(size):
        coef[active.members[i]] = active.coef[i]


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
    urgency: Floats,
    max_changes: int,
) -> tuple[int, int]:
    """Bring the members to their optimum, then admit the columns whose correlation exceeds α.

    Returns the new number of members and the number of changes to them. Where that is 0, `coef` is
    the solution and `correlations` belongs to it. `urgency` is scratch, as long as those two.
    """
    members = active.members
    for i in range(size):
        active.coef[i] = coef[members[i]]
    is_settled = False
    for _ in range(max_changes):
        before, size = size, _settle(products, alpha, active, size)
        if size == before:
            is_settled = True
            break
    _spread(active, size, coef)
    if not is_settled:
        return size, max_changes

    subtract_rows(gram, products, coef, correlations)
    error = rounding_error(coef, lengths, total)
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
            correlation -= gram[column, members[i]] * active.coef[i]
        excess = strength(correlation, positive) - alpha
        if excess > error * lengths[column]:
            excess = math.copysign(excess, correlation)
            size, joins = admit(gram[column], column, gram[column, column], excess, active, size)
            size += joins
            n_changes += 1
    _spread(active, size, coef)
    return size, n_changes
