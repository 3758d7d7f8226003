"""What the four learners share: checks, the fitted map, and the views of it."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from pared._estimator import (
    MapTransformer,
    check_count,
    check_flag,
    check_jobs,
    check_number,
    class_codes,
)
from pared._maps import LinearMap
from pared._numeric import Floats, Ints, require_memory
from pared._numeric.eigen import with_standard_signs
from pared.metric._descent import Descent, Objective, descend
from pared.metric._diagonal_map import DiagonalMap
from pared.metric._frames import ScaledColumns


class MetricLearner(MapTransformer):
    """Learns a factor on scaled columns, and keeps it as a map of the raw ones."""

    map_: LinearMap | DiagonalMap
    diagonal: bool
    rescale: bool
    max_iter: int
    tol: float
    verbose: bool
    n_jobs: int | None

    @property
    def components_(self) -> Floats:
        """L, (n_components, n_features), whose LᵀL is the metric's matrix."""
        check_is_fitted(self)
        if isinstance(self.map_, LinearMap):
            return self.map_.axes
        self._require_room_for_a_square()
        return np.diag(self.map_.factors)

    @property
    def mahalanobis_matrix_(self) -> Floats:
        """M, (n_features, n_features), which is positive semi-definite."""
        components = self.components_
        if isinstance(self.map_, DiagonalMap):
            return components**2
        self._require_room_for_a_square()
        return components.T @ components

    @property
    def weights_(self) -> Floats:
        """The diagonal of M, (n_features,)."""
        check_is_fitted(self)
        if isinstance(self.map_, LinearMap):
            weights: Floats = np.sum(self.map_.axes**2, axis=0)
            return weights
        return self.map_.factors**2

    def pair_distances(self, A: Any, B: Any) -> Floats:
        """Return the distance, (n_pairs,), from each row of A to the same row of B.

        Both have the shape (n_pairs, n_features).
        """
        check_is_fitted(self)
        first, second = (self._validate_rows(X, reset=False).astype(np.float64) for X in (A, B))
        check_consistent_length(first, second)
        distances: Floats = np.linalg.norm(self.map_(first) - self.map_(second), axis=1)
        return distances

    def _require_room_for_a_square(self) -> None:
        width = self.n_features_in_
        require_memory(
            8 * width**2, f"A {width:,} × {width:,} matrix", "Use transform or weights_."
        )

    def _checked_rows(self, X: Any) -> NDArray[Any]:
        """Check the shared parameters too, and forget an earlier fit."""
        if hasattr(self, "map_"):
            del self.map_
        check_flag(self.diagonal, "diagonal")
        check_flag(self.rescale, "rescale")
        check_count(self.max_iter, "max_iter")
        check_number(self.tol, "tol")
        check_jobs(self.n_jobs)
        return np.asarray(self._validate_rows(X, reset=True))

    def _checked_labels(self, y: Any, rows: NDArray[Any]) -> Ints:
        """Return each row's class as a code."""
        name = type(self).__name__
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        check_consistent_length(rows, y)
        classes, labels = class_codes(y)
        if len(classes) == 1:
            raise ValueError(f"y has one class, and {name} needs two or more to tell apart.")
        if len(classes) == len(labels):
            raise ValueError(
                f"Each row is a class of its own, and {name} needs rows that share one."
            )
        return labels

    def _checked_rank(self, n_components: int | None) -> int | None:
        if n_components is None:
            return None
        if check_count(n_components, "n_components") > self.n_features_in_:
            raise ValueError(
                f"n_components={n_components} is more than X has: n_features={self.n_features_in_}."
            )
        return int(n_components)

    def _descend(self, objective: Objective, start: Floats) -> Descent:
        descent = descend(objective, start, self.max_iter, self.tol, self.verbose)
        self.n_iter_, self.objective_ = descent.n_iter, descent.value
        if not descent.converged:
            warnings.warn(
                f"{type(self).__name__} was still improving after max_iter={self.max_iter} "
                "iterations. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return descent

    def _keep(self, columns: ScaledColumns, factor: Floats, rank: int | None = None) -> None:
        """Set the map from a factor for the scaled columns."""
        self.scale_ = columns.scale
        varying = np.isfinite(columns.scale)
        if factor.ndim == 1 and rank is None:
            factors = np.zeros(len(varying))
            factors[varying] = np.abs(factor)
            self.map_ = DiagonalMap(columns.center, factors / columns.scale)
            return
        if factor.ndim == 1:
            leading = _leading_columns(factor, columns.values, rank)
        else:
            leading = _by_falling_variance(factor, columns.values)
        axes = np.zeros((rank or min(len(columns.values), len(varying)), len(varying)))
        axes[: len(leading), varying] = leading
        self.map_ = LinearMap(columns.center, axes / columns.scale)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _leading_columns(factor: Floats, rows: Floats, count: int | None) -> Floats:
    """Return the rows of a diagonal factor whose outputs vary most."""
    kept = np.argsort(-(factor**2) * rows.var(axis=0), kind="stable")[:count]
    leading: Floats = np.abs(factor) * (kept[:, None] == np.arange(len(factor)))
    return leading


def _by_falling_variance(factor: Floats, rows: Floats) -> Floats:
    """Rotate the outputs, which changes no distance, onto their principal axes."""
    points = rows @ factor.T
    points -= points.mean(axis=0)
    return with_standard_signs(np.linalg.eigh(points.T @ points)[1].T[::-1] @ factor)
