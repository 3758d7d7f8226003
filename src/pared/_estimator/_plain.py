"""Input that needs no conversion, on which scikit-learn's checks would outlast a small fit."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

FLOATS = (np.float64, np.float32)


def is_plain(X: Any, dtypes: Any = FLOATS) -> bool:
    """Say whether X is a NumPy matrix with some cells, and of one of these types."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in dtypes


def float_matrix(X: Any, name: str = "X", accept_sparse: Any = False) -> Any:
    """Return X in float64 or float32. NaN and infinity are left for the caller to find."""
    if is_plain(X):
        return X
    return check_array(X, accept_sparse, dtype=FLOATS, ensure_all_finite=False, input_name=name)


def validate_matrix(estimator: Any, X: Any, *, reset: bool, **rules: Any) -> Any:
    """Do as `validate_data`, under rules that a plain matrix meets. NaN and infinity stay in."""
    is_csr = rules.get("accept_sparse") == "csr" and type(X) in (csr_array, csr_matrix)
    is_ready = X.ndim == 2 and X.nnz > 0 and X.dtype in FLOATS if is_csr else is_plain(X)
    is_unnamed = is_ready and not hasattr(estimator, "feature_names_in_")
    if is_unnamed and (reset or X.shape[1] == estimator.n_features_in_):
        estimator.n_features_in_ = X.shape[1]
        return X
    return validate_data(estimator, X, reset=reset, ensure_all_finite=False, **rules)
