"""Measure pared's Raft beside etcd and PySyncObj, each as three processes on loopback."""

import argparse
import re
import shutil
from pathlib import Path

from benchmarks.raft import _comparisons, _scale
from benchmarks.raft._etcd import Etcd
from benchmarks.raft._pared import Pared

PAGE = Path(__file__).resolve().parents[2] / "docs" / "benchmarks.md"
NAMES = [*_comparisons.comparisons(seconds=0), *_scale.TRIALS]


def parse_options():
    parser = argparse.ArgumentParser("python -m benchmarks.raft", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)}; by default all but soak")
    parser.add_argument("--seconds", type=float, default=2, help="the length of each load")
    parser.add_argument("--rounds", type=int, default=3, help="loads, of which the best counts")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--alone", action="store_true", help="measure pared without its peers")
    mode.add_argument("--record", action="store_true", help="update the rows in the docs")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no workload {min(unknown)!r}; see --help")
    if not options.alone and not shutil.which("etcd"):
        parser.error("etcd is missing; install Debian's etcd-server, or pass --alone")
    return options


def store_types(is_alone):
    if is_alone:
        return [Pared]
    from benchmarks.raft._pysyncobj import PySyncObj

    return [Pared, Etcd, PySyncObj]


def record(name, row):
    """Put a row in place of its last measurement."""
    text, count = re.subn(rf"(?m)^\| `{name}` \|.*$", lambda _: row, PAGE.read_text())
    if count != 1:
        raise SystemExit(f"{PAGE} should have one row for `{name}`.")
    PAGE.write_text(text)


def main():
    options = parse_options()
    comparisons, header = _comparisons.comparisons(options.seconds), None
    for name in options.names or [name for name in NAMES if name != "soak"]:
        if name in comparisons:
            its_header = _comparisons.HEADER
            stores = store_types(options.alone)
            cells = _comparisons.compare(comparisons[name], stores, options.rounds)
        else:
            its_header, cells = _scale.HEADER, _scale.try_out(name)
        if its_header != header:
            print(header := its_header)
        row = f"| `{name}` | {' | '.join(cells)} |"
        print(row, flush=True)
        if options.record:
            record(name, row)


if __name__ == "__main__":
    main()
