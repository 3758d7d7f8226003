"""Ridge regression at many alphas."""

import warnings
from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.exceptions import ConvergenceWarning

from pared._estimator import check_flag
from pared._numeric import Floats, single_threaded_blas
from pared.sparse._inputs import alpha_grid, check_problem, check_weights
from pared.sparse._solver import DenseDesign, SparseDesign, design_of, require_finite

_RELATIVE_RESIDUAL = 1e-11
_QR_BLOCK = 32


def ridge_path(
    X: Any,
    y: Any,
    *,
    eps: float = 1e-6,
    alphas: Any = 100,
    fit_intercept: bool = False,
    sample_weight: Any = None,
) -> tuple[Floats, Any]:
    """Minimise ``‖y − Xw‖² + alpha ‖w‖²``, as scikit-learn's `Ridge` does, at each of many alphas.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
    eps : float, default=1e-6
        The last alpha over the first, where `alphas` is a count.
    alphas : int or array-like, default=100
        The alphas, or how many to space geometrically from ten times the sum of the squares of X,
        where less than a tenth of a degree of freedom is left. 0 gives least squares.
    fit_intercept : bool, default=False
        Centre X and y. The intercepts are then ``mean(y) - mean(X) @ coefs``.
    sample_weight : array-like of shape (n_samples,), optional
        Multiplies each row's squared error.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        In falling order.
    coefs : ndarray of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)

    Examples
    --------
    >>> from pared.sparse import ridge_path
    >>> alphas, coefs = ridge_path([[1, 0], [0, 1]], [4, 2], alphas=[3, 1, 0])
    >>> coefs.round(6)
    array([[1. , 2. , 4. ],
           [0.5, 1. , 2. ]])
    """
    X, y = check_problem(X, y)
    weights = check_weights(sample_weight, len(y))
    design = design_of(X, weights, check_flag(fit_intercept, "fit_intercept"))
    targets, _ = design.target(np.atleast_2d(y.T))
    # A design's weights sum to 1, and ridge's penalty is set against a sum, not a mean.
    total_weight = weights.sum() * (1 if sample_weight is None else np.max(sample_weight))

    if isinstance(design, DenseDesign):
        with np.errstate(over="ignore"), single_threaded_blas():
            columns = design.take(np.arange(design.n_columns))
            energy = np.vdot(columns, columns)
            require_finite(energy, X)
            alphas = alpha_grid(alphas, eps, 10 * total_weight * energy)
            coefs = _by_singular_values(columns, targets, alphas / total_weight)
    else:
        assert isinstance(design, SparseDesign)
        alphas = alpha_grid(alphas, eps, 10 * total_weight * (design.lengths**2).sum())
        coefs = np.array([_by_iteration(design, each, alphas / total_weight) for each in targets])
    return alphas, (coefs if y.ndim > 1 else coefs[0]).astype(X.dtype, copy=False)


def _by_singular_values(columns: Floats, targets: Floats, alphas: Floats) -> Floats:
    """One decomposition serves every alpha. Directions lost in rounding get no coefficient."""
    axes, values, fits = _decompose(columns, targets)
    # Rounding blurs an axis in proportion to the columns that it draws on, not to the largest.
    lengths = np.linalg.norm(axes * values, axis=1)
    kept = values > np.finfo(np.float64).eps * max(columns.shape) * (lengths @ np.abs(axes))
    gains = values[kept, None] / (values[kept, None] ** 2 + alphas)
    coefs: Floats = axes[:, kept] @ (fits[:, kept, None] * gains)
    return coefs


def _decompose(columns: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
    """Return U and s of `columns` = U·diag(s)·Vᵀ, and `targets` @ V.

    LAPACK's SVD also starts with a QR, but by a slower routine, and it would form the whole of V.
    """
    is_tall = len(columns) < columns.shape[1]
    size = min(columns.shape)
    upright = columns.T if is_tall else columns
    reflectors, blocks, _ = lapack.dgeqrt(min(_QR_BLOCK, size), upright, overwrite_a=True)
    left, values, right = linalg.svd(np.triu(reflectors[:size]), overwrite_a=True)
    if is_tall:
        turned = lapack.dgemqrt(reflectors, blocks, targets.T, trans="T")[0]
        return right.T, values, turned[:size].T @ left
    axes = np.zeros(columns.shape, order="F")
    axes[:size] = left
    return lapack.dgemqrt(reflectors, blocks, axes, overwrite_c=True)[0], values, targets @ right.T


def _by_iteration(design: SparseDesign, target: Floats, alphas: Floats) -> Floats:
    """Conjugate gradients need no dense matrix. Each alpha starts from the one before."""
    coefs = np.zeros((design.n_columns, len(alphas)))
    varying = np.flatnonzero(design.lengths)
    products, coef = design.correlate(target, varying), np.zeros(len(varying))
    for place, alpha in enumerate(alphas):
        # In these units the system has ones on its diagonal.
        units = np.sqrt(design.lengths[varying] ** 2 + alpha)

        def apply(scaled: Floats, alpha: float = alpha, units: Floats = units) -> Floats:
            fit = design.combine(varying, scaled / units)
            return (design.correlate(fit, varying) + alpha * scaled / units) / units

        system = LinearOperator((len(varying),) * 2, matvec=apply, dtype=np.float64)
        scaled, n_spent = cg(system, products / units, coef * units, rtol=_RELATIVE_RESIDUAL)
        if n_spent:
            warnings.warn(
                f"Ridge regression did not converge at alpha number {place + 1} in {n_spent} "
                "iterations. Raise the smallest alpha, or pass a dense X.",
                ConvergenceWarning,
                stacklevel=3,
            )
        coefs[varying, place] = coef = scaled / units
    return coefs
