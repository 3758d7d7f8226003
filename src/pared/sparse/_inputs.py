"""Checks of what the Lasso family is given."""

from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_X_y
from sklearn.utils.validation import validate_data

from pared._estimator import (
    FLOATS,
    Split,
    check_count,
    check_number,
    plain_numbers,
    plain_targets,
    validate_columns,
)
from pared._numeric import Floats

MATRIX_RULES: dict[str, Any] = {"accept_sparse": ("csc", "csr"), "dtype": FLOATS}


def check_problem(
    X: Any, y: Any, estimator: Any = None, *, multi_output: bool = True
) -> tuple[Any, Floats]:
    """Return X, and y as float64. An estimator also records the columns of X.

    The solver finds NaN and infinity in its first pass over X.
    """
    numbers, values = plain_numbers(X, **MATRIX_RULES), plain_targets(y)
    if numbers is not None and values is not None and len(values) == numbers.shape[0]:
        if estimator is not None:
            validate_columns(estimator, X, reset=True)
        X, y = numbers, values
    else:
        check = check_X_y if estimator is None else partial(validate_data, estimator)
        X, y = check(X, y, multi_output=multi_output, ensure_all_finite=False, **MATRIX_RULES)
    if not (isinstance(y, np.ndarray) and y.dtype.kind in "fiub"):
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    return X, y.astype(np.float64, copy=False)


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return a weight for each row, with 1 as the largest."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        raise ValueError(f"sample_weight holds {weights.min():g}. Weights cannot be negative.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights / float(weights.max())


def alpha_grid(alphas: Any, eps: Any, highest: float) -> Floats:
    """Return the given alphas, or so many from `highest` down to `eps` of it, in falling order."""
    eps = check_number(eps, "eps", strictly=True)
    if isinstance(alphas, Integral):
        count = check_count(alphas, "alphas")
        if highest <= 0:  # Every alpha gives the same solution.
            return np.full(count, np.finfo(np.float64).resolution)
        alphas = highest * eps ** np.linspace(0, 1, count)
    elif np.ndim(alphas) != 1 or len(alphas) == 0:
        raise ValueError(f"alphas must be a count or a list of numbers; got {alphas!r}.")
    else:
        alphas = [check_number(alpha, "Each of alphas") for alpha in alphas]
    return np.sort(np.asarray(alphas, np.float64))[::-1].copy()


def require_weight(folds: list[Split], weights: Floats) -> None:
    if not all(weights[train].any() and weights[test].any() for train, test in folds):
        raise ValueError("A fold of cv has no training or no test rows of weight above zero.")
