"""Classical multidimensional scaling."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from pared._maps import OrderedMap
from pared._maps._kernel import Kernel
from pared._numeric import require_memory
from pared._numeric.eigen.scaling import warn_of_missing_axes
from pared.reduction._matrix_checks import PairTransformer, check_squarable
from pared.reduction._pair_functions import EUCLIDEAN_NAMES, Metric
from pared.reduction._pair_scaling import (
    Fitted,
    check_axis_count,
    scale_by_function,
    scale_by_kernel,
    scale_distances,
    scale_points,
)

_MANHATTAN_NAMES = ("manhattan", "cityblock", "l1")


class ClassicalMDS(PairTransformer):
    """Find coordinates whose Euclidean distances come nearest to the given distances.

    The axes are those of the highest eigenvalues, by value and not by size, of the doubly centred
    squared distances. An axis that does not exist holds zeros, and there is a warning. The largest
    coordinate on each axis is positive; of those that tie, the first.

    Parameters
    ----------
    n_components : int, default=2
    metric : str or callable, default="euclidean"
        Any that `sklearn.metrics.pairwise_distances` takes. With "precomputed", `fit` takes a
        matrix of distances, (n_samples, n_samples), and `transform` takes the distances from new
        points to the fitted ones, (n_new, n_samples).
    metric_params : dict or None, default=None
        Further arguments for the metric.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    eigenvalues_ : ndarray of shape (n_components,)
        Highest first. A negative one shows that the distances are not Euclidean.
    dissimilarity_matrix_ : ndarray of shape (n_samples, n_samples)
        The distances. Unless they were given, they are found again each time that this is read.
    map_ : OrderedMap
        What `transform` applies. A model file can hold it for Euclidean, Manhattan and
        precomputed distances.

    Examples
    --------
    >>> from pared.reduction import ClassicalMDS
    >>> mds = ClassicalMDS(1, metric="precomputed").fit([[0, 1, 5], [1, 0, 4], [5, 4, 0]])
    >>> mds.embedding_.T
    array([[-2., -1.,  3.]])
    >>> mds.transform([[3, 2, 2]])
    array([[1.]])
    """

    map_: OrderedMap

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.metric_params = metric_params

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed rows X, (n_samples, n_features), or a matrix of distances."""
        is_given = self.metric == "precomputed"
        rows = self._validate_rows(X, reset=True, check_finite=not is_given)
        assert isinstance(rows, np.ndarray)
        count = check_axis_count(self.n_components, len(rows))
        if not isinstance(self.metric_params, dict | None):
            raise ValueError(f"metric_params must be a dict or None; got {self.metric_params!r}.")

        if is_given:
            self._rows, self._metric = rows, None
            fitted = scale_distances(rows, count)
        else:
            self._rows = np.array(rows, np.float64, order="C")
            self._metric = Metric(self.metric, self.metric_params, self._rows)
            fitted = self._scale_rows(self._metric, count)
        warn_of_missing_axes(fitted.n_axes, count)

        self.map_ = fitted.map
        self.embedding_ = fitted.coordinates.astype(rows.dtype, copy=False)
        self.eigenvalues_ = fitted.eigenvalues
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return `embedding_`, (n_samples, n_components)."""
        return self.fit(X).embedding_

    @property
    def dissimilarity_matrix_(self) -> NDArray[Any]:
        check_is_fitted(self)
        if self._metric is None:
            return self._rows
        size = len(self._rows)
        require_memory(8 * size**2, f"The distances of {size:,} rows", "Fit fewer rows.")
        return self._metric.distances(self._rows, self._rows)

    def _scale_rows(self, metric: Metric, count: int) -> Fitted:
        if self.metric in EUCLIDEAN_NAMES and not self.metric_params:
            return scale_points(self._rows, count)
        if self.metric in _MANHATTAN_NAMES and not self.metric_params:
            check_squarable(
                sum(self._rows.max(axis=0).tolist()) - sum(self._rows.min(axis=0).tolist())
            )
            return scale_by_kernel(Kernel("squared-manhattan"), self._rows, count)
        n_jobs = 1 if callable(self.metric) else None
        return scale_by_function(metric.squares, self._rows, count, n_jobs, squared_distances=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
