"""Taking offsets out of sparse rows without making them dense."""

import numpy as np
from scipy.sparse import csr_array

from pared._numeric import Bools, Floats


def full_columns(rows: csr_array) -> Bools:
    """Say of each column whether it stores every row."""
    is_full: Bools = np.bincount(rows.indices, minlength=rows.shape[1]) == rows.shape[0]
    return is_full


def shift_full_columns(rows: csr_array, center: Floats) -> tuple[csr_array, Floats]:
    """Subtract `center` from the columns that store every row; return the rows and the shift.

    Only such a column can lie far from zero for its spread: one zero among n rows keeps the mean
    within √n deviations. The rest of the centre can then be subtracted after a product.
    """
    is_full = full_columns(rows)
    shift = np.where(is_full, center, 0.0)
    if is_full.any():
        rows = csr_array((rows.data - shift[rows.indices], rows.indices, rows.indptr), rows.shape)
    return rows, shift
