"""Kernel principal component analysis."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import check_array, check_is_fitted

from pared._estimator import check_choice, check_flag, check_jobs, check_number
from pared._maps import OrderedMap
from pared._maps._kernel import Kernel
from pared._numeric import Floats, Matrix, require_memory
from pared._numeric.eigen.scaling import warn_of_missing_axes
from pared._numeric.pairwise import Between, fill_from, project
from pared.reduction._matrix_checks import PairTransformer
from pared.reduction._pair_functions import sparse_rbf
from pared.reduction._pair_scaling import (
    Fitted,
    check_axis_count,
    scale_by_function,
    scale_by_kernel,
    scale_kernel_values,
    scale_points,
)

_KERNELS = ("linear", "poly", "rbf", "sigmoid", "cosine", "precomputed")
_FEW_COLUMNS = 512  # Sparse rows with no more columns are quicker to compare when dense.


class KernelPCA(PairTransformer):
    """Find the principal axes of the rows in the space where a kernel is their dot product.

    An axis that does not exist holds zeros, and there is a warning. The largest coordinate on each
    axis is positive; of those that tie, the first.

    Parameters
    ----------
    n_components : int or None, default=None
        None keeps every axis that exists. Unless the kernel is linear, that takes 48 n² bytes.
    kernel : {"linear", "poly", "rbf", "sigmoid", "cosine", "precomputed"} or callable
        With "precomputed", `fit` takes the kernel matrix, (n_samples, n_samples), and `transform`
        takes the values of new points with the fitted ones, (n_new, n_samples).
    gamma : float or None, default=None
        For "rbf", exp(-gamma ‖x - z‖²), and for "poly" and "sigmoid". None is 1 / n_features.
    degree, coef0 : float, default=3 and 1
        "poly" is (gamma x·z + coef0) ** degree, and "sigmoid" is tanh(gamma x·z + coef0).
    kernel_params : dict or None, default=None
        Further arguments for a callable kernel, which takes two rows and returns a number.
    alpha : float, default=1.0
        The penalty of the kernel ridge regression that `inverse_transform` applies.
    fit_inverse_transform : bool, default=False
        Fit that regression, which takes 16 n² bytes.
    remove_zero_eig : bool, default=False
        Leave out the axes that do not exist, without a warning.
    tol, max_iter, random_state, copy_X
        Accepted as scikit-learn's KernelPCA accepts them, and without effect: the solver always
        runs to full accuracy, nothing is left to chance, and X is never changed.
    n_jobs : int or None, default=None
        Threads for the kernel in `fit`. None is every core, but one for a callable.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        Those of the centred kernel matrix, highest first; zero for an axis that does not exist.
    eigenvectors_ : ndarray of shape (n_samples, n_components)
    X_fit_ : ndarray or sparse array of shape (n_samples, n_features)
    gamma_ : float
    dual_coef_, X_transformed_fit_ : (n_samples, n_features) and (n_samples, n_components)
        The weights and the inputs of the regression, with `fit_inverse_transform`.
    map_ : OrderedMap
        What `transform` applies. A model file can hold it, unless the kernel is a callable or the
        rows were sparse with more than 512 columns.

    Examples
    --------
    >>> from pared.reduction import KernelPCA
    >>> pairs = [[0.0], [0.0], [9.0], [9.0]]
    >>> KernelPCA(1, kernel="rbf").fit(pairs).transform([[0.0], [1.0], [8.0]]).round(3).T
    array([[ 0.707,  0.26 , -0.26 ]])
    """

    map_: OrderedMap

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Callable[..., float] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        tol: float = 0,
        max_iter: int | None = None,
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.tol = tol
        self.max_iter = max_iter
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the axes of rows X, (n_samples, n_features), or of a kernel matrix."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the coordinates of X, (n_samples, n_components)."""
        return self._fit(X)

    def inverse_transform(self, X: Any) -> Any:
        """Return rows, (n_samples, n_features), near coordinates X, (n_samples, n_components).

        They come from a kernel ridge regression (Bakır, Weston and Schölkopf, 2004).
        """
        check_is_fitted(self)
        if not (self.fit_inverse_transform and hasattr(self, "dual_coef_")):
            raise NotFittedError("inverse_transform needs a fit with fit_inverse_transform=True.")
        coordinates = check_array(X, dtype=[np.float64, np.float32])
        fill = fill_from(self._function(), self.X_transformed_fit_)
        rows = project(fill, coordinates, np.zeros(len(self.dual_coef_)), self.dual_coef_.T)
        return rows.astype(coordinates.dtype, copy=False)

    def _fit(self, X: Any) -> Any:
        rows = self._validate_rows(X, reset=True, check_finite=self.kernel != "precomputed")
        self._check_parameters(rows)
        n_rows, n_columns = rows.shape
        most = min(n_rows, n_columns) if self.kernel == "linear" else n_rows
        count = most if self.n_components is None else check_axis_count(self.n_components, n_rows)
        self.gamma_ = 1 / n_columns if self.gamma is None else check_number(self.gamma, "gamma")
        self.X_fit_: Any = rows if self.kernel == "precomputed" else rows.astype(np.float64)

        fitted = self._scale(self.X_fit_, count)
        if self.n_components is None or self.remove_zero_eig:
            count = fitted.n_axes
        warn_of_missing_axes(fitted.n_axes, count)
        coordinates = np.ascontiguousarray(fitted.coordinates[:, :count])
        if self.fit_inverse_transform:
            self._fit_inverse(coordinates)

        self.map_ = fitted.map.leading(count)
        exists = np.arange(count) < fitted.n_axes
        self.eigenvalues_ = np.where(exists, fitted.eigenvalues[:count], 0.0)
        self.eigenvectors_ = coordinates / np.sqrt(np.where(exists, self.eigenvalues_, 1.0))
        return coordinates.astype(rows.dtype)

    def _check_parameters(self, rows: Matrix) -> None:
        if not callable(self.kernel):
            check_choice(self.kernel, "kernel", _KERNELS)
        check_number(self.degree, "degree")
        check_number(self.coef0, "coef0", at_least=-math.inf)
        check_number(self.alpha, "alpha")
        check_flag(self.remove_zero_eig, "remove_zero_eig")
        check_flag(self.fit_inverse_transform, "fit_inverse_transform")
        check_jobs(self.n_jobs)
        if self.fit_inverse_transform:
            if self.kernel == "precomputed" or isinstance(rows, csr_array):
                raise ValueError(
                    "Cannot fit_inverse_transform with a precomputed kernel or sparse X."
                )
            job = f"The inverse transform of {len(rows):,} rows"
            require_memory(16 * len(rows) ** 2, job, "Set fit_inverse_transform=False.")

    def _scale(self, rows: Any, count: int) -> Fitted:
        if self.kernel == "linear":
            return scale_points(rows, count)
        if self.kernel == "precomputed":
            return scale_kernel_values(rows, count, self.n_jobs)
        if callable(self.kernel):
            return scale_by_function(self._function(), rows, count, self.n_jobs or 1)
        if isinstance(rows, csr_array) and rows.shape[1] > _FEW_COLUMNS:
            between = sparse_rbf(rows, self.gamma_) if self.kernel == "rbf" else self._function()
            return scale_by_function(between, rows, count, self.n_jobs)
        dense = rows.toarray() if isinstance(rows, csr_array) else rows
        kernel = Kernel(self.kernel, self.gamma_, float(self.degree), float(self.coef0))
        return scale_by_kernel(kernel, dense, count, self.n_jobs)

    def _function(self) -> Between:
        named = {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}
        parameters = (self.kernel_params or {}) if callable(self.kernel) else named
        return partial(pairwise_kernels, metric=self.kernel, filter_params=True, **parameters)

    def _fit_inverse(self, coordinates: Floats) -> None:
        values = self._function()(coordinates, coordinates)
        values.flat[:: len(values) + 1] += self.alpha
        self.dual_coef_ = scipy.linalg.solve(values, self.X_fit_, assume_a="pos", overwrite_a=True)
        self.X_transformed_fit_ = coordinates

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags
