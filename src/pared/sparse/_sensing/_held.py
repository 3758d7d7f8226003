"""The exact Lasso on a growing set of atoms, which are held with their Gram matrix."""

from typing import NamedTuple

import numpy as np

from pared._numeric import Floats, Ints
from pared._numeric.active_set import ActiveSet
from pared._numeric.cholesky import solve_backward, solve_forward
from pared.sparse._sensing._atoms import Atoms, dense_product
from pared.sparse._solver._active_set import improve

_CHANGES_BETWEEN_INTERRUPTS = 256
_MAX_CHANGES_PER_ATOM = 20  # Reached only where rounding error makes the members cycle.
_SPARE_ROOM = 16  # Pages that are never written cost nothing, and growing into them saves copies.


class Segment(NamedTuple):
    """At α, the coefficients are `fit` − α·`shrinkage` and the residual is `rest` + α·`dual`."""

    fit: Floats
    shrinkage: Floats
    rest: Floats
    dual: Floats


class HeldLasso:
    """Minimises ½‖y − As‖² + α‖s‖₁ over the held atoms, for a y of length 1."""

    def __init__(self, A: Atoms, y: Floats) -> None:
        self._A, self._y = A, y
        self.held: Ints = np.empty(0, np.int64)
        self.n_members = 0
        self.coef, self.lengths, self._products = np.empty(0), np.empty(0), np.empty(0)
        self._room = self._atoms = np.empty((0, len(y)))
        self._gram = np.empty((0, 0))
        self._active = ActiveSet.with_room(0)

    def hold(self, arrivals: Ints) -> None:
        if not len(arrivals):
            return
        old, new = len(self.held), len(self.held) + len(arrivals)
        self._make_room(new)
        self._room[old:new] = self._A.take(arrivals)
        self._atoms = self._room[:new]

        products = dense_product(self._atoms, self._atoms[old:].T)
        gram = np.empty((new, new))
        gram[:old, :old], gram[:, old:], gram[old:] = self._gram, products, products.T
        self._gram = gram
        self.lengths = np.sqrt(self._gram.diagonal())
        self._products = np.concatenate([self._products, self._atoms[old:] @ self._y])
        self.held = np.concatenate([self.held, arrivals])
        self.coef = np.concatenate([self.coef, np.zeros(len(arrivals))])

    def solve(self, alpha: float) -> None:
        n_held = len(self.held)
        correlations, urgency = np.empty((2, n_held))
        for _ in range(20 + _MAX_CHANGES_PER_ATOM * n_held // _CHANGES_BETWEEN_INTERRUPTS):
            self.n_members, n_changes = improve(
                self._gram,
                self._products,
                self.lengths,
                1.0,
                alpha,
                False,
                self._active,
                self.n_members,
                self.coef,
                correlations,
                urgency,
                _CHANGES_BETWEEN_INTERRUPTS,
            )
            if not n_changes:
                return

    def segment(self) -> Segment:
        """Return the line that the solution follows while the members and their signs stay."""
        atoms, y = self._atoms, self._y
        fit, shrinkage = self._divide(self._products), self._divide(np.sign(self.coef))
        # The Gram matrix squares the members' condition. One correction wins the digits back.
        fit += self._divide(atoms @ (y - fit @ atoms))
        return Segment(fit, shrinkage, y - fit @ atoms, shrinkage @ atoms)

    def _divide(self, values: Floats) -> Floats:
        """Solve with the members' Gram matrix. The other held atoms get zero."""
        members, factor = self._active.members[: self.n_members], self._active.factor
        part, result = values[members], np.zeros(len(values))
        solve_forward(factor, self.n_members, part)
        solve_backward(factor, self.n_members, part)
        result[members] = part
        return result

    def _make_room(self, n_held: int) -> None:
        n_rows, n_atoms = self._A.n_rows, self._A.n_atoms
        if n_held > len(self._room):
            self._room = np.empty((min(_SPARE_ROOM * n_held, n_atoms), n_rows))
            self._room[: len(self._atoms)] = self._atoms
        # Rounding error can pass off a dependent atom as a member, so the rank is no safe bound.
        if n_held >= len(self._active.members):
            self._active = self._active.enlarged(min(2 * n_held, n_atoms), self.n_members)
