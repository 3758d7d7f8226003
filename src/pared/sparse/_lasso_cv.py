"""The Lasso, with its alpha chosen by cross-validation."""

from typing import Any, Self

import numpy as np

from pared._estimator import check_flag, check_jobs, split_rows
from pared._numeric import single_threaded_blas
from pared.sparse._cross_validation import Trial, cross_validation
from pared.sparse._inputs import alpha_grid, check_problem, check_weights, require_weight
from pared.sparse._lasso_path import highest_alpha
from pared.sparse._linear_model import LinearModel
from pared.sparse._solver import Stopping


class LassoCV(LinearModel):
    """The Lasso at the alpha with the least held-out squared error. Of ties, the largest wins.

    Parameters
    ----------
    eps : float, default=1e-3
        The last alpha over the first, where `alphas` is a count.
    alphas : int or array-like, default=100
        The alphas, or how many to space geometrically from the least that keeps no column.
    cv : int, splitter or iterable of (train, test), optional
        None is five. A number means folds of consecutive rows or, given `groups`, of whole groups.
    fit_intercept, max_iter, tol, positive, random_state, n_jobs
        As in `Lasso`.

    Attributes
    ----------
    alpha_ : float
    alphas_ : ndarray of shape (n_alphas,)
        In falling order.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
    coef_, intercept_, dual_gap_, n_iter_
        As in `Lasso`, from a fit to all rows at `alpha_`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from pared.sparse import LassoCV
    >>> model = LassoCV().fit(*load_diabetes(return_X_y=True))
    >>> round(model.alpha_, 4), model.mse_path_.shape
    (0.0038, (100, 5))
    """

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit X, (n_samples, n_features), to y, (n_samples,). `groups` goes to the splitter."""
        centre = check_flag(self.fit_intercept, "fit_intercept")
        positive = check_flag(self.positive, "positive")
        stopping = Stopping(self.tol, self.max_iter)
        X, y = check_problem(X, y, self, multi_output=False)
        weights = check_weights(sample_weight, len(y))
        folds = split_rows(self.cv, X, y, groups, stratify=False)
        require_weight(folds, weights)
        trial = Trial(X, y, weights, folds, centre, positive, stopping, check_jobs(self.n_jobs))

        with single_threaded_blas():
            validation = cross_validation(trial, len(alpha_grid(self.alphas, self.eps, 1.0)))
            highest = highest_alpha(validation.correlations(), positive)
            self.alphas_ = alpha_grid(self.alphas, self.eps, highest)
            self.mse_path_ = np.column_stack(validation.errors(self.alphas_))
            self.alpha_ = float(self.alphas_[self.mse_path_.mean(axis=1).argmin()])
            solver, x_means, y_mean = validation.final_solver()
            self.dual_gap_, self.n_iter_ = stopping.solve(solver, self.alpha_)
        stopping.warn()
        self._keep_solution(solver.coef, x_means, y_mean, X.dtype)
        return self
