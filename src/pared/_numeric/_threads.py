"""One pool of threads, working on fixed blocks so that the thread count changes no result."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which must be loaded before it is sought.
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_BLOCK_CELLS = 2**19
_MAX_BLOCKS = 16

# Threads start only when there is work for them, so this is a ceiling and not a cost.
_MAX_THREADS = 256


class _Process:
    """The pool and the BLAS limit, which the threads of a process share."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="pared")
        self.this_thread = threading.local()
        self.lock = threading.Lock()
        self.limit_holders = 0
        self.blas_threads_before_limit: list[int] = []

    def restore_blas(self) -> None:
        for library, count in zip(_blas_libraries(), self.blas_threads_before_limit, strict=True):
            library.set_num_threads(count)


_process = _Process()


def _start_afresh() -> None:
    """A forked child has none of its parent's threads, nor the callers that limited BLAS."""
    global _process
    if _process.limit_holders:
        _process.restore_blas()
    _process = _Process()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


@functools.cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


_usable_cores: Callable[[], int] = functools.cache(joblib.cpu_count)


def thread_count(n_jobs: int | None = None) -> int:
    """Return how many threads `n_jobs` stands for.

    None is every core that the process may use, within any limit set by threadpoolctl or joblib.
    As in joblib, -1 is the same and -2 is one fewer. Work inside a block gets one thread.
    """
    if n_jobs == 0:
        raise ValueError("n_jobs is 0. Pass a number of threads, or None for every core.")
    if getattr(_process.this_thread, "in_block", False):
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, _MAX_THREADS)
    with _process.lock:
        if _process.limit_holders:
            limits = list(_process.blas_threads_before_limit)
        else:
            limits = [library.num_threads for library in _blas_libraries()]
    _, joblib_limit = get_active_backend()
    if joblib_limit is not None and joblib_limit > 0:
        limits.append(joblib_limit)
    available = min([_usable_cores(), *limits])
    return available if n_jobs is None else max(1, available + 1 + n_jobs)


def thread_limit(n_threads: int | None) -> contextlib.AbstractContextManager[Any]:
    """Hold everything in the process that leaves `n_jobs` at None to a number of threads."""
    limit: contextlib.AbstractContextManager[Any] = ThreadpoolController().limit(
        limits=n_threads and min(n_threads, thread_count())
    )
    return limit


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS to the calling thread. The limit is process-wide, so the last to leave lifts it."""
    process = _process
    with process.lock:
        if process.limit_holders == 0:
            process.blas_threads_before_limit = [each.num_threads for each in _blas_libraries()]
            for library in _blas_libraries():
                library.set_num_threads(1)
        process.limit_holders += 1
    try:
        yield
    finally:
        with process.lock:
            process.limit_holders -= 1
            if process.limit_holders == 0:
                process.restore_blas()


def block_length(n_items: int, cells_per_item: int) -> int:
    """Cut work into a few equal blocks, none too small to be worth a thread."""
    n_pairs = round(n_items * cells_per_item / (2 * _BLOCK_CELLS))
    n_blocks = min(max(2 * n_pairs, 1), _MAX_BLOCKS)
    return max(-(-n_items // n_blocks), 1)


def map_blocks(
    work: Callable[[int, int], Result], n_items: int, block_size: int, n_jobs: int | None = None
) -> list[Result]:
    """Call `work(start, stop)` for each block of `range(n_items)`; return the results in order.

    A block size that could change a result must not depend on the number of threads. The caller's
    thread takes blocks too, so Ctrl-C, like any error, stops the work within a block.

    >>> map_blocks(lambda start, stop: (start, stop), 5, 2)
    [(0, 2), (2, 4), (4, 5)]
    """
    starts = range(0, n_items, block_size)
    if len(starts) <= 1:
        return [work(start, n_items) for start in starts]

    n_helpers = min(thread_count(n_jobs), len(starts)) - 1
    waiting = list(reversed(starts))
    results: dict[int, Result] = {}

    def take_blocks() -> None:
        was_in_block = getattr(_process.this_thread, "in_block", False)
        _process.this_thread.in_block = True
        try:
            while (start := _pop(waiting)) is not None:
                results[start] = work(start, min(start + block_size, n_items))
        finally:
            waiting.clear()
            _process.this_thread.in_block = was_in_block

    with single_threaded_blas():
        helpers = [_process.pool.submit(take_blocks) for _ in range(n_helpers)]
        try:
            take_blocks()
        finally:
            # Wait even after an error: a helper may still be writing to the caller's arrays.
            errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return [results[start] for start in starts]


def _pop(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None
