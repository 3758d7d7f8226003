"""Reading a user's X, which may hold text, categories and missing cells, as numbers."""

from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.utils import check_array

from pared._estimator import FLOATS, float_matrix, plain_numbers
from pared._numeric import Bools, Floats, Matrix
from pared.selection._column_keys import ColumnKeys


class Features(NamedTuple):
    """A table of floats, in which NaN is a missing cell and a category is any number."""

    values: Matrix
    categorical: Bools


def read_features(X: Any, categorical_features: Any = None) -> Features:
    """Read an array, a sparse matrix, or a pandas or Polars frame. Infinities are left in.

    Text columns, and those that a frame calls categorical, are categories. So are those in
    `categorical_features`: "all", a mask, or a list of places or of names.
    """
    numbers = plain_numbers(X, "csr", FLOATS)
    values, found = _read_table(X) if numbers is None else (numbers, False)
    if issparse(values):
        values = csr_array(cast(Any, values), copy=True)
        values.sum_duplicates()
    return Features(values, found | ColumnKeys(X, values.shape[1]).categories(categorical_features))


def _read_table(X: Any) -> tuple[Any, Any]:
    """Return any X as floats, and which columns stand for categories."""
    is_frame = hasattr(X, "columns")
    if not (is_frame or issparse(X)):
        X = check_array(keep_cell_types(X), dtype=None, ensure_all_finite=False, input_name="X")
    dtypes = set(X.dtypes) if is_frame else [X.dtype]
    if all(str(dtype).lower().startswith(("float", "int", "uint", "bool")) for dtype in dtypes):
        return float_matrix(X, accept_sparse="csr"), False
    columns = [X[name] for name in X.columns] if is_frame else X.T
    cells, kinds = zip(*map(_read_column, columns), strict=True)
    return float_matrix(np.column_stack(cells)), np.array(kinds)


def keep_cell_types(cells: Any) -> Any:
    """Keep NumPy from turning all of a list, NaN too, into text because some of it is."""
    has_text = isinstance(cells, list | tuple) and np.asarray(cells).dtype.kind == "U"
    return np.asarray(cells, object) if has_text else cells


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
