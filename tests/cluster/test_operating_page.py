"""The operator's page, run by a real shell on free ports."""

import os
import re
import sys
from pathlib import Path

from tests.processes import PATIENCE_SECONDS, Processes

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "operating.md").read_text(encoding="utf-8")
ADDRESS = re.compile(r"127\.0\.0\.1:\d+")
PRELUDE = """
set -ex
trap 'kill -9 $(jobs -p) || true; wait' EXIT
cd "$1"
"""


def test_the_commands_run_in_order(tmp_path, monkeypatch):
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    with Processes(tmp_path) as processes:
        free = {address: processes.free_address() for address in set(ADDRESS.findall(script))}
        script = ADDRESS.sub(lambda match: free[match[0]], script)
        script = script.replace("--at ", f"--timeout {PATIENCE_SECONDS} --at ")
        processes.spawn("shell", ["bash", "-c", PRELUDE + script, "bash", tmp_path])
        assert processes.wait("shell", 4 * PATIENCE_SECONDS) == 0, processes.log("shell")
        assert "voters    a, b, d" in processes.log("shell")
        assert "Traceback" not in processes.log("shell")


def test_the_messages_that_it_explains_exist():
    packages = [ROOT / "src" / "pared" / name for name in ("raft", "cli")]
    source = "".join(path.read_text("utf-8") for it in packages for path in it.rglob("*.py"))
    rows = PAGE.split("| Message | What to do |")[1].splitlines()[3:]  # Less the system's own.
    assert rows
    assert [row for row in rows if row.split("|")[1].strip() not in source] == []
