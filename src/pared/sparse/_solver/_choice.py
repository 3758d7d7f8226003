"""Which solver suits which matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from pared._numeric import Floats
from pared.sparse._solver._dense import DenseDesign
from pared.sparse._solver._design import Design
from pared.sparse._solver._gram import GramSolver
from pared.sparse._solver._optimality import Solver
from pared.sparse._solver._residual import ResidualSolver
from pared.sparse._solver._screen import Screen
from pared.sparse._solver._sparse import SparseDesign
from pared.sparse._solver._tall import TallDesign
from pared.sparse._solver._working_set import WorkingSetSolver

# A Gram matrix of this many columns takes about as long as the passes over X of one solution.
_COLUMNS_PER_SOLUTION = 160
_LONG_PATH = 20
_MAX_SPARSE_MEMBERS = 512  # Up to here, an exact path is quicker than descent on sparse columns.
_TALL = 4  # Rows for each column.
_CELLS_WORTH_A_SCREEN = 2**18


def design_of(X: Any, weights: Floats | None, centre: bool, n_jobs: int | None = None) -> Design:
    """Wrap an array or a sparse matrix of float32 or float64."""
    if isinstance(X, np.ndarray):
        return DenseDesign(X, weights, centre, n_jobs)
    return SparseDesign(sparse.csc_array(X), weights, centre)


def suits_one_gram(shape: tuple[int, int], n_solutions: int) -> bool:
    """Say whether a dense matrix is best reduced to the Gram matrix of all its columns."""
    n_rows, n_columns = shape
    return n_columns <= min(_COLUMNS_PER_SOLUTION * n_solutions, max(n_rows, _COLUMNS_PER_SOLUTION))


def solvers_for(
    design: Design, targets: Floats, starts: Floats, positive: bool, n_alphas: int
) -> Iterator[Solver]:
    """Yield a solver for each row of `targets`, which will be asked for `n_alphas` solutions."""
    starts = np.maximum(starts, 0) if positive else starts
    if isinstance(design, SparseDesign):
        yield from _sparse_solvers(design, targets, starts, positive, n_alphas)
        return
    assert isinstance(design, DenseDesign)
    n_solutions = n_alphas * len(targets)
    if suits_one_gram((design.n_rows, design.n_columns), n_solutions):
        # The targets' products with each other come too, and must not outgrow the rest.
        n_at_once = max(design.n_columns, _COLUMNS_PER_SOLUTION)
        for first in range(0, len(targets), n_at_once):
            some = slice(first, first + n_at_once)
            yield from gram_solvers(design.covariance(targets[some]), starts[some], positive)
    elif n_solutions == 1 and design.n_rows >= _TALL * design.n_columns:
        yield ResidualSolver(TallDesign(design), targets[0], positive, starts[0])
    else:
        is_large = design.n_rows * design.n_columns >= _CELLS_WORTH_A_SCREEN
        screen = Screen(design) if is_large and n_solutions >= _LONG_PATH else None
        for target, start in zip(targets, starts, strict=True):
            yield WorkingSetSolver(design, screen, target, positive, start)


def _sparse_solvers(
    design: SparseDesign, targets: Floats, starts: Floats, positive: bool, n_alphas: int
) -> Iterator[Solver]:
    shape = design.n_rows, design.n_columns
    is_small = min(shape) <= _MAX_SPARSE_MEMBERS and shape[1] <= 2 * _MAX_SPARSE_MEMBERS
    gram = design.gram(np.arange(shape[1])) if is_small and n_alphas >= _LONG_PATH else None
    for target, start in zip(targets, starts, strict=True):
        if gram is None:
            yield ResidualSolver(design, target, positive, start)
        else:
            total = float(target @ target)
            yield GramSolver(gram, design.correlate(target), total, positive, start)


def gram_solvers(covariance: Floats, starts: Floats, positive: bool) -> Iterator[Solver]:
    """Yield a solver for each target, given the Gram matrix of the columns and then the targets."""
    n_columns = starts.shape[1]
    gram = covariance[:n_columns, :n_columns].copy()
    for place, start in enumerate(starts, n_columns):
        products, total = covariance[place, :n_columns], float(covariance[place, place])
        yield GramSolver(gram, products, total, positive, start)
