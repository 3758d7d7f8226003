import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pared._numeric import map_blocks, single_threaded_blas, thread_count, thread_limit


def blas_threads():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


def meet_on_two_threads():
    """Return two thread ids. This times out unless both blocks run at once."""
    both = threading.Barrier(2, timeout=60)
    return map_blocks(lambda *_: (both.wait(), threading.get_ident())[1], 2, 1, n_jobs=2)


@pytest.mark.parametrize("n_jobs", [None, 1, 3, -1])
def test_blocks_do_not_depend_on_the_thread_count(n_jobs):
    blocks = map_blocks(lambda start, stop: (start, stop), 10, 4, n_jobs)
    assert blocks == [(0, 4), (4, 8), (8, 10)]


def test_blocks_run_at_the_same_time():
    assert len(set(meet_on_two_threads())) == 2


def test_an_error_in_any_block_reaches_the_caller_and_stops_the_rest():
    started = []

    def fail(start, stop):
        started.append(start)
        raise KeyError(start)

    with pytest.raises(KeyError):
        map_blocks(fail, 1000, 1, n_jobs=2)
    assert len(started) <= 2


def test_work_inside_a_block_gets_one_thread():
    assert map_blocks(lambda *_: (thread_count(4), set(blas_threads())), 2, 1) == [(1, {1})] * 2


def test_overlapping_callers_leave_blas_as_they_found_it():
    before = blas_threads()
    with ThreadPoolExecutor(4) as callers:
        sums = callers.map(lambda _: sum(map_blocks(lambda a, b: b - a, 50, 3)), range(40))
        assert set(sums) == {50}
    assert blas_threads() == before


def test_our_own_blas_limit_does_not_shrink_the_pool():
    before = thread_count()
    with single_threaded_blas():
        assert thread_count() == before


@pytest.mark.parametrize(
    "limit",
    [
        lambda: threadpool_limits(1),
        lambda: joblib.parallel_config(n_jobs=1),
        lambda: thread_limit(1),
    ],
    ids=["threadpoolctl", "joblib", "pared"],
)
def test_limits_set_around_a_call_are_kept(limit):
    with limit():
        assert thread_count() == 1
        assert thread_count(3) == 3


def test_zero_jobs_is_refused():
    with pytest.raises(ValueError, match="n_jobs is 0"):
        thread_count(0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own():
    meet_on_two_threads()
    child = multiprocessing.get_context("fork").Process(target=meet_on_two_threads)
    child.start()
    child.join()
    assert child.exitcode == 0
