"""Whether the numbers of a target could be the labels of classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_ARBITRARY_LABELS = 32
_MAX_SPREAD = 1.1  # Some classes of a numbered list may have no row.


def are_numbered(distinct: NDArray[Any]) -> bool:
    """Say whether sorted, distinct whole numbers count up from 0 or 1 with few gaps."""
    return bool(distinct[0] in (0, 1) and distinct[-1] - distinct[0] < _MAX_SPREAD * len(distinct))


def could_be_labels(distinct: NDArray[Any], n_rows: int) -> bool:
    """Any two values could. So could whole numbers that repeat, if they are few or numbered."""
    if len(distinct) == 2:
        return True
    if (np.floor(distinct) != distinct).any() or len(distinct) > (n_rows + 1) // 2:
        return False
    return len(distinct) <= _MAX_ARBITRARY_LABELS or are_numbered(distinct)
