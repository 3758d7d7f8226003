"""The quick checks of input give what scikit-learn's own would."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from pared._estimator import FLOATS, class_codes, validate_matrix

CELLS = np.arange(6.0).reshape(3, 2)
FRAME = pd.DataFrame(CELLS, columns=["a", "b"])
INPUTS = {
    **{kind: CELLS.astype(kind) for kind in ["f8", "f4", "f2", ">f8", "i8", "u1", "?", "c8", "O"]},
    "list": CELLS.tolist(),
    "vector": CELLS[0],
    "no rows": CELLS[:0],
    "narrow": CELLS[:, :1],
    "csr": scipy.sparse.csr_matrix(CELLS),
    "csr of integers": scipy.sparse.csr_array(CELLS.astype(int)),
    "csr of zeros": scipy.sparse.csr_array(0 * CELLS),
    "coo": scipy.sparse.coo_array(CELLS),
    "frame": FRAME,
    "frame of no rows": FRAME[:0],
    "float32 frame": FRAME.astype("f4"),
    "integer frame": FRAME.astype("i4"),
    "mixed frame": FRAME.astype({"a": bool, "b": "f4"}),
    "nullable frame": FRAME.astype("Int64").mask(FRAME > 4),
    "sparse frame": FRAME.astype(pd.SparseDtype(float, 0)),
    "frame with text": FRAME.assign(b="text"),
    "reordered frame": FRAME[["b", "a"]],
    "numbered frame": pd.DataFrame(CELLS),
    "half-named frame": FRAME.set_axis(["a", 1], axis=1),
    "frame with a name twice": FRAME.set_axis(["a", "a"], axis=1),
    "polars": pl.DataFrame(CELLS, ["a", "b"]),
    "polars with a null": pl.DataFrame({"a": [1, None], "b": [0.5, 2.0]}),
    "polars with text": pl.DataFrame({"a": [1, 2], "b": ["x", "y"]}),
}


def outcome(validate, fitted_on, X, reset, dtype):
    estimator = BaseEstimator()
    validate_data(estimator, fitted_on)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            rows = validate(estimator, X, reset=reset, accept_sparse="csr", dtype=dtype)
        except (TypeError, ValueError) as error:
            return str(error)
    cells = rows.toarray() if scipy.sparse.issparse(rows) else rows
    return type(rows), repr(cells), cells.dtype, repr(vars(estimator)), len(caught)


def reference(*arguments, **rules):
    return validate_data(*arguments, ensure_all_finite=False, **rules)


@pytest.mark.parametrize("name", INPUTS)
def test_rows_names_errors_and_warnings_are_scikit_learns(name):
    for fitted_on in (CELLS, FRAME):
        for reset in (True, False):
            for dtype in (FLOATS, "numeric"):
                case = fitted_on, INPUTS[name], reset, dtype
                assert outcome(validate_matrix, *case) == outcome(reference, *case)


def test_labels_are_coded_and_numbers_are_refused_or_doubted():
    classes, codes = class_codes(np.array([7, -1, 7, 7]))
    assert (classes.tolist(), codes.tolist()) == ([-1, 7], [1, 0, 1, 1])
    with pytest.raises(ValueError, match="continuous"):
        class_codes(np.array([0.5, 1.5]))
    with pytest.warns(UserWarning, match="unique classes"):
        class_codes(np.arange(30))
