"""The rows about pared alone: a million keys, and ten minutes of overwrites."""

import asyncio
import contextlib
import gc
import heapq
import itertools
import sys

import psutil
import uvloop

from benchmarks.raft._comparisons import started
from benchmarks.raft._load import VALUE, now
from benchmarks.raft._pared import Pared
from pared.raft import AsyncClient

HEADER = "| Workload | What | Result |\n|---|---|---|"

_MILLION = 1_000_000
_CALLERS = 256
# Freezing the state comes before the snapshot's file, and trimming the log after it.
_MARGIN_SECONDS = 0.5
_SOAK_KEYS, _SOAK_BATCH, _SOAK_RATE = 100_000, 1_000, 10_000
_SOAK_SECONDS, _SOAK_PARTS = 600, 5


class _Overwrites:
    """Writes over a million keys in turn, and notes each silence between acknowledgements."""

    def __init__(self):
        self.count = 0
        self._numbers = itertools.count()
        self._last = now()
        self._silences = []

    async def write(self, kv):
        while True:
            await kv.put(f"key{next(self._numbers) % _MILLION:07d}", VALUE)
            self.count += 1
            last, self._last = self._last, now()
            if self._last - last > 0.001:
                self._silences.append((last, self._last))

    def longest_stall_ms(self, start, end):
        stalls = [(1e3 * (b - a), a - start) for a, b in self._silences if b > start and a < end]
        longest = heapq.nlargest(5, stalls)
        print(", ".join(f"{ms:.0f} ms at {at:.2f} s" for ms, at in longest), file=sys.stderr)
        return longest[0][0] if longest else 1


@contextlib.asynccontextmanager
async def _overwriting(cluster):
    """Yield once the store holds a million keys. The writes go on until the block ends."""
    gc.freeze()  # The driver's own pauses are not the cluster's.
    writes = _Overwrites()
    async with cluster.client() as kv, asyncio.TaskGroup() as group:
        callers = [group.create_task(writes.write(kv)) for _ in range(_CALLERS)]
        await _until(lambda: writes.count >= _MILLION)
        yield writes
        for caller in callers:
            caller.cancel()


async def _until(condition):
    while not condition():
        await asyncio.sleep(0.02)
    return now()


async def _next_snapshot(cluster):
    """Return when the nodes, which do so together, began and ended a snapshot of all keys."""

    def is_writing():
        return any(cluster.folder.glob("*/own.raft-partial"))

    await _until(lambda: not is_writing())
    return await _until(is_writing), await _until(lambda: not is_writing())


async def _snapshot(cluster):
    async with _overwriting(cluster) as writes:
        start, end = await _next_snapshot(cluster)
        await asyncio.sleep(3 * _MARGIN_SECONDS)
    during = writes.longest_stall_ms(start - _MARGIN_SECONDS, end + _MARGIN_SECONDS)
    after = writes.longest_stall_ms(end + _MARGIN_SECONDS, end + 3 * _MARGIN_SECONDS)
    return (
        f"longest stall {during:.0f} ms ({'target' if during < 20 else 'short of'} 20) in "
        f"{end - start:.1f} s of snapshot; {after:.0f} ms in a second without one"
    )


async def _catch_up(cluster):
    async with (
        _overwriting(cluster) as writes,
        AsyncClient(list(cluster.addresses.values()), timeout=120) as operator,
    ):
        await _next_snapshot(cluster)
        cluster.start_joining("d")
        start, count = now(), writes.count
        await operator.change(voters={"d": cluster.addresses["d"]})
        end = now()
        rate = (writes.count - count) / (end - start)
    return (
        f"a voter after {end - start:.1f} s, at {rate / 1e3:.3g}k writes/s; "
        f"longest stall {writes.longest_stall_ms(start, end):.0f} ms"
    )


async def _soak(cluster):
    keys = itertools.cycle([f"key{number:07d}" for number in range(_SOAK_KEYS)])
    memory, disk = [0] * _SOAK_PARTS, [0] * _SOAK_PARTS
    seconds = count = 0
    async with cluster.client(timeout=_SOAK_SECONDS) as kv:
        while (part := int(_SOAK_PARTS * seconds / _SOAK_SECONDS)) < _SOAK_PARTS:
            start = now()
            batch = [kv.put(next(keys), VALUE) for _ in range(_SOAK_BATCH)]
            await asyncio.gather(asyncio.sleep(_SOAK_BATCH / _SOAK_RATE), *batch)
            for name, process in cluster.running.items():
                memory[part] = max(memory[part], psutil.Process(process.pid).memory_info().rss)
                disk[part] = max(disk[part], _disk_bytes(cluster.folder / name))
            seconds += min(now() - start, 1)  # Time for which the run was suspended is no soak.
            count += len(batch)
    return (
        f"{count / 1e6:.1f} million writes; a node's peak MB in each two minutes: "
        f"memory {_megabytes(memory)}; disk {_megabytes(disk)}"
    )


def _disk_bytes(directory):
    total = 0
    for path in directory.iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def _megabytes(sizes):
    return ", ".join(f"{size / 1e6:.0f}" for size in sizes)


TRIALS = {
    "snapshot": ("A snapshot of 1,000,000 keys, 256 writes in flight", _snapshot),
    "catch-up": ("A new node joins 1,000,000 keys, 256 writes in flight", _catch_up),
    "soak": ("Ten minutes of overwriting 100,000 keys, at up to 10k/s", _soak),
}


def try_out(name):
    """Return the cells of a row, from its description on."""
    description, trial = TRIALS[name]
    with started(Pared, None) as cluster:
        return [description, uvloop.run(trial(cluster))]
