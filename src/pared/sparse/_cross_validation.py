"""The held-out squared error of the Lasso at every alpha, in every fold."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pared._numeric import Floats, Ints, map_blocks
from pared.sparse._solver import (
    DenseDesign,
    Solver,
    Stopping,
    design_of,
    gram_solvers,
    solvers_for,
    suits_one_gram,
)

# On smaller matrices, threads spend longer handing over the GIL than they save.
_CELLS_WORTH_THREADS = 50_000


class Moments(NamedTuple):
    """All that least squares needs of some rows. The target is the last column."""

    weight: float
    means: Floats  # Zeros where there is no intercept.
    covariance: Floats


def pooled(parts: list[Moments]) -> Moments:
    """Join the moments of disjoint rows.

    Subtracting a fold from the whole would be shorter, but one outlier in that fold would cancel
    every digit of the rest.
    """
    weights = np.array([part.weight for part in parts])
    shares = weights / weights.sum()
    shifts = np.array([part.means - parts[0].means for part in parts])
    mean_shift = shares @ shifts
    shifts -= mean_shift
    covariance = shifts.T * shares @ shifts
    for share, part in zip(shares, parts, strict=True):
        covariance += share * part.covariance
    return Moments(weights.sum(), parts[0].means + mean_shift, covariance)


@dataclass
class CrossValidation:
    """Cross-validates a path, and then solves on all rows."""

    X: Any
    y: Floats
    weights: Floats
    folds: list[tuple[Ints, Ints]]
    n_alphas: int
    centre: bool
    positive: bool
    stopping: Stopping
    n_jobs: int | None

    def __post_init__(self) -> None:
        self._abandoned = threading.Event()
        self._parts: list[Moments] = []
        if self._folds_can_share_moments():
            self._parts = [self._moments(test) for _, test in self.folds]

    def correlations(self) -> Floats:
        """Return each column's covariance with the target over all rows, (1, n_columns)."""
        if self._parts:
            return self._whole.covariance[-1:, :-1]
        design = design_of(self.X, self.weights, self.centre, self.n_jobs)
        return design.correlate(design.target(self.y[None])[0][0])[None]

    @cached_property
    def _whole(self) -> Moments:
        return pooled(self._parts)

    def errors(self, alphas: Floats) -> Floats:
        """Return the mean squared errors, (n_alphas, n_folds)."""
        measure = self._errors_from_moments if self._parts else self._errors_from_rows
        return np.column_stack(self._for_each_fold(lambda fold: measure(fold, alphas)))

    def final_solver(self) -> tuple[Solver, Floats, Floats]:
        """Return a solver for all rows, and the means of X and y, to be read once it has run."""
        if not self._parts:
            return self._solver_for_rows(slice(None), n_alphas=1)
        whole = self._whole
        return self._solver_for_moments(whole), whole.means[:-1], whole.means[-1]

    def _for_each_fold(self, work: Callable[[int], Floats]) -> list[Floats]:
        def run(fold: int, _: int) -> Floats:
            try:
                return work(fold)
            except BaseException:  # After Ctrl-C, the other threads must not finish their paths.
                self._abandoned.set()
                raise

        n_jobs = self.n_jobs if self.X.size >= _CELLS_WORTH_THREADS else 1
        try:
            return map_blocks(run, len(self.folds), 1, n_jobs)
        finally:
            self._abandoned.set()

    def _folds_can_share_moments(self) -> bool:
        """Say whether the test sets split the rows, and one Gram matrix for each is a saving."""
        (n_rows, n_columns), n_folds = self.X.shape, len(self.folds)
        if not isinstance(self.X, np.ndarray) or not suits_one_gram(self.X.shape, self.n_alphas):
            return False
        if n_folds * max(n_folds, n_columns // 2) > n_rows:
            return False

        def split_the_rows(*sets: Ints) -> bool:
            return bool((np.bincount(np.concatenate(sets), minlength=n_rows) == 1).all())

        tests = [test for _, test in self.folds]
        return split_the_rows(*tests) and all(split_the_rows(*fold) for fold in self.folds)

    def _moments(self, rows: Ints) -> Moments:
        is_range = (np.diff(rows) == 1).all()
        X = self.X[rows[0] : rows[-1] + 1] if is_range else self.X[rows]
        design = DenseDesign(X, self.weights[rows], self.centre, self.n_jobs)
        targets, y_means = design.target(self.y[None, rows])
        covariance = design.covariance(targets)
        return Moments(self.weights[rows].sum(), np.append(design.means, y_means), covariance)

    def _errors_from_moments(self, fold: int, alphas: Floats) -> Floats:
        train, test = pooled(self._parts[:fold] + self._parts[fold + 1 :]), self._parts[fold]
        used, coefs = self._path(self._solver_for_moments(train), alphas)
        used, coefs = np.append(used, -1), np.column_stack([coefs, -np.ones(len(alphas))])
        variances = np.einsum("ij,ij->i", coefs @ test.covariance[used][:, used], coefs)
        errors: Floats = np.maximum(variances, 0) + (coefs @ (test.means - train.means)[used]) ** 2
        return errors

    def _errors_from_rows(self, fold: int, alphas: Floats) -> Floats:
        train, test = self.folds[fold]
        solver, x_means, y_mean = self._solver_for_rows(train, len(alphas))
        used, coefs = self._path(solver, alphas)
        if not isinstance(self.X, np.ndarray):
            predictions = self.X[:, used][test] @ coefs.T - coefs @ x_means[used]
        else:
            predictions = (self.X[np.ix_(test, used)] - x_means[used]) @ coefs.T
        misses = predictions - (self.y[test, None] - y_mean)
        errors: Floats = np.average(misses**2, axis=0, weights=self.weights[test])
        return errors

    def _solver_for_rows(self, rows: Ints | slice, n_alphas: int) -> tuple[Solver, Floats, Floats]:
        design = design_of(self.X[rows], self.weights[rows], self.centre, self.n_jobs)
        targets, y_means = design.target(self.y[None, rows])
        start = np.zeros((1, design.n_columns))
        solver = next(solvers_for(design, targets, start, self.positive, n_alphas))
        return solver, design.means, y_means[0]

    def _solver_for_moments(self, moments: Moments) -> Solver:
        start = np.zeros((1, self.X.shape[1]))
        return next(gram_solvers(moments.covariance, start, self.positive))

    def _path(self, solver: Solver, alphas: Floats) -> tuple[Ints, Floats]:
        """Return the columns that are ever used, and their coefficients, (n_alphas, n_used)."""
        coefs = np.zeros((len(alphas), self.X.shape[1]))
        for place, alpha in enumerate(alphas):
            if self._abandoned.is_set():
                break
            self.stopping.solve(solver, alpha)
            coefs[place] = solver.coef
        used = np.flatnonzero(coefs.any(axis=0))
        return used, coefs[:, used]
