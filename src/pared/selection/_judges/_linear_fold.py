"""One fold's normal equations, and a linear model's predictions for any subset of their columns.

Columns are centred on the training rows and scaled so that the equations, penalty included, have
ones on their diagonal. The trace of the inverse then bounds how far rounding errors can grow.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack, lstsq

from pared._estimator import Split
from pared._numeric import Floats, Ints, kernel
from pared.selection._judges._shortcut import Problem

_MAX_INFLATION = 1e7
# Class scores, which aim at ±1, are equal when they are this close.
_TIE = 1e-9


class LinearModel(NamedTuple):
    penalty: float  # 0 for least squares.
    cutoff: float  # Least squares ignores singular values below this share of the largest.
    has_intercept: bool


class Risk(NamedTuple):
    """Sums over a subset's columns, or bounds on them, that say if its equations are sound."""

    inflation: Any  # The trace of the inverse.
    energy: Any  # The trace of the equations in the estimator's own units.
    inverse_energy: Any  # The trace of the inverse in those units.


class LinearFold:
    """`columns` is X transposed, which all folds share; a fold weighs its test rows by 0."""

    def __init__(
        self,
        columns: Floats,
        problem: Problem,
        split: Split,
        weights: Floats,
        model: LinearModel,
        keeps_gram: bool,
    ) -> None:
        self._columns, self._train, self._keeps_gram = columns, split.train, keeps_gram
        self.model, self.n_test = model, len(split.test)
        self._weights = np.bincount(split.train, weights, columns.shape[1]).astype(np.float64)
        self._roots = np.sqrt(weights)

        self._means = np.zeros(len(columns))
        if model.has_intercept:
            # Measured from a training row, a constant column's mean is exact.
            self._means = columns[:, split.train[0]].copy()
            self._means += self._products(self._weights[None] / weights.sum())[:, 0]
        self._scales = problem.scales(split)
        squares = self._pair_products(np.arange(len(columns))[:, None].copy())[:, 0]
        self.energies = squares / self._scales**2 + model.penalty
        self.inverse_energies = np.zeros(len(columns))
        np.divide(1, self.energies, out=self.inverse_energies, where=self.energies > 0)
        self._factors = np.sqrt(self.inverse_energies) / self._scales

        self.classes, targets = _encode_targets(problem, split.train)
        self.intercepts = targets[:, split.train] @ weights / weights.sum() * model.has_intercept
        targets -= self.intercepts[:, None]
        self._targets = targets[:, split.train] * self._roots
        self.moments = self._products(targets * self._weights) * self._factors[:, None]
        self.test = self._scaled(slice(None), split.test)

    def gram_column(self, column: int) -> Floats:
        """Return a column of the equations for all of X."""
        weighted = (self._columns[column] - self._means[column]) * self._weights
        products = self._products(weighted[None])[:, 0] * (self._factors * self._factors[column])
        products[column] = 1
        return np.asarray(products)

    def gram_entries(self, partners: Ints) -> Floats:
        """Return the entries (j, partners[j, i]) of the equations."""
        entries = self._pair_products(partners) * self._factors[:, None] * self._factors[partners]
        return np.where(partners == np.arange(len(partners))[:, None], 1.0, entries)

    def inverse_factor(self, subset: Ints) -> Floats | None:
        """Return F, with FᵀF the inverse of a subset's equations, unless they are unsound."""
        factor = self._cholesky(subset)
        if factor is None:
            return None
        inverse: Floats = lapack.dtrtri(factor, lower=1)[0]
        return inverse if self.is_sound(self.risk(subset, inverse)) else None

    def risk(self, subset: Ints, inverse_factor: Floats) -> Risk:
        diagonal = np.vecdot(inverse_factor.T, inverse_factor.T)
        energy = self.energies[subset].sum()
        return Risk(diagonal.sum(), energy, diagonal @ self.inverse_energies[subset])

    def is_sound(self, risk: Risk) -> Any:
        """Say whether the equations solve accurately, and least squares would cut nothing off."""
        inflation = risk.inflation
        if self.model.penalty:
            inflation = np.minimum(inflation, risk.energy / self.model.penalty)
        spread = risk.energy * risk.inverse_energy
        return (inflation < _MAX_INFLATION) & (spread * self.model.cutoff**2 < 0.5)

    def predict(self, subset: Ints) -> Floats:
        """Return a number or a class code for each test row, or NaN where that cannot be done."""
        weights = self._ridge(subset) if self.model.penalty else self._least_squares(subset)
        predictions = np.full(self.n_test, np.nan)
        if weights is not None:
            outputs = weights.T @ self.test[subset] + self.intercepts[:, None]
            decide(outputs, self.classes, predictions)
        return predictions

    def _ridge(self, subset: Ints) -> Floats | None:
        if len(subset) <= len(self._train):
            factor = self._cholesky(subset)
            return None if factor is None else lapack.dpotrs(factor, self.moments[subset], 1)[0]
        units, rows = self._in_own_units(subset)
        kernel_matrix = rows.T @ rows + self.model.penalty * np.eye(len(self._train))
        _, duals, failed = lapack.dposv(kernel_matrix, self._targets.T)
        return None if failed else rows @ duals * units

    def _least_squares(self, subset: Ints) -> Floats:
        inverse = self.inverse_factor(subset) if len(subset) <= len(self._train) else None
        if inverse is not None:
            return inverse.T @ (inverse @ self.moments[subset])
        units, rows = self._in_own_units(subset)
        return np.asarray(lstsq(rows.T, self._targets.T, self.model.cutoff)[0] * units)

    def _in_own_units(self, subset: Ints) -> tuple[Floats, Floats]:
        units = np.sqrt(self.energies[subset])[:, None]
        return units, self._scaled(subset, self._train) * self._roots * units

    def _cholesky(self, subset: Ints) -> Floats | None:
        gram = self._whole_gram[subset][:, subset] if self._keeps_gram else self._gram(subset)
        factor, failed = lapack.dpotrf(gram, lower=1)
        return None if failed else factor

    @cached_property
    def _whole_gram(self) -> Floats:
        return self._gram(slice(None))

    def _gram(self, subset: Ints | slice) -> Floats:
        rows = self._scaled(subset, self._train)
        rows *= self._roots
        gram = rows @ rows.T
        np.fill_diagonal(gram, 1)
        return gram

    def _scaled(self, subset: Ints | slice, rows: Ints) -> Floats:
        block = self._columns[subset].take(rows, axis=1)
        block -= self._means[subset, None]
        block *= self._factors[subset, None]
        return block

    def _products(self, vectors: Floats) -> Floats:
        products = np.empty((len(self._columns), len(vectors)))
        _multiply(self._columns, self._means, vectors, products)
        return products

    def _pair_products(self, partners: Ints) -> Floats:
        products = np.zeros(partners.shape)
        _multiply_pairs(self._columns, self._means, self._weights, partners, products)
        return products


def _encode_targets(problem: Problem, train: Ints) -> tuple[Ints, Floats]:
    """Return the training rows' classes, and a row of targets for each output."""
    if not problem.n_classes:
        return np.empty(0, np.int64), problem.targets[None].copy()
    classes = np.flatnonzero(np.bincount(problem.targets[train]))
    outputs = classes[1:] if len(classes) == 2 else classes
    return classes, np.where(problem.targets == outputs[:, None], 1.0, -1.0)


@kernel
def decide(outputs: Floats, classes: Ints, predictions: Floats) -> None:
    """Turn outputs, (n_outputs, n_test), into predictions. The outputs are spoiled.

    Where classes tie on some rows, the estimator's own rounding decides, so the first prediction
    is NaN. Where they tie on every row, the model has learned nothing, and the first class wins.
    """
    n_tied = 0
    if len(classes) == 0:
        for row in range(len(predictions)):
            predictions[row] = outputs[0, row]
    elif len(classes) == 2:
        first, second = classes[0], classes[1]
        for row in range(len(predictions)):
            predictions[row] = second if outputs[0, row] > _TIE else first
            n_tied += abs(outputs[0, row]) <= _TIE
    else:
        n_tied = _pick_highest(outputs, classes, predictions)
    if 0 < n_tied < len(predictions):
        predictions[0] = np.nan


@kernel(inline=True)
def _pick_highest(outputs: Floats, classes: Ints, predictions: Floats) -> int:
    """Leave each row's two highest outputs on top, and return how often they tie."""
    for output in range(1, len(classes)):
        label = classes[output]
        for row in range(len(predictions)):
            best, new = outputs[0, row], outputs[output, row]
            leader = classes[0] if output == 1 else predictions[row]
            second = -np.inf if output == 1 else outputs[1, row]
            predictions[row] = label if new > best + _TIE else leader
            outputs[0, row], outputs[1, row] = max(best, new), max(second, min(best, new))
    n_tied = 0
    for row in range(len(predictions)):
        n_tied += outputs[0, row] - outputs[1, row] <= _TIE
    return n_tied


@kernel(reassociate=True)
def _multiply(columns: Floats, means: Floats, vectors: Floats, products: Floats) -> None:
    for column in range(len(columns)):
        for vector in range(len(vectors)):
            product = 0.0
            for row in range(columns.shape[1]):
                product += (columns[column, row] - means[column]) * vectors[vector, row]
            products[column, vector] = product


@kernel(reassociate=True)
def _multiply_pairs(
    columns: Floats, means: Floats, weights: Floats, partners: Ints, products: Floats
) -> None:
    for column in range(len(columns)):
        for place in range(partners.shape[1]):
            other, product = partners[column, place], 0.0
            for row in range(columns.shape[1] if other >= 0 else 0):
                centered = columns[column, row] - means[column]
                product += centered * (columns[other, row] - means[other]) * weights[row]
            products[column, place] = product
