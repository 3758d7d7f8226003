"""L1 logistic models of each class against the rest, which share one alpha."""

from typing import Any

import numpy as np

from pared._estimator import Split
from pared._numeric import Floats, Ints, require_memory
from pared.sparse._solver import LogisticSolver, Stopping

_STEP = 0.8  # From one alpha to the next.
# Small alphas are slow to fit, so stop after this many steps that do not lower the held-out loss.
_PATIENCE = 4
_VECTORS_PER_MODEL = 8


def class_solvers(X: Any, codes: Ints, weights: Floats, n_folds: int = 1) -> list[LogisticSolver]:
    """Return a solver for each class that has weight, if `n_folds` such lists fit in memory.

    Two classes need only one.
    """
    present = np.unique(codes[weights > 0])
    modelled = present if len(present) > 2 else present[1:]
    require_memory(
        8.0 * _VECTORS_PER_MODEL * sum(X.shape) * len(modelled) * n_folds,
        f"Fitting a model for each of {len(present):,} classes",
        "Fit on fewer rows, or pass task='regression' if y holds amounts.",
    )
    return [LogisticSolver(X, codes == code, weights) for code in modelled]


def cross_validated_alpha(
    X: Any,
    codes: Ints,
    weights: Floats,
    folds: list[Split],
    alphas: tuple[float, float],
    stopping: Stopping,
) -> float:
    """Return the alpha, between a highest and a lowest, with the least held-out log loss."""
    # Every model reads the same X, in which its held-out rows have no weight.
    models = []
    for done, (train, test) in enumerate(folds):
        shares = weights * np.bincount(train, minlength=len(codes))
        models += [(each, test) for each in class_solvers(X, codes, shares, len(folds) - done)]
    alpha, lowest = alphas
    best_alpha, best_loss, n_failures = alpha, np.inf, 0
    while alpha > lowest and n_failures < _PATIENCE:
        for solver, _ in models:
            stopping.solve(solver, alpha)
        loss = sum(weights[test] @ solver.losses[test] for solver, test in models)
        n_failures += 1
        if loss < best_loss:
            best_alpha, best_loss, n_failures = alpha, loss, 0
        alpha *= _STEP
    return best_alpha
