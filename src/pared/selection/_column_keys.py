"""The ways in which users name columns."""

from functools import cached_property
from typing import Any

import numpy as np

from pared._numeric import Bools, Ints


class ColumnKeys:
    """Finds columns of a user's X, which has names if it is a frame."""

    def __init__(self, X: Any, n_columns: int) -> None:
        self._X, self.n_columns = X, n_columns

    def places(self, keys: Any, parameter: str) -> Ints:
        """Return the distinct columns, in rising order, for a mask or a list of places or names."""
        chosen = np.asarray(list(keys) if isinstance(keys, set | frozenset) else keys)
        if chosen.ndim != 1 or (chosen.dtype == bool and len(chosen) != self.n_columns):
            raise ValueError(
                f"{parameter} must be a mask of {self.n_columns} booleans, or a list of places or "
                f"of names; got {keys!r}."
            )
        if chosen.dtype == bool:
            return np.flatnonzero(chosen)
        by_place = chosen.dtype.kind in "iu"
        for key in chosen.tolist():
            if key not in (range(self.n_columns) if by_place else self._names):
                raise ValueError(f"{parameter} holds {key!r}, which is not a column of X.")
        found = chosen if by_place else [self._names[key] for key in chosen.tolist()]
        return np.unique(np.asarray(found, np.int64))

    def categories(self, categorical_features: Any) -> Bools:
        """Return a mask for None, for "all", or for what `places` takes."""
        is_all = isinstance(categorical_features, str) and categorical_features == "all"
        mask = np.full(self.n_columns, is_all)
        if not is_all and categorical_features is not None:
            mask[self.places(categorical_features, "categorical_features")] = True
        return mask

    @cached_property
    def _names(self) -> dict[Any, int]:
        return {name: place for place, name in enumerate(getattr(self._X, "columns", ()))}
