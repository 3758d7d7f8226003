"""The base of every estimator whose `transform` is a fitted map."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from pared._estimator._rows import require_finite, validate_rows
from pared._maps import LinearMap, Map
from pared._numeric import Matrix


class MapTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Gives `transform`, names of output columns and `set_output` to a `fit` that sets `map_`.

    Coordinates have the dtype of the rows: float32 for float32, else float64. A subclass whose
    map takes sparse rows says so in `input_tags.sparse`.
    """

    map_: Map
    n_features_in_: int

    def transform(self, X: Any) -> Any:
        """Return the coordinates, (n_samples, n_components), of rows, (n_samples, n_features)."""
        if not hasattr(self, "map_"):
            check_is_fitted(self, "map_")
        # A linear map carries NaN and infinity into its result, which saves a pass over the rows.
        spreads_nan = isinstance(self.map_, LinearMap) and self.map_.n_outputs > 0
        rows = self._validate_rows(X, reset=False, check_finite=not spreads_nan)
        if rows.shape[1] != self.map_.n_inputs:  # Kernels check no bounds.
            raise NotFittedError("The last call of fit failed, on other columns. Fit again.")
        return self._coordinates(rows)

    def _coordinates(self, rows: Matrix) -> Any:
        coordinates = self.map_(rows).astype(rows.dtype, copy=False)
        if not np.isfinite(coordinates).all():
            require_finite(rows)
            raise ValueError(f"The coordinates of X are too large for {rows.dtype}. Scale X down.")
        return coordinates

    def _validate_rows(self, X: Any, *, reset: bool, check_finite: bool = True) -> Matrix:
        rows = validate_rows(self, X, reset=reset)
        if check_finite:
            require_finite(rows)
        return rows

    @property
    def _n_features_out(self) -> int:
        return self.map_.n_outputs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "map_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
