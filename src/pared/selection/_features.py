"""Reading a user's X, which may hold text, categories and missing cells, as numbers."""

from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.utils import check_array

from pared._numeric import Bools, Floats, Matrix


class Features(NamedTuple):
    """A table of floats, in which NaN is a missing cell and a category is any number."""

    values: Matrix
    categorical: Bools


def read_features(X: Any, categorical_features: Any = None) -> Features:
    """Read an array, a sparse matrix, or a pandas or Polars frame. Infinities are left in.

    Text columns, and those that a frame calls categorical, are categories. So are those in
    `categorical_features`: "all", a mask, or a list of places or of names.
    """
    names = list(X.columns) if hasattr(X, "columns") else None
    if names is None and not issparse(X):
        X = _checked(keep_cell_types(X), dtype=None)
    dtypes = [X.dtype] if names is None else set(X.dtypes)
    if all(str(dtype).lower().startswith(("float", "int", "uint", "bool")) for dtype in dtypes):
        values = _checked(X)
        found = np.zeros(values.shape[1], bool)
    else:
        columns = X.T if names is None else _columns_of(X)
        cells, kinds = zip(*map(_read_column, columns), strict=True)
        values, found = _checked(np.column_stack(cells)), np.array(kinds)
    if issparse(values):
        values = csr_array(cast(Any, values), copy=True)
        values.sum_duplicates()
    return Features(values, found | _declared(categorical_features, names, len(found)))


def _checked(X: Any, dtype: Any = (np.float64, np.float32)) -> Any:
    """Return X as a matrix of one of these types, or of any. scikit-learn's check is slow."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in (np.float64, np.float32):
        return X
    return check_array(X, accept_sparse="csr", dtype=dtype, ensure_all_finite=False, input_name="X")


def keep_cell_types(cells: Any) -> Any:
    """Keep NumPy from turning all of a list, NaN too, into text because some of it is."""
    has_text = isinstance(cells, list | tuple) and np.asarray(cells).dtype.kind == "U"
    return np.asarray(cells, object) if has_text else cells


def _columns_of(frame: Any) -> list[Any]:
    return [frame[name] for name in frame.columns]


def is_declared_categorical(column: Any) -> bool:
    """Say whether a pandas or Polars column has a categorical type."""
    return str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum"))


def missing_cells(cells: NDArray[Any]) -> Bools:
    """Mark None, NaN, NaT and pandas's NA, none of which is plainly equal to itself."""
    if cells.dtype != object:
        return np.asarray(cells != cells)
    return np.array([cell is None or not _is_true(cell == cell) for cell in cells], bool)


def _is_true(answer: Any) -> bool:
    return answer is True or answer is np.True_


def _read_column(column: Any) -> tuple[Floats, bool]:
    """Return a column as floats, and whether they stand for categories."""
    cells = np.asarray(column)
    present = ~missing_cells(cells)
    cells = cells[present]
    # An array of text holds its numbers as text too; a frame types each column.
    is_text = not isinstance(column, np.ndarray) and any(isinstance(cell, str) for cell in cells)
    numbers = None if is_text or is_declared_categorical(column) else _as_numbers(cells)
    values = np.full(len(present), np.nan)
    if numbers is None:
        numeric = all(isinstance(cell, Real) for cell in cells)
        values[present] = np.unique(cells if numeric else cells.astype(str), return_inverse=True)[1]
    else:
        values[present] = numbers
    return values, numbers is None


def _as_numbers(cells: NDArray[Any]) -> Floats | None:
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError):
        return None


def _declared(categorical_features: Any, names: list[Any] | None, n_columns: int) -> Bools:
    if isinstance(categorical_features, str) and categorical_features == "all":
        return np.ones(n_columns, bool)
    chosen = np.asarray([] if categorical_features is None else categorical_features)
    if chosen.ndim != 1 or (chosen.dtype == bool and len(chosen) != n_columns):
        raise ValueError(
            f"categorical_features must be 'all', a mask of {n_columns} booleans, or a list of "
            f"places or names; got {categorical_features!r}."
        )
    if chosen.dtype == bool:
        return chosen
    known = range(n_columns) if chosen.dtype.kind in "iu" else names or []
    places = {key: place for place, key in enumerate(known)}
    mask = np.zeros(n_columns, bool)
    for key in chosen.tolist():
        if key not in places:
            raise ValueError(f"categorical_features holds {key!r}, which is not a column of X.")
        mask[places[key]] = True
    return mask
