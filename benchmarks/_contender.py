"""Time one contender in a process of its own, so that threads and peak memory are its alone."""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.workloads import every_workload

MAX_RUNS = 25
ENOUGH_SECONDS = 1.5  # Of warm runs.


def fastest_run(work, once):
    """Return the result and the shortest time. The first run may compile, so another follows."""
    seconds = []
    while not seconds or not (
        once or len(seconds) >= MAX_RUNS or sum(seconds[1:]) > ENOUGH_SECONDS
    ):
        result = None  # Or two results would count toward the peak.
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def peak_bytes():
    # getrusage would report the parent's peak if that were higher.
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024


def main(workload_name, contender_name, folder):
    workload = every_workload()[workload_name]
    contenders = {"pared": workload.pared} | {peer.name: peer.prepare for peer in workload.peers}
    work = contenders[contender_name](dict(np.load(Path(folder, "inputs.npz"))))
    result, seconds = fastest_run(work, workload.once)
    Path(folder, "cost.json").write_text(json.dumps([seconds, peak_bytes()]))
    np.savez(Path(folder, "result.npz"), **result)


if __name__ == "__main__":
    main(*sys.argv[1:])
