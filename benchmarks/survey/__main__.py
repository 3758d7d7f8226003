"""Time every estimator beside its peer on untuned inputs, and check that their results agree."""

import argparse
import fnmatch
import importlib
import pkgutil
import re
import statistics
import sys
import time
import warnings
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks import survey

PAGE = Path(__file__).resolve().parents[2] / "docs" / "benchmarks.md"
HEADER = "| Case | Peer ms | pared ms | Ratio |\n|---|--:|--:|--:|\n"
INTRODUCTION = """\
## Untuned inputs

`python -m benchmarks.survey` times the estimators on small, wide, sparse, tied and single rows,
beside their peers in one process, and checks that the results agree. A time is the shortest in
0.2 s of runs, so it varies more than those below. Patterns pick cases; `--record` rewrites this.

"""
RECORDED_ROWS = 12
MAX_RUNS = 30
# Longer than idle BLAS threads spin, or one contender's would slow every run of the next.
ENOUGH_SECONDS = 0.2


class Timing(NamedTuple):
    name: str
    peer_seconds: float
    seconds: float
    agrees: bool

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    def row(self):
        times = f"{self.peer_seconds * 1e3:.2f} | {self.seconds * 1e3:.2f} | {self.ratio:.2f}×"
        return f"| `{self.name}` | {times}{'' if self.agrees else ', RESULTS DIFFER'} |\n"


def every_case():
    names = [each.name for each in pkgutil.iter_modules(survey.__path__) if each.name[0] != "_"]
    modules = [importlib.import_module(f"{survey.__name__}.{name}") for name in names]
    return [case for module in modules for case in module.CASES]


def fastest_run(work):
    """Return the result and the shortest time."""
    seconds = []
    while sum(seconds) < ENOUGH_SECONDS and len(seconds) < MAX_RUNS:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def measure(case):
    ours, *peers = case.prepare()
    with threadpool_limits(case.threads):
        ours()  # The first run may compile.
        result, seconds = fastest_run(ours)
        expected, peer_seconds = min(map(fastest_run, peers), key=lambda run: run[1])
    return Timing(case.name, peer_seconds, seconds, bool(case.agree(result, expected)))


def summary(timings):
    ratios = [each.ratio for each in timings]
    worst = sorted(timings, key=lambda each: each.ratio)[:RECORDED_ROWS]
    return (
        f"Of {len(ratios)} cases, pared is slower in {sum(ratio < 1 for ratio in ratios)}, and the "
        f"median ratio is {statistics.median(ratios):.1f}×. The worst:\n\n"
        f"{HEADER}{''.join(each.row() for each in worst)}"
    )


def record(timings):
    """Write the docs page's section, in place of the last or else before the long table."""
    section = f"{INTRODUCTION}{summary(timings)}\n"
    last = r"(## Untuned inputs\n.*?)?(?=## Estimators and functions)"
    PAGE.write_text(re.sub(last, section, PAGE.read_text(), count=1, flags=re.DOTALL))


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.survey", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="names, such as 'PCA.fit *'")
    parser.add_argument("--record", action="store_true", help="put the worst ratios in the docs")
    options = parser.parse_args()
    if options.record and options.patterns != ["*"]:
        parser.error("--record needs every case")
    cases = [
        case
        for case in every_case()
        if any(fnmatch.fnmatch(case.name, pattern) for pattern in options.patterns)
    ]
    if not cases:
        parser.error("no case has such a name")

    warnings.simplefilter("ignore")
    print(HEADER, end="")
    timings = []
    for case in cases:
        timings.append(measure(case))
        print(timings[-1].row(), end="", flush=True)
    print(f"\n{summary(timings)}", end="")
    if options.record:
        record(timings)
    return 0 if all(each.agrees for each in timings) else 1


if __name__ == "__main__":
    sys.exit(main())
