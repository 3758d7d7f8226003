"""Refusing work that cannot fit, before anything is allocated."""

import psutil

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
