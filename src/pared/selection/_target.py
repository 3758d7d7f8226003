"""Reading a user's y, and deciding whether it holds classes or numbers."""

from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from pared._estimator import check_choice
from pared._numeric.labels import could_be_labels
from pared.selection._features import is_declared_categorical, keep_cell_types, missing_cells


class Target(NamedTuple):
    """Class codes from 0 up, or float64 numbers."""

    values: NDArray[Any]
    task: Literal["classification", "regression"]


def read_target(y: Any, n_rows: int, task: str = "auto") -> Target:
    """Check and encode y. Under "auto", whatever could be classes is."""
    check_choice(task, "task", ("auto", "classification", "regression"))
    cells = _read_cells(y, n_rows)
    distinct, codes = np.unique(cells, return_inverse=True)
    if len(distinct) < 2:
        raise ValueError(
            f"y has only 1 class or value, {distinct.tolist()[0]!r}, so no column can explain it."
        )
    is_numeric = cells.dtype.kind in "biuf"
    if task == "regression" and not is_numeric:
        raise ValueError(f"task is 'regression', but y holds {distinct.tolist()[0]!r}.")
    if task == "auto":
        is_classes = (
            not is_numeric or is_declared_categorical(y) or could_be_labels(distinct, n_rows)
        )
    else:
        is_classes = task == "classification"
    if is_classes:
        return Target(codes, "classification")
    return Target(cells.astype(np.float64), "regression")


def _read_cells(y: Any, n_rows: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("Selection requires y to be passed, but the target y is None.")
    cells = np.asarray(keep_cell_types(y))
    if cells.ndim != 1 or np.iscomplexobj(cells):
        cells = column_or_1d(cells, warn=True)
    if len(cells) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(cells)}.")
    if (missing := missing_cells(cells)).any():
        raise ValueError(f"y is missing (NaN) in row {missing.argmax()}. Leave such rows out.")
    if cells.dtype == object:
        cells = cells.astype(float if all(isinstance(cell, Real) for cell in cells) else str)
    if cells.dtype.kind in "mM":
        cells = cells.astype(np.float64)
    if cells.dtype.kind == "f" and (infinite := np.isinf(cells)).any():
        raise ValueError(f"y holds infinity in row {infinite.argmax()}. Leave such rows out.")
    return cells
