"""The Lasso at a falling sequence of alphas."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from pared._estimator import check_flag, check_jobs
from pared._numeric import Floats, single_threaded_blas
from pared.sparse._inputs import alpha_grid, check_problem, check_weights
from pared.sparse._solver import JointSolver, Stopping, design_of, solvers_for


def lasso_path(
    X: Any,
    y: Any,
    *,
    eps: float = 1e-3,
    alphas: Any = 100,
    coef_init: Any = None,
    return_n_iter: bool = False,
    positive: bool = False,
    fit_intercept: bool = False,
    sample_weight: Any = None,
    tol: float = 1e-4,
    max_iter: int = 1000,
    n_jobs: int | None = None,
) -> tuple[Any, ...]:
    """Solve the Lasso at each of many alphas.

    As in scikit-learn, the targets of a two-dimensional y share their columns: the penalty is the
    sum, over the columns, of the Euclidean length of each one's coefficients.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
    eps : float, default=1e-3
        The last alpha over the first, where `alphas` is a count.
    alphas : int or array-like, default=100
        The alphas, or how many to space geometrically from the least that keeps no column.
    coef_init : array-like of shape (n_features,) or (n_targets, n_features), optional
        Where to start.
    return_n_iter : bool, default=False
    fit_intercept : bool, default=False
        Centre X and y. The intercepts are then ``mean(y) - mean(X) @ coefs``.
    sample_weight : array-like of shape (n_samples,), optional
    positive, tol, max_iter, n_jobs
        As in `Lasso`.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        In falling order.
    coefs : ndarray of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)
    dual_gaps : ndarray of shape (n_alphas,)
    n_iters : list of int
        Only with `return_n_iter`.

    Examples
    --------
    >>> from pared.sparse import lasso_path
    >>> alphas, coefs, gaps = lasso_path([[1, 0], [0, 1]], [4, 2], alphas=[2, 1, 0.5])
    >>> coefs.round(6)
    array([[0., 2., 3.],
           [0., 0., 1.]])
    """
    positive, centre = check_flag(positive, "positive"), check_flag(fit_intercept, "fit_intercept")
    stopping = Stopping(tol, max_iter)
    X, y = check_problem(X, y)
    if positive and y.ndim > 1:
        raise ValueError("positive=True needs a one-dimensional y. Fit each target on its own.")
    start = _check_start(coef_init, (*y.shape[1:], X.shape[1]))

    with single_threaded_blas():
        design = design_of(X, check_weights(sample_weight, len(y)), centre, check_jobs(n_jobs))
        targets, _ = design.target(np.atleast_2d(y.T))
        correlations = np.array([design.correlate(target) for target in targets])
        alphas = alpha_grid(alphas, eps, highest_alpha(correlations, positive))
        if y.ndim == 1:
            solver = next(solvers_for(design, targets, start[None], positive, len(alphas)))
        else:
            solver = JointSolver(design, targets, start)
        coefs = np.empty((len(alphas), *start.shape), X.dtype)
        gaps, n_iters = np.empty(len(alphas)), [0] * len(alphas)
        for place, alpha in enumerate(alphas):
            gaps[place], n_iters[place] = stopping.solve(solver, alpha)
            coefs[place] = solver.coef
    stopping.warn()
    path = alphas, np.moveaxis(coefs, 0, -1), gaps
    return (*path, n_iters) if return_n_iter else path


def highest_alpha(correlations: Floats, positive: bool) -> float:
    """Return the least alpha that keeps no column, given each target's correlation with each."""
    return float((correlations if positive else np.hypot.reduce(np.abs(correlations))).max())


def _check_start(coef_init: Any, shape: tuple[int, ...]) -> Floats:
    if coef_init is None:
        return np.zeros(shape)
    start: Floats = check_array(
        coef_init, dtype=np.float64, order="C", ensure_2d=False, input_name="coef_init"
    )
    if start.shape != shape:
        raise ValueError(f"coef_init has shape {start.shape}, but X and y call for {shape}.")
    return start
