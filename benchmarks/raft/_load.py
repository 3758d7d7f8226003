"""The work that every store is given, and what is noted about it."""

import statistics
import time
from typing import NamedTuple

import psutil

VALUE = b"v" * 100
KEYS = [f"key{number:07d}" for number in range(10_000)]
WARM_UP_SECONDS = 0.5
# Peers do not retry a write that a dead leader took, so they are offered a new one this often.
OFFER_SECONDS = 0.005

now = time.perf_counter


class Load(NamedTuple):
    """`callers` each make a call, wait for its answer and make the next, for `seconds`."""

    is_read: bool
    callers: int
    seconds: float
    connections: int = 1


class Outcome(NamedTuple):
    per_second: float
    median_ms: float


class Stopwatch:
    """Counts the calls of a load, of which the first half second is left out."""

    def __init__(self, load):
        self._seconds = load.seconds
        self._start = now() + WARM_UP_SECONDS
        self._end = self._start + load.seconds
        self._latencies = []

    def note(self, called):
        """Note that a call has returned. Return the time, or None if the load is over."""
        returned = now()
        if returned >= self._end:
            return None
        if returned >= self._start:
            self._latencies.append(returned - called)
        return returned

    def outcome(self):
        median_ms = 1e3 * statistics.median(self._latencies)
        return Outcome(len(self._latencies) / self._seconds, median_ms)


def cpu_seconds(processes):
    """Return what this process, and all of `processes` together, have used so far."""
    servers = [psutil.Process(each.pid).cpu_times() for each in processes.running.values()]
    return time.process_time(), sum(each.user + each.system for each in servers)
