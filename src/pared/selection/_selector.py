"""What every selector shares: the columns that it keeps, and the rule that picks them."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from pared._estimator import check_count, check_number
from pared._maps import ColumnSubset
from pared._numeric import Bools, Floats


class Selector(SelectorMixin, BaseEstimator):
    """A supervised selector, whose `fit` leaves the chosen columns in `map_`."""

    map_: ColumnSubset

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
