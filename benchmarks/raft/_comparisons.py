"""The rows in which pared stands beside its peers."""

import contextlib
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.raft._load import Load, cpu_seconds, now

HEADER = (
    "| Workload | What | pared | etcd | PySyncObj | Against etcd | Against PySyncObj "
    "| Driver's cores: pared, etcd |\n|---|---|--:|--:|--:|---|---|---|"
)
FAILOVERS = 7
# A driver has one thread. Past this share of a core, it is the driver that is being measured.
_MAX_DRIVER_CORES = 0.9


class Comparison(NamedTuple):
    description: str
    load: Load | None  # None stands for a failover.
    targets: dict[str, float | None]  # By the name of each peer that can do the work.

    @property
    def is_rate(self):
        return self.load is not None and self.load.callers > 1


class Figure(NamedTuple):
    value: float  # Calls a second, or milliseconds.
    driver_cores: float | None = None


def comparisons(seconds):
    return {
        "writes": Comparison(
            "Writes, 256 in flight", Load(False, 256, seconds), {"etcd": 5, "PySyncObj": 2}
        ),
        "connections": Comparison(
            "Writes, 256 connections", Load(False, 256, seconds, connections=256), {"etcd": 2}
        ),
        "reads": Comparison(
            "Linearizable reads, 256 in flight",
            Load(True, 256, seconds),
            {"etcd": 10, "PySyncObj": None},
        ),
        "latency": Comparison(
            "One write at a time, median", Load(False, 1, seconds), {"etcd": 1.5, "PySyncObj": None}
        ),
        "failover": Comparison(
            "First write after `kill -9` of the leader", None, {"etcd": 2, "PySyncObj": None}
        ),
    }


@contextlib.contextmanager
def started(store_type, load):
    # /tmp is often in memory, where a sync costs nothing.
    folder = tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True)
    with folder, store_type(Path(folder.name)) as store:
        store.begin(load)
        yield store


def compare(comparison, store_types, rounds):
    """Return the cells of a row, from its description on."""
    able = [each for each in store_types if each.name in ("pared", *comparison.targets)]
    measure, rounds = (_under_load, rounds) if comparison.load else (_failovers, 1)
    measured = defaultdict(list)
    for store_type in able * rounds:  # In turns, so that a slow spell of the machine hits all.
        with started(store_type, comparison.load) as store:
            measured[store.name].append(measure(store, comparison))
    best = max if comparison.is_rate else min
    figures = {name: best(each) for name, each in measured.items()}
    drivers = [figures[name].driver_cores for name in ("pared", "etcd") if name in figures]
    return [
        comparison.description,
        *(_amount(comparison, figures.get(name)) for name in ("pared", "etcd", "PySyncObj")),
        *(_ratio(comparison, figures, peer) for peer in ("etcd", "PySyncObj")),
        ", ".join(f"{cores:.2f}" for cores in drivers if cores is not None),
    ]


def _under_load(store, comparison):
    before, start = cpu_seconds(store), now()
    outcome = store.run(comparison.load)
    seconds = now() - start
    driver, servers = ((b - a) / seconds for a, b in zip(before, cpu_seconds(store), strict=True))
    print(
        f"{store.name}: {outcome.per_second:,.0f}/s, median {outcome.median_ms:.3f} ms; "
        f"the driver used {driver:.2f} cores and the servers {servers:.2f}",
        file=sys.stderr,
    )
    return Figure(outcome.per_second if comparison.is_rate else outcome.median_ms, driver)


def _failovers(store, _):
    times_ms = sorted(1e3 * store.fail_over() for _ in range(FAILOVERS))
    print(f"{store.name}: {', '.join(f'{ms:.0f}' for ms in times_ms)} ms", file=sys.stderr)
    return Figure(statistics.median(times_ms))


def _amount(comparison, figure):
    if figure is None:
        return ""
    return f"{figure.value / 1e3:.3g}k/s" if comparison.is_rate else f"{figure.value:.3g} ms"


def _ratio(comparison, figures, peer):
    if peer not in figures:
        return ""
    if (figures[peer].driver_cores or 0) > _MAX_DRIVER_CORES:
        return "none: the driver was the limit"
    ours, theirs, target = figures["pared"].value, figures[peer].value, comparison.targets[peer]
    ratio = ours / theirs if comparison.is_rate else theirs / ours
    if target is None:
        return f"{ratio:.1f}×"
    return f"{ratio:.1f}×, {'short of' if ratio < target else 'target'} {target:g}×"
