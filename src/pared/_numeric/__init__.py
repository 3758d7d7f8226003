"""What every method computes with: compiled kernels, threads and a memory check."""

from pared._numeric._arrays import Bools, Floats, Ints, Matrix, Singles, StoredRows, read_only
from pared._numeric._kernel import kernel
from pared._numeric._memory import aligned, require_memory
from pared._numeric._threads import (
    block_length,
    map_blocks,
    single_threaded_blas,
    thread_count,
    thread_limit,
)

__all__ = [
    "Bools",
    "Floats",
    "Ints",
    "Matrix",
    "Singles",
    "StoredRows",
    "aligned",
    "block_length",
    "kernel",
    "map_blocks",
    "read_only",
    "require_memory",
    "single_threaded_blas",
    "thread_count",
    "thread_limit",
]
