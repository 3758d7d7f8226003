"""The steps of an active-set method for an L1 penalty, which the Lasso and the coder share.

A column's *correlation* is its product with the residual. The *members* are the columns with a
coefficient. They stay linearly independent, and none changes sign without leaving first.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared._numeric.cholesky import DEPENDENT, remove_column, solve_backward, stage_column


class ActiveSet(NamedTuple):
    """The leading entries of each array describe the members. The caller keeps their number."""

    members: Ints
    coef: Floats
    factor: Floats  # Cholesky, of the members' Gram matrix.
    direction: Floats  # A step of length t subtracts t times this from the coefficients.

    @classmethod
    def with_room(cls, n_members: int) -> Self:
        """One more place is for a column on its way in."""
        room = n_members + 1
        return cls(np.empty(room, np.int64), np.empty(room), np.empty((room, room)), np.empty(room))

    def enlarged(self, n_members: int, size: int) -> Self:
        """Return a set with room for `n_members`, and the same `size` members and factor."""
        if n_members < len(self.members):
            return self
        larger = self.with_room(n_members)
        larger.members[:size] = self.members[:size]
        larger.factor[:size, :size] = self.factor[:size, :size]
        return larger


@kernel(inline=True)
def first_to_leave(active: ActiveSet, size: int, limit: float) -> tuple[int, float]:
    """Return the member that a step of up to `limit` first takes to zero, or -1, and the step."""
    leaving, step = -1, limit
    for i in range(size):
        rate = active.direction[i] * math.copysign(1.0, active.coef[i])
        if step * rate > abs(active.coef[i]):
            leaving, step = i, abs(active.coef[i]) / rate
    return leaving, step


@kernel(inline=True)
def advance(active: ActiveSet, size: int, leaving: int, step: float) -> int:
    """Take a step, and return how many members remain."""
    members, coef, factor, direction = active
    for i in range(size - 1, -1, -1):
        sign = math.copysign(1.0, coef[i])
        coef[i] -= step * direction[i]
        # Rounding can carry a member that ties with the leaving one past zero.
        if i == leaving or sign * coef[i] <= 0:
            remove_column(factor, size, i)
            size -= 1
            for later in range(i, size):
                members[later], coef[later] = members[later + 1], coef[later + 1]
    return size


@kernel(inline=True)
def admit(
    products: Floats, column: int, square: float, excess: float, active: ActiveSet, size: int
) -> tuple[int, bool]:
    """Grow a column's coefficient until its correlation has lost the signed `excess`.

    `products` is its row of the Gram matrix, and `square` its squared length. The members move so
    that their own correlations hold. A column in their span loses none that way, so it grows until
    it has replaced one of them.

    The column is left in the place after the members that remain. Returns their number, and
    whether it can join them: it cannot if it is still all but in their span.
    """
    members, coef, factor, direction = active
    sign, excess, grown = math.copysign(1.0, excess), abs(excess), 0.0
    while True:
        for i in range(size):
            direction[i] = products[members[i]]
        outside = stage_column(factor, size, direction, square)
        if size == len(members) - 1:
            outside = 0.0
        solve_backward(factor, size, direction)
        for i in range(size):
            direction[i] *= sign
        leaving, step = first_to_leave(active, size, excess / max(outside, DEPENDENT * square))
        if leaving < 0 and outside == 0:
            break
        before, size = size, advance(active, size, leaving, step)
        grown += step
        if size == before:
            break
        excess = max(excess - step * outside, 0.0) if leaving >= 0 else 0.0
    members[size], coef[size] = column, sign * grown
    return size, outside > 0 and grown > 0
