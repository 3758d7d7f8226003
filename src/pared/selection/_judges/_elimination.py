"""A linear model's predictions with each group of columns added, or dropped, by rank-one updates.

Both directions are Gaussian elimination. With P a matrix over the columns still in play, R their
right-hand sides and D their values on the test rows, a step with group g changes the predictions
by ± D_gᵀ P_gg⁻¹ R_g, and leaves the Schur complement. Adding starts from the normal equations,
their moments and the test rows. Dropping starts from the inverse H of the equations, the weights
and H times the test rows. Only P's diagonal blocks and pivot columns are ever formed.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from pared._numeric import Bools, Floats, Ints, kernel
from pared.selection._column_groups import ColumnGroups
from pared.selection._judges._linear_fold import LinearFold, Risk, decide

_LEAST_PIVOT = 1e-12


class _Tableau(NamedTuple):
    sign: float
    blocks: Floats  # (n_columns, largest group): P[j, partners[j, i]].
    sides: Floats  # (n_columns, n_outputs)
    directions: Floats  # (n_columns, n_test)
    outputs: Floats  # (n_outputs, n_test), of the present subset.


class Elimination:
    """Follows one fold's model while its subset grows, or while it shrinks."""

    def __init__(
        self,
        fold: LinearFold,
        tableau: _Tableau,
        partners: Ints,
        original_column: Callable[[int], Floats],
        in_play: Bools,
    ) -> None:
        self._fold, self._tableau, self._partners = fold, tableau, partners
        self._original_column, self._in_play = original_column, in_play
        self._adding = tableau.sign > 0
        self._pivots: list[int] = []
        self._pivot_columns = np.empty((1, len(partners)))  # Each over the root of its pivot.
        self._risk = Risk(0.0, 0.0, 0.0)

    @classmethod
    def start(
        cls, fold: LinearFold, groups: ColumnGroups, chosen: Ints, adding: bool
    ) -> Self | None:
        """Return None if a shrinking subset's equations are still unsound."""
        partners, n_columns = _partners(groups), len(groups.columns)
        outputs = np.repeat(fold.intercepts[:, None], fold.n_test, axis=1)
        if adding:
            blocks = fold.gram_entries(partners)
            tableau = _Tableau(1.0, blocks, fold.moments.copy(), fold.test.copy(), outputs)
            return cls(fold, tableau, partners, fold.gram_column, np.ones(n_columns, bool))

        factor = fold.inverse_factor(chosen)
        if factor is None:
            return None
        inverse = np.zeros((n_columns, n_columns))
        inverse[np.ix_(chosen, chosen)] = factor.T @ factor
        blocks, weights = np.take_along_axis(inverse, partners, axis=1), inverse @ fold.moments
        outputs += weights.T @ fold.test
        tableau = _Tableau(-1.0, blocks, weights, inverse @ fold.test, outputs)
        return cls(fold, tableau, partners, inverse.__getitem__, inverse.diagonal() > 0)

    def advance(self, chosen: Ints) -> bool:
        """Move on to a subset, and say whether its equations are sound."""
        is_chosen = np.zeros(len(self._in_play), bool)
        is_chosen[chosen] = True
        for column in np.flatnonzero(self._in_play & (is_chosen == self._adding)).tolist():
            if not self._eliminate(column):
                return False
        # Dropping columns only makes sound equations sounder.
        if self._adding and self._pivots:
            pivots = np.array(self._pivots)
            factor = self._pivot_columns[: len(pivots), pivots].T
            self._risk = self._fold.risk(pivots, np.tril(lapack.dtrtri(factor, lower=1)[0]))
        return bool(self._fold.is_sound(self._risk))

    def predict(self, pool: ColumnGroups) -> Floats:
        """Predict after each step, (n_groups, n_test). An unsound step gets a leading NaN."""
        fold, tableau, width = self._fold, self._tableau, self._partners.shape[1]
        predictions, growth = np.empty((pool.n_groups, fold.n_test)), np.empty(pool.n_groups)
        scratch = np.empty((width, 2 * width + len(tableau.outputs))), tableau.outputs.copy()
        _predict_steps(tableau, pool, fold.classes, *scratch, predictions, growth)
        if self._adding:
            # The new block's inverse bounds how much the trace of the whole inverse can grow.
            def added(values: Floats) -> Floats:
                return np.add.reduceat(values[pool.columns], pool.starts[:-1])

            bound = Risk(
                (self._risk.inflation + pool.sizes) * (1 + growth),
                self._risk.energy + added(fold.energies),
                (self._risk.inverse_energy + added(fold.inverse_energies)) * (1 + growth),
            )
            growth[~fold.is_sound(bound)] = np.nan
        predictions[np.isnan(growth), 0] = np.nan
        return predictions

    def _eliminate(self, column: int) -> bool:
        n_done = len(self._pivots)
        done = self._pivot_columns[:n_done]
        remainder = self._original_column(column) - done[:, column] @ done
        if not remainder[column] > _LEAST_PIVOT:
            return False
        if n_done == len(self._pivot_columns):
            self._pivot_columns = np.concatenate([done, np.empty_like(done)])
        self._pivot_columns[n_done] = remainder / math.sqrt(remainder[column])
        self._pivots.append(column)
        self._in_play[column] = False
        _sweep(self._tableau, self._partners, self._in_play, column, self._pivot_columns[n_done])
        return True


def _partners(groups: ColumnGroups) -> Ints:
    """Row j lists the columns of j's group, and then -1."""
    sizes = groups.sizes
    places = np.arange(sizes.max())
    members = groups.columns.take(groups.starts[:-1, None] + places, mode="clip")
    partners = np.empty((len(groups.columns), len(places)), np.int64)
    partners[groups.columns] = np.repeat(np.where(places < sizes[:, None], members, -1), sizes, 0)
    return partners


@kernel(inline=True)
def _add_row(target: Floats, to: int, factor: float, source: Floats, of: int) -> None:
    for place in range(target.shape[1]):
        target[to, place] += factor * source[of, place]


@kernel
def _sweep(tableau: _Tableau, partners: Ints, in_play: Bools, pivot: int, column: Floats) -> None:
    sign, blocks, sides, directions, outputs = tableau
    root = column[pivot]
    for output in range(len(outputs)):
        _add_row(outputs, output, sign * sides[pivot, output] / root / root, directions, pivot)
    for row in range(len(column)):
        if in_play[row]:
            _add_row(sides, row, -column[row] / root, sides, pivot)
            _add_row(directions, row, -column[row] / root, directions, pivot)
            for place in range(partners.shape[1]):
                blocks[row, place] -= column[row] * column[partners[row, place]]


@kernel
def _predict_steps(
    tableau: _Tableau,
    pool: ColumnGroups,
    classes: Ints,
    system: Floats,
    changed: Floats,
    predictions: Floats,
    growth: Floats,
) -> None:
    sign, _, _, directions, outputs = tableau
    for group in range(len(growth)):
        members = pool.columns[pool.starts[group] : pool.starts[group + 1]]
        growth[group] = _solve_block(tableau, members, system)
        for output in range(len(outputs)):
            for row in range(outputs.shape[1]):
                changed[output, row] = outputs[output, row]
            for place, column in enumerate(members):
                weight = sign * system[place, 2 * len(system) + output]
                _add_row(changed, output, weight, directions, column)
        decide(changed, classes, predictions[group])


@kernel(inline=True)
def _solve_block(tableau: _Tableau, members: Ints, system: Floats) -> float:
    """Reduce [P_gg, I, R_g] to [I, P_gg⁻¹, P_gg⁻¹ R_g]. Return the inverse's trace, or NaN."""
    width, size = len(system), len(members)
    for row, column in enumerate(members):
        for place in range(width):
            system[row, place] = tableau.blocks[column, place]
            system[row, width + place] = place == row
        for output in range(tableau.sides.shape[1]):
            system[row, 2 * width + output] = tableau.sides[column, output]
    for pivot in range(size):
        scale = 1 / system[pivot, pivot] if system[pivot, pivot] > _LEAST_PIVOT else np.nan
        for place in range(system.shape[1]):
            system[pivot, place] *= scale
        for row in range(size):
            if row != pivot:
                _add_row(system, row, -system[row, pivot], system, pivot)
    trace = 0.0
    for row in range(size):
        trace += system[row, width + row]
    return trace
