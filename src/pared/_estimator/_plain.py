"""Input that is plainly in order, on which scikit-learn's checks would outlast a small fit.

Whatever is not goes to scikit-learn, so every error and warning is its own.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import sparray, spmatrix
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from pared._numeric import Ints

FLOATS = (np.float64, np.float32)


def plain_numbers(X: Any, accept_sparse: Any = False, dtype: Any = "numeric") -> Any:
    """Return what `check_array` would for a matrix or a frame of plain numbers, or else None.

    `accept_sparse` names formats. `dtype` is "numeric", None or `FLOATS`. NaN and infinity stay in.
    """
    if type(X) is not np.ndarray:
        formats = (accept_sparse,) if isinstance(accept_sparse, str) else accept_sparse or ()
        X = X if _is_sparse(X) and X.format in formats else _frame_numbers(X)
    if X is None or X.ndim != 2 or X.size == 0 or X.dtype.kind not in "fiub":
        return None
    return X if dtype in ("numeric", None) or X.dtype in dtype else X.astype(dtype[0])


def plain_targets(y: Any) -> NDArray[Any] | None:
    """Return y as an array if it is one finite number for each row, or else None."""
    values = np.asarray(y)
    is_plain = values.ndim == 1 and values.dtype.kind in "fiub" and np.isfinite(values).all()
    return values if is_plain else None


def float_matrix(X: Any, name: str = "X", accept_sparse: Any = False) -> Any:
    """Return X in float64 or float32. NaN and infinity are left for the caller to find."""
    if (numbers := plain_numbers(X, accept_sparse, FLOATS)) is not None:
        return numbers
    return check_array(X, accept_sparse, dtype=FLOATS, ensure_all_finite=False, input_name=name)


def validate_matrix(estimator: Any, X: Any, *, reset: bool, **rules: Any) -> Any:
    """Do as `validate_data`, under rules that plain numbers meet. NaN and infinity stay in."""
    numbers = plain_numbers(X, rules.get("accept_sparse"), rules.get("dtype", "numeric"))
    if numbers is None:
        return validate_data(estimator, X, reset=reset, ensure_all_finite=False, **rules)
    validate_columns(estimator, X, reset=reset)
    return numbers


def validate_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the number and the names of X's columns or, without `reset`, check them."""
    known = getattr(estimator, "feature_names_in_", None)
    if type(X) is np.ndarray or _is_sparse(X):
        if X.ndim == 2 and known is None and (reset or X.shape[1] == estimator.n_features_in_):
            estimator.n_features_in_ = X.shape[1]
            return
    elif library := _frame_library(X):
        names = X.columns.tolist() if library == "pandas" else X.columns
        if reset and set(map(type, names)) == {str} and len(set(names)) == len(names):
            estimator.feature_names_in_ = np.array(names, object)
            estimator.n_features_in_ = len(names)
            return
        if not reset and known is not None and known.tolist() == names:
            return
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def class_codes(y: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """Return the sorted classes of labels, (n,), and each label's place among them."""
    is_whole = y.dtype.kind in "iub"
    if not is_whole:
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if is_whole and 2 * len(classes) > len(y):
        check_classification_targets(y)  # It warns that these may be no classes.
    return classes, codes


def _is_sparse(X: Any) -> bool:
    return isinstance(X, sparray | spmatrix)


def _frame_library(X: Any) -> str | None:
    library = type(X).__module__.partition(".")[0]
    return library if type(X).__name__ == "DataFrame" and library in ("pandas", "polars") else None


def _frame_numbers(X: Any) -> NDArray[Any] | None:
    library = _frame_library(X)
    if library is None or 0 in X.shape:
        return None
    dtypes, numbers = set(X.dtypes), None
    if library == "polars":
        if all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
            numbers = X.to_numpy()
    elif all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        numbers = X.to_numpy(np.result_type(*dtypes))
    return numbers
