"""Run workloads beside their peers, check equal accuracy, and print time, ratio and peak memory."""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.workload import Contender
from benchmarks.workloads import every_workload

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "benchmarks.md"
LEGACY_PYTHON = ROOT / ".venv-legacy" / "bin" / "python"
HEADER = (
    "| Workload | What | Fastest peer | Peer s | pared s | Ratio | Target "
    "| Peer MB | pared MB | Accuracy |\n|---|---|---|--:|--:|--:|--:|--:|--:|---|\n"
)
# Where these are set for an older BLAS, they slow a current one.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Run(NamedTuple):
    name: str
    seconds: float
    peak_bytes: int
    result: dict


def run(workload, contender, folder):
    python = LEGACY_PYTHON if contender.legacy else sys.executable
    env = {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}
    command = [python, "-m", "benchmarks._contender", workload.name, contender.name, folder]
    subprocess.run(command, cwd=ROOT, env=env | contender.env, stdout=sys.stderr, check=True)
    seconds, peak_bytes = json.loads((folder / "cost.json").read_text())
    print(f"{workload.name}: {contender.name} took {seconds:.3g} s", file=sys.stderr)
    return Run(contender.name, seconds, peak_bytes, dict(np.load(folder / "result.npz")))


def measure(workload, with_peers):
    """Return the workload's row of the table, and whether pared was accurate enough."""
    inputs = workload.inputs()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "inputs.npz", **inputs)
        ours = run(workload, Contender("pared", workload.pared), folder)
        peers = [run(workload, peer, folder) for peer in workload.peers if with_peers]
    peer = min(peers, key=lambda each: each.seconds, default=None)
    if peer is None and workload.peers:
        accurate, accuracy = True, "not checked"
    else:
        accurate, accuracy = workload.check(inputs, ours.result, peer and peer.result)
    target = f"{workload.target:g}×" if workload.target else ""
    if peer and workload.target and peer.seconds / ours.seconds < workload.target:
        target += ", short"
    cells = [
        f"`{workload.name}`",
        workload.description,
        peer.name if peer else "",
        f"{peer.seconds:.3g}" if peer else "",
        f"{ours.seconds:.3g}",
        f"{peer.seconds / ours.seconds:.1f}×" if peer else "",
        target,
        f"{peer.peak_bytes / 1e6:.0f}" if peer else "",
        f"{ours.peak_bytes / 1e6:.0f}",
        accuracy if accurate else f"FAILED: {accuracy}",
    ]
    return f"| {' | '.join(cells)} |\n", accurate


def record(name, row, order):
    """Put a row into the table that ends the docs page, in place of its last measurement."""
    text, table = PAGE.read_text().split(HEADER)
    rows = {line.split("`")[1]: line for line in table.splitlines(keepends=True)} | {name: row}
    PAGE.write_text(text + HEADER + "".join(rows[each] for each in order if each in rows))


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="names, such as 'knn-*'")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="name the workloads and stop")
    mode.add_argument("--alone", action="store_true", help="time pared without its peers")
    mode.add_argument("--record", action="store_true", help="update the table in the docs")
    options = parser.parse_args()

    workloads = every_workload()
    names = [name for name in workloads if any(fnmatch.fnmatch(name, p) for p in options.patterns)]
    if not names:
        parser.error("no workload has such a name; see --list")
    if options.list:
        print("\n".join(f"{name:28}{workloads[name].description}" for name in names))
        return 0

    print(HEADER, end="")
    failures = 0
    for name in names:
        row, accurate = measure(workloads[name], with_peers=not options.alone)
        print(row, end="", flush=True)
        failures += not accurate
        if options.record:
            record(name, row, order=workloads)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
