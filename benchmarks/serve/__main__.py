"""Time `pared serve`, and print a table for each part."""

import argparse
import re
import tempfile
from pathlib import Path

from benchmarks.serve import _million, _throughput

PAGE = Path(__file__).resolve().parents[2] / "docs" / "benchmarks.md"
PARTS = {"throughput": _throughput, "million": _million}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.serve", description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS, help="by default, both")
    parser.add_argument("--record", action="store_true", help="update the tables in the docs")
    options = parser.parse_args()
    for part in [PARTS[options.part]] if options.part else PARTS.values():
        with tempfile.TemporaryDirectory() as folder:
            table = part.measure(Path(folder))
        print(table)
        if options.record:
            before, after = re.split(re.escape(part.HEADER) + r"(?:\|.*\n)*", PAGE.read_text())
            PAGE.write_text(before + table + after)


if __name__ == "__main__":
    main()
