"""What Lasso and LassoCV share once they are fitted."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from pared._estimator import validate_matrix
from pared._numeric import Floats, map_blocks

_BLOCK_CELLS = 2**17


class LinearModel(RegressorMixin, BaseEstimator):
    coef_: Any
    intercept_: Any
    n_jobs: int | None

    def predict(self, X: Any) -> Any:
        """Return (n_samples,) or (n_samples, n_targets) predictions for (n_samples, n_features)."""
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        X = validate_matrix(self, X, reset=False, accept_sparse=("csr", "csc", "coo"))
        is_mixed = isinstance(X, np.ndarray) and X.dtype != self.coef_.dtype
        predictions = self._apply_in_blocks(X) if is_mixed else self._apply(X)
        # NaN and infinity reach the predictions, which saves a pass over X.
        if not np.isfinite(predictions).all():
            assert_all_finite(X, input_name="X")
        return predictions

    @property
    def sparse_coef_(self) -> csr_array:
        """`coef_` as a sparse array of shape (n_targets, n_features)."""
        return csr_array(np.atleast_2d(self.coef_))

    @np.errstate(invalid="ignore")
    def _apply(self, rows: Any) -> Any:
        return rows @ self.coef_.T + self.intercept_

    def _apply_in_blocks(self, X: Any) -> Any:
        """NumPy would convert the whole of X to the coefficients' type first."""

        def of_rows(start: int, stop: int) -> Any:
            return self._apply(X[start:stop])

        block_rows = 1 + _BLOCK_CELLS // X.shape[1]
        return np.concatenate(map_blocks(of_rows, len(X), block_rows, self.n_jobs))

    def _keep_solution(self, coef: Floats, x_means: Floats, y_means: Any, dtype: Any) -> None:
        self.coef_ = coef.astype(dtype)
        # From the rounded coefficients, or a large mean would magnify their rounding.
        self.intercept_ = (y_means - self.coef_ @ x_means).astype(dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
