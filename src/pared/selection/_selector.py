"""What every selector shares: the columns that it keeps, and the rule that picks them."""

import math
import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import assert_all_finite, get_tags
from sklearn.utils.validation import check_is_fitted

from pared._estimator import check_count, check_number, validate_columns, validate_matrix
from pared._maps import ColumnSubset
from pared._numeric import Bools, Floats


class Selector(SelectorMixin, BaseEstimator):
    """A supervised selector, whose `fit` leaves the chosen columns in `map_`."""

    map_: ColumnSubset

    def transform(self, X: Any) -> Any:
        """Return the chosen columns of X, as they are.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray or sparse matrix of shape (n_rows, n_kept)
            Under `set_output`, a frame, whose columns keep their types.
        """
        if not hasattr(self, "map_"):
            check_is_fitted(self, "map_")
        if self.map_.n_outputs == 0:
            warnings.warn("No column was selected. Lower threshold or alpha.", stacklevel=3)
        if hasattr(X, "columns"):
            validate_columns(self, X, reset=False)
            return self._columns_of_frame(X)
        X = validate_matrix(self, X, reset=False, dtype=None, accept_sparse="csr")
        if not get_tags(self).input_tags.allow_nan:
            assert_all_finite(X, input_name="X")
        return self.map_(X) if isinstance(X, np.ndarray) else X[:, self.map_.columns]

    def _columns_of_frame(self, frame: Any) -> Any:
        """Choose before converting, so that a text column left out does not spoil the others."""
        library = "pandas" if hasattr(frame, "iloc") else "polars"
        kept = (frame.iloc if library == "pandas" else frame)[:, self.map_.columns]
        chosen = getattr(self, "_sklearn_output_config", {})
        wanted = chosen.get("transform", get_config()["transform_output"])
        if wanted == library:
            return kept
        if library == "polars" and any(dtype.is_temporal() for dtype in kept.dtypes):
            return np.array(kept.rows(), object)  # Polars cannot put dates beside numbers itself.
        return kept.to_numpy()

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "map_")
        mask = np.zeros(self.map_.n_inputs, bool)
        mask[self.map_.columns] = True
        return mask

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def columns_wanted(n_features_to_select: Any, n_columns: int) -> int | None:
    """Return the number of columns that a count or a share stands for, at most all of them."""
    if n_features_to_select is None:
        return None
    if isinstance(n_features_to_select, Integral):
        return min(check_count(n_features_to_select, "n_features_to_select"), n_columns)
    if not isinstance(n_features_to_select, Real) or not 0 < float(n_features_to_select) <= 1:
        raise ValueError(
            "n_features_to_select must be a count, a share above 0 and at most 1, or None; "
            f"got {n_features_to_select!r}."
        )
    return max(1, round(float(n_features_to_select) * n_columns))


class Cutoff:
    """Keeps the highest scores: so many, those that reach a threshold, or both.

    With neither, it keeps the positive scores, or the best one if there is none.
    Of columns with equal scores the first is preferred.
    """

    def __init__(self, n_features_to_select: Any, threshold: Any, n_columns: int) -> None:
        self._count = columns_wanted(n_features_to_select, n_columns)
        self._threshold = (
            None if threshold is None else check_number(threshold, "threshold", at_least=-math.inf)
        )

    def __call__(self, scores: Floats) -> ColumnSubset:
        """Return the columns to keep, in their own order."""
        best = np.argsort(-scores, kind="stable")[: self._count]
        if self._threshold is not None:
            best = best[scores[best] >= self._threshold]
        elif self._count is None:
            best = best[: max(1, np.count_nonzero(scores > 0))]
        return ColumnSubset(len(scores), np.sort(best))
