"""The Lasso at one alpha."""

from typing import Any, Self

import numpy as np

from pared._estimator import check_flag, check_jobs, check_number
from pared._numeric import Floats, single_threaded_blas
from pared.sparse._inputs import check_problem, check_weights
from pared.sparse._linear_model import LinearModel
from pared.sparse._solver import Stopping, design_of, solvers_for


class Lasso(LinearModel):
    """Least squares with an L1 penalty, which sets the coefficients of weak columns to zero.

    Minimises ``‖y − Xw − b‖² / (2 n_samples) + alpha ‖w‖₁``, for each target on its own.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty. 0 gives least squares.
    fit_intercept : bool, default=True
        Whether to fit b, which is not penalised.
    max_iter : int, default=1000
        The most iterations. Each is a round of the exact method or ten sweeps of descent.
    tol : float, default=1e-4
        Stop once the duality gap is at most this share of the centred target's mean square.
    warm_start : bool, default=False
        Start from the last fit's coefficients, if they have the right shape.
    positive : bool, default=False
        Allow no negative coefficient.
    random_state : optional
        Accepted as in scikit-learn. The solver draws no random numbers.
    n_jobs : int, optional
        The number of threads. None is every core.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    dual_gap_ : float or ndarray of shape (n_targets,)
        The objective is within this of its minimum.
    n_iter_ : int or list of int

    Examples
    --------
    >>> from pared.sparse import Lasso
    >>> model = Lasso(alpha=0.1).fit([[0, 1], [1, 0], [2, 1]], [0, 1, 2])
    >>> model.coef_.round(2), round(float(model.intercept_), 2)
    (array([0.85, 0.  ]), 0.15)
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit X, (n_samples, n_features), to y, (n_samples,) or (n_samples, n_targets)."""
        alpha = check_number(self.alpha, "alpha")
        centre = check_flag(self.fit_intercept, "fit_intercept")
        positive = check_flag(self.positive, "positive")
        stopping = Stopping(self.tol, self.max_iter)
        X, y = check_problem(X, y, self)
        weights = check_weights(sample_weight, len(y))

        with single_threaded_blas():
            design = design_of(X, weights, centre, check_jobs(self.n_jobs))
            targets, y_means = design.target(np.atleast_2d(y.T))
            coef = self._start((len(targets), design.n_columns))
            outcomes = []
            for row, solver in enumerate(solvers_for(design, targets, coef, positive, n_alphas=1)):
                outcomes.append(stopping.solve(solver, alpha))
                coef[row] = solver.coef
        stopping.warn()

        is_single = len(targets) == 1
        y_means = y_means.reshape(y.shape[1:])
        self._keep_solution(coef[0] if is_single else coef, design.means, y_means, X.dtype)
        gaps, n_iters = zip(*outcomes, strict=True)
        self.dual_gap_ = gaps[0] if is_single else np.array(gaps)
        self.n_iter_ = n_iters[0] if is_single else list(n_iters)
        return self

    def _start(self, shape: tuple[int, int]) -> Floats:
        if check_flag(self.warm_start, "warm_start") and hasattr(self, "coef_"):
            start: Floats = np.array(self.coef_, np.float64, ndmin=2, order="C")
            if start.shape == shape:
                return start
        return np.zeros(shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
