"""Selection by an L1 penalty."""

from typing import Any, Self

import numpy as np

from pared._estimator import check_number, split_rows, validate_matrix
from pared._maps import ColumnSubset
from pared._numeric import Floats, single_threaded_blas
from pared.selection._selector import Selector, columns_wanted
from pared.selection._target import Target, read_target
from pared.sparse import LassoCV
from pared.sparse._classes import class_solvers, cross_validated_alpha
from pared.sparse._inputs import MATRIX_RULES, check_weights, require_weight
from pared.sparse._ranking import Path, standardised
from pared.sparse._solver import Stopping, design_of, solvers_for

# Where a path ends, as a share of its first alpha. Logistic models diverge sooner.
_DEPTH = {"regression": 1e-6, "classification": 1e-3}


class LassoSelector(Selector):
    """Keeps the columns that an L1-penalised linear model uses.

    The model is the Lasso for a numeric target. For classes it is logistic, each class against
    the rest. Columns are standardised first, so that their units decide nothing.

    Parameters
    ----------
    n_features_to_select : int or float, optional
        Keep so many columns, or this share: the first to enter as the penalty falls.
    alpha : float, optional
        Keep the columns in use at this penalty. With neither this nor `n_features_to_select`,
        cross-validation chooses it, and at least one column is kept.
    task : {"auto", "classification", "regression"}, default="auto"
    cv : int, splitter or iterable of (train, test), default=5
        A number means folds of consecutive rows or, given `groups`, of whole groups. They are
        stratified for classes.
    tol, max_iter
        As in `pared.sparse.Lasso`.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features,)
        Column indices, best first: by order of entry under `n_features_to_select`, else by size of
        coefficient. The unused follow, nearest to entering first.
    task_ : {"classification", "regression"}
    alpha_ : float
        The penalty at which the path stopped.
    coef_ : ndarray of shape (n_models, n_features)
        On standardised columns, at `alpha_`. There is one model, or one for each of many classes.
    dual_gap_ : ndarray of shape (n_models,)
    n_iter_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from pared.selection import LassoSelector
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> LassoSelector(n_features_to_select=3).fit(X, y).get_feature_names_out().tolist()
    ['bmi', 'bp', 's5']
    """

    def __init__(
        self,
        n_features_to_select: float | None = None,
        *,
        alpha: float | None = None,
        task: str = "auto",
        cv: Any = 5,
        tol: float = 1e-4,
        max_iter: int = 1000,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.alpha = alpha
        self.task = task
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose among the columns of X, (n_samples, n_features). `groups` goes to the splitter."""
        if self.alpha is not None and self.n_features_to_select is not None:
            raise ValueError("Pass alpha or n_features_to_select, not both.")
        stopping = Stopping(self.tol, self.max_iter)
        X = validate_matrix(self, X, reset=True, **MATRIX_RULES)
        count = columns_wanted(self.n_features_to_select, X.shape[1])
        target = read_target(y, X.shape[0], self.task)
        weights = check_weights(sample_weight, X.shape[0])

        with single_threaded_blas():
            X = standardised(X, weights)
            path = _start_path(X, target, weights, stopping)
            if count is not None:
                self.ranking_ = path.rank_by_entry(path.highest * _DEPTH[target.task], count)
            else:
                alpha = self._choose_alpha(X, target, weights, groups, path, stopping)
                self.ranking_ = path.rank_by_size(alpha)
        stopping.warn()

        self.task_, self.alpha_ = target.task, path.alpha
        self.coef_, self.dual_gap_, self.n_iter_ = path.coef, path.gaps, path.n_iter
        columns = np.flatnonzero(path.coef.any(axis=0))
        if count is not None or (self.alpha is None and len(columns) == 0):
            columns = np.sort(self.ranking_[: count or 1])
        self.map_ = ColumnSubset(X.shape[1], columns)
        return self

    def _choose_alpha(
        self,
        X: Any,
        target: Target,
        weights: Floats,
        groups: Any,
        path: Path,
        stopping: Stopping,
    ) -> float:
        if self.alpha is not None:
            return check_number(self.alpha, "alpha", strictly=True)
        y, is_classes = target.values, target.task == "classification"
        folds = split_rows(self.cv, X, y, groups, stratify=is_classes)
        require_weight(folds, weights)
        if is_classes:
            span = path.highest, path.highest * _DEPTH[target.task]
            return cross_validated_alpha(X, y, weights, folds, span, stopping)
        return LassoCV(cv=folds, tol=self.tol, max_iter=self.max_iter).fit(X, y, weights).alpha_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _start_path(X: Any, target: Target, weights: Floats, stopping: Stopping) -> Path:
    if target.task == "classification":
        solvers = class_solvers(X, target.values, weights)
        if not solvers:
            raise ValueError("Only 1 class has any sample_weight, so no column can explain y.")
        return Path(solvers, np.array([each.curvature for each in solvers]), stopping)
    design = design_of(X, weights, centre=True)
    targets, _ = design.target(target.values[None])
    # Most paths stop early, so they are worth the Gram matrix of only a few solutions.
    lasso = solvers_for(design, targets, np.zeros((1, X.shape[1])), positive=False, n_alphas=4)
    return Path(list(lasso), np.ones(1), stopping)
