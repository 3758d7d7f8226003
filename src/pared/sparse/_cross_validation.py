"""The held-out squared error of the Lasso at every alpha, in every fold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed

from pared._estimator import Held, Split, dask_client, held_by_workers
from pared._numeric import Floats, Ints, map_blocks, single_threaded_blas
from pared.sparse._moments import Moments, pooled
from pared.sparse._solver import (
    DenseDesign,
    Solver,
    Stopping,
    design_of,
    solvers_for,
    suits_one_gram,
)

Result = TypeVar("Result")

# On smaller matrices, threads spend longer handing over the GIL than they save.
_CELLS_WORTH_THREADS = 50_000


@dataclass(frozen=True)
class Trial:
    """A regression, its folds, and the work that needs the rows of one fold."""

    X: Any
    y: Floats
    weights: Floats
    folds: list[Split]
    centre: bool
    positive: bool
    stopping: Stopping
    n_jobs: int | None

    def solver(self, rows: Ints | slice, n_alphas: int) -> tuple[Solver, Floats, Floats]:
        """Return a solver, and the means of X and y, which are to be read once it has run."""
        design = design_of(self.X[rows], self.weights[rows], self.centre, self.n_jobs)
        targets, y_means = design.target(self.y[None, rows])
        start = np.zeros((1, design.n_columns))
        solver = next(solvers_for(design, targets, start, self.positive, n_alphas))
        return solver, design.means, y_means[0]

    def held_out_moments(self, fold: int) -> Moments:
        rows = self.folds[fold].test
        is_range = (np.diff(rows) == 1).all()
        X = self.X[rows[0] : rows[-1] + 1] if is_range else self.X[rows]
        design = DenseDesign(X, self.weights[rows], self.centre, self.n_jobs)
        targets, y_means = design.target(self.y[None, rows])
        covariance = design.covariance(targets)
        return Moments(self.weights[rows].sum(), np.append(design.means, y_means), covariance)

    def held_out_errors(self, fold: int, alphas: Floats) -> Floats:
        train, test = self.folds[fold]
        solver, x_means, y_mean = self.solver(train, len(alphas))
        used, coefs = self.path(solver, alphas)
        if isinstance(self.X, np.ndarray):
            predictions = (self.X[np.ix_(test, used)] - x_means[used]) @ coefs.T
        else:
            predictions = self.X[:, used][test] @ coefs.T - coefs @ x_means[used]
        misses = predictions - (self.y[test, None] - y_mean)
        errors: Floats = np.average(misses**2, axis=0, weights=self.weights[test])
        return errors

    def path(self, solver: Solver, alphas: Floats) -> tuple[Ints, Floats]:
        """Return the columns that are ever used, and their coefficients, (n_alphas, n_used)."""
        solutions, is_used = [], np.zeros(self.X.shape[1], bool)
        for alpha in alphas:
            if self.stopping.is_abandoned:
                break
            self.stopping.solve(solver, alpha)
            coef = solver.coef
            columns = coef.nonzero()[0]
            solutions.append((columns, coef[columns]))
            is_used[columns] = True
        used = np.flatnonzero(is_used)
        coefs = np.zeros((len(alphas), len(used)))
        for row, (columns, values) in zip(coefs, solutions, strict=False):
            row[used.searchsorted(columns)] = values
        return used, coefs

    def in_threads(self, work: Callable[[int], Result]) -> list[Result]:
        """Call `work` for each fold."""

        def run(fold: int, _: int) -> Result:
            try:
                return work(fold)
            except BaseException:  # After Ctrl-C, the other threads must not finish their paths.
                self.stopping.is_abandoned = True
                raise

        n_jobs = self.n_jobs if self.X.size >= _CELLS_WORTH_THREADS else 1
        try:
            return map_blocks(run, len(self.folds), 1, n_jobs)
        except BaseException:
            self.stopping.is_abandoned = True
            raise

    def on_cluster(self, work: Callable[["Trial", int], Result]) -> list[Result]:
        """Call `work` for each fold, on joblib's Dask cluster."""
        with held_by_workers(dask_client(), self) as held:
            jobs = (delayed(_on_worker)(work, held, fold) for fold in range(len(self.folds)))
            results, stoppings = zip(*Parallel()(jobs), strict=True)
        self.stopping.shortfalls += [each for used in stoppings for each in used.shortfalls]
        return list(results)


def _on_worker(
    work: Callable[[Trial, int], Result], held: Held[Trial], fold: int
) -> tuple[Result, Stopping]:
    trial = held.value
    stopping = Stopping(trial.stopping.tol, trial.stopping.max_iter)
    with single_threaded_blas():
        return work(replace(trial, stopping=stopping), fold), stopping


class FromRows:
    """Each fold solves on a copy of its training rows."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial

    def correlations(self) -> Floats:
        """Return each column's covariance with the target over all rows, (1, n_columns)."""
        trial = self._trial
        design = design_of(trial.X, trial.weights, trial.centre, trial.n_jobs)
        return design.correlate(design.target(trial.y[None])[0][0])[None]

    def errors(self, alphas: Floats) -> list[Floats]:
        """Return each fold's mean squared errors."""
        if dask_client():
            return self._trial.on_cluster(partial(Trial.held_out_errors, alphas=alphas))
        return self._trial.in_threads(partial(self._trial.held_out_errors, alphas=alphas))

    def final_solver(self) -> tuple[Solver, Floats, Floats]:
        return self._trial.solver(slice(None), n_alphas=1)


class FromMoments:
    """Does the same, but reads each row once: a fold trains on the others' test moments."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        if dask_client():
            self._parts = trial.on_cluster(Trial.held_out_moments)
        else:  # Each has threads of its own.
            self._parts = [trial.held_out_moments(fold) for fold in range(len(trial.folds))]
        self._whole = pooled(self._parts)

    def correlations(self) -> Floats:
        return self._whole.covariance[-1:, :-1]

    def errors(self, alphas: Floats) -> list[Floats]:
        def of_fold(fold: int) -> Floats:
            train = pooled(self._parts[:fold] + self._parts[fold + 1 :])
            used, coefs = self._trial.path(train.solver(self._trial.positive), alphas)
            return self._parts[fold].errors(train.means, used, coefs)

        return self._trial.in_threads(of_fold)

    def final_solver(self) -> tuple[Solver, Floats, Floats]:
        whole = self._whole
        return whole.solver(self._trial.positive), whole.means[:-1], whole.means[-1]


def cross_validation(trial: Trial, n_alphas: int) -> FromRows | FromMoments:
    """Use moments if the test sets split the rows, and one Gram matrix for each is a saving."""
    (n_rows, n_columns), n_folds = trial.X.shape, len(trial.folds)

    def split_the_rows(sets: Any) -> bool:
        return bool((np.bincount(np.concatenate(sets), minlength=n_rows) == 1).all())

    suits_moments = (
        isinstance(trial.X, np.ndarray)
        and suits_one_gram(trial.X.shape, n_alphas)
        and n_folds * max(n_folds, n_columns // 2) <= n_rows
        and all(map(split_the_rows, [[fold.test for fold in trial.folds], *trial.folds]))
    )
    return FromMoments(trial) if suits_moments else FromRows(trial)
