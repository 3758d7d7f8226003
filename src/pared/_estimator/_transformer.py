"""The base of every estimator whose `transform` is a fitted map."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import assert_all_finite, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pared._maps import LinearMap, Map
from pared._numeric import Matrix

_FLOATS = (np.float64, np.float32)


class MapTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Gives `transform`, names of output columns and `set_output` to a `fit` that sets `map_`.

    Coordinates have the dtype of the rows: float32 for float32, else float64. A subclass whose
    map takes sparse rows says so in `input_tags.sparse`.
    """

    map_: Map

    def transform(self, X: Any) -> Any:
        """Return the coordinates, (n_samples, n_components), of rows, (n_samples, n_features)."""
        if not hasattr(self, "map_"):
            check_is_fitted(self, "map_")
        # A linear map carries NaN and infinity into its result, which saves a pass over the rows.
        spreads_nan = isinstance(self.map_, LinearMap) and self.map_.n_outputs > 0
        rows = self._validate_rows(X, reset=False, check_finite=not spreads_nan)
        if rows.shape[1] != self.map_.n_inputs:  # Kernels check no bounds.
            raise NotFittedError("The last call of fit failed, on other columns. Fit again.")
        coordinates = self.map_(rows).astype(rows.dtype, copy=False)
        if not np.isfinite(coordinates).all():
            self._require_finite(rows)
            raise ValueError(f"The coordinates of X are too large for {rows.dtype}. Scale X down.")
        return coordinates

    def _validate_rows(self, X: Any, *, reset: bool, check_finite: bool = True) -> Matrix:
        """Return X as float32 or float64, in any memory order or as CSR. It may be X itself.

        `reset` records the number and names of the columns, as `fit` must; else they are checked.
        """
        rows: Matrix
        if self._needs_no_conversion(X) and (reset or X.shape[1] == self.n_features_in_):
            self.n_features_in_: int = X.shape[1]
            rows = X
        else:
            sparse = "csr" if get_tags(self).input_tags.sparse else False
            rows = validate_data(
                self, X, reset=reset, dtype=_FLOATS, accept_sparse=sparse, ensure_all_finite=False
            )
            if issparse(rows):
                rows = _without_repeated_cells(csr_array(rows))
        if check_finite:
            self._require_finite(rows)
        return rows

    def _needs_no_conversion(self, X: Any) -> bool:
        """For such input, scikit-learn's validation would take longer than mapping a row does."""
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _FLOATS
        return is_plain and not hasattr(self, "feature_names_in_")

    def _require_finite(self, rows: Matrix) -> None:
        values = rows.data if isinstance(rows, csr_array) else rows
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.isfinite(values.sum()):
                assert_all_finite(values, input_name="X")

    @property
    def _n_features_out(self) -> int:
        return self.map_.n_outputs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "map_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _without_repeated_cells(rows: csr_array) -> csr_array:
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows
