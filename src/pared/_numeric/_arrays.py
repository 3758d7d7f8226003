"""Names for the kinds of array, and the one form in which kernels take input."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

# Rows of float32 or float64, dense or sparse.
Matrix: TypeAlias = NDArray[Any] | csr_array

# The same, in a record. A file holds dense rows, and msgspec cannot decode a union of arrays.
if TYPE_CHECKING:
    StoredRows: TypeAlias = Matrix
else:
    StoredRows = NDArray[Any]


def read_only(rows: NDArray[Any], dtype: Any = None) -> NDArray[Any]:
    """Return a contiguous view that cannot be written. Numba compiles anew for one that can."""
    view = np.ascontiguousarray(rows, dtype).view()
    view.flags.writeable = False
    return view
