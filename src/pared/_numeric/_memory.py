"""Refusing work that cannot fit before anything is allocated, and allocating for vectors."""

import math
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

_CACHE_LINE_BYTES = 64
# Asking the system takes longer than a job this small.
_ALWAYS_FITS_BYTES = 64 * 2**20


def require_memory(needed_bytes: float, job: str, remedy: str) -> None:
    """Raise a MemoryError that names the job, its size and the remedy, unless the job fits."""
    if needed_bytes <= _ALWAYS_FITS_BYTES:
        return
    available_bytes = psutil.virtual_memory().available
    if needed_bytes > available_bytes:
        raise MemoryError(
            f"{job} needs {needed_bytes / 1e9:,.1f} GB of memory, and "
            f"{available_bytes / 1e9:,.1f} GB is available. {remedy}"
        )


def aligned(dtype: type[np.generic], *shape: int) -> NDArray[Any]:
    """Return an unfilled array that starts at a cache line. A vector across two loads slowly."""
    size = math.prod(shape)
    spare = np.empty(size + _CACHE_LINE_BYTES, dtype)
    start = -spare.ctypes.data % _CACHE_LINE_BYTES // spare.itemsize
    return spare[start : start + size].reshape(shape)
