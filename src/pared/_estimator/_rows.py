"""Validation of rows, dense or sparse, as an estimator's tags allow."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils import assert_all_finite, get_tags

from pared._estimator._plain import FLOATS, validate_matrix
from pared._numeric import Matrix


def validate_rows(estimator: Any, X: Any, *, reset: bool, dtype: Any = FLOATS) -> Matrix:
    """Return X as float32 or float64, in any memory order or as CSR. It may be X itself.

    `reset` records the number and names of the columns, as `fit` must; else they are checked.
    `dtype` is as for scikit-learn's `check_array`. NaN and infinity are left to `require_finite`.
    """
    is_dense = isinstance(X, np.ndarray)  # Reading the tags takes longer than mapping a row.
    sparse = "csr" if not is_dense and get_tags(estimator).input_tags.sparse else False
    rows = validate_matrix(estimator, X, reset=reset, dtype=dtype, accept_sparse=sparse)
    return _without_repeated_cells(rows) if issparse(rows) else np.asarray(rows)


def require_finite(rows: Matrix) -> None:
    """Raise if the rows hold NaN or infinity."""
    values = rows if isinstance(rows, np.ndarray) else rows.data
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(values.sum()):
            assert_all_finite(values, input_name="X")


def _without_repeated_cells(rows: Any) -> csr_array:
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return csr_array(rows)
