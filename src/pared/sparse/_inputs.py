"""Checks of what the Lasso family is given."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_array, check_X_y

from pared._estimator import check_count, check_number
from pared._numeric import Floats, Ints

# For scikit-learn's validation. The solver finds NaN and infinity in its first pass over X.
MATRIX_RULES: dict[str, Any] = {
    "accept_sparse": "csc",
    "dtype": (np.float64, np.float32),
    "ensure_all_finite": False,
}


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_problem(X: Any, y: Any) -> tuple[Any, Floats]:
    """Return X, and y as float64 of one or two dimensions."""
    X, y = check_X_y(X, y, multi_output=True, **MATRIX_RULES)
    return X, as_numbers(y)


def as_numbers(y: Any) -> Floats:
    if isinstance(y, np.ndarray) and y.dtype.kind in "fiub":
        return y.astype(np.float64, copy=False)
    numbers: Floats = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    return numbers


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


def split_rows(
    cv: Any, X: Any, y: Any, groups: Any, weights: Floats, *, stratify: bool = False
) -> list[tuple[Ints, Ints]]:
    """Return the training rows and test rows of each fold."""
    splitter = check_cv(cv, y, classifier=stratify)
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        raise ValueError(
            f"groups were given, but cv={cv!r} would ignore them. Pass cv=GroupKFold(), "
            "or another splitter that keeps groups together."
        )
    rows = np.arange(len(y))
    folds = [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    if not folds:
        raise ValueError("cv gave no folds. A generator serves one fit only: pass a list.")
    if not all(weights[train].any() and weights[test].any() for train, test in folds):
        raise ValueError("A fold of cv has no training or no test rows of weight above zero.")
    return folds
