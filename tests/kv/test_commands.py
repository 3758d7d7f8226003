import contextlib
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from pared.cli import main
from pared.kv import Client
from tests.processes import Processes, wait_until

PARED = [sys.executable, "-m", "pared"]
HOSTILE = "a\x1b[2J\n\t\\\u202eé".encode() + b"\xff"


@pytest.fixture
def run(node):
    def run(command, *arguments, input=None):
        line = ["kv", command, "--at", node.address, *arguments]
        return CliRunner().invoke(main, line, input=input, catch_exceptions=False)

    return run


@pytest.fixture
def locking(node, tmp_path):
    """Start `pared kv lock` around a shell script, in a process whose output is its log."""
    with Processes(tmp_path) as processes:

        def start(script, *options):
            line = ["kv", "lock", "job", "--at", node.address, *options, "--", "sh", "-c", script]
            processes.spawn("lock", PARED + line)
            return processes

        yield start


def test_values_pass_through_pipes_unchanged(run):
    value = bytes(range(256)) + b"\r\n"
    assert run("put", "k", input=value).exit_code == 0
    assert run("get", "k").stdout_bytes == value
    run("put", "k", os.fsdecode(b"\xff"))
    assert run("get", "k").stdout_bytes == b"\xff"


def test_no_is_status_1_and_a_mistake_is_status_2(run):
    run("put", "word", "seven")
    for status, message, *line in [
        (1, "no key 'k'", "get", "k"),
        (1, "there already", "put", "word", "x", "--if-absent"),
        (1, "does not hold 'six'", "put", "word", "x", "--if-value", "six"),
        (2, "not both", "put", "word", "x", "--if-value", "six", "--if-absent"),
        (2, "`key` must be", "put", "", "x"),
        (2, "not a whole number", "increment", "word"),
        (2, "not a program", "lock", "job", "--", "no-such-program"),
        (2, "`seconds` must be", "lock", "job", "--seconds", "0", "--", "true"),
    ]:
        result = run(*line)
        assert (result.exit_code, result.stdout) == (status, "")
        assert message in result.stderr
    assert run("put", "word", input=bytes(5 << 20)).exit_code == 2
    assert run("list").stdout == "word\tseven\n"


def test_users_text_stays_text(run, kv, node):
    kv.put("k\x1b\n", HOSTILE)
    kv.delete("k\x1b\n")
    kv.put("k", HOSTILE)
    escaped = r"a\x1b[2J\n\t\\\xe2\x80\xaeé\xff"
    assert run("list").stdout == f"k\t{escaped}\n"
    watched = run("watch", "k", "--prefix", "--after", "0", "--count", "2").stdout
    assert watched == f"1\tput\tk\\x1b\\n\t{escaped}\n2\tdelete\tk\\x1b\\n\n"
    listed = json.loads(run("list", "--json").stdout)
    assert listed == {"key": "k", "base64": "YRtbMkoKCVzigK7Dqf8=", "revision": 3}

    ours, theirs = pty.openpty()
    with os.fdopen(ours, "rb", buffering=0) as screen, os.fdopen(theirs, "wb") as terminal:
        subprocess.run(
            [*PARED, "kv", "get", "k", "--at", node.address], stdout=terminal, check=True
        )
        shown = screen.read(100)
        while shown.count(b"\n") < 2:
            shown += screen.read(100)
    assert shown.decode() == "a\\x1b[2J\r\n\t\\\\xe2\\x80\\xaeé\\xff\r\n"


def test_lock_passes_the_fence_and_the_status(locking, kv):
    processes = locking("echo $PARED_FENCE; exit 7")
    assert (processes.wait("lock"), processes.log("lock"), kv.list()) == (7, "1\n", {})


def test_lock_gives_up_after_its_wait(run, kv, tmp_path):
    with kv.lock("job"):
        result = run("lock", "job", "--wait", "0", "--", "touch", str(tmp_path / "ran"))
    assert (result.exit_code, (tmp_path / "ran").exists()) == (1, False)


def test_a_lost_lock_stops_even_a_stubborn_command_and_its_children(locking, kv):
    processes = locking("trap '' TERM; sleep 60 & echo $!; wait", "--seconds", "4")
    child = psutil.Process(int(wait_until(lambda: processes.log("lock"))))
    kv.delete(*kv.list())
    assert processes.wait("lock") == 1
    assert "has expired or been removed" in processes.log("lock")
    with contextlib.suppress(psutil.NoSuchProcess):
        wait_until(lambda: child.status() == psutil.STATUS_ZOMBIE)


def test_sigterm_reaches_the_command_and_frees_the_lock(locking, kv):
    processes = locking("echo running; exec sleep 60", "--seconds", "600")
    wait_until(lambda: processes.log("lock"))
    assert (processes.stop("lock"), kv.list()) == (128 + signal.SIGTERM, {})


def test_sigterm_takes_a_contender_out_of_the_queue(locking, kv):
    with kv.lock("job") as lock:
        processes = locking("echo running", "--seconds", "600")
        wait_until(lambda: len(kv.list()) == 2)
        assert processes.stop("lock") == 128 + signal.SIGTERM
        assert (processes.log("lock"), [*kv.list()]) == ("", [lock.key])


def test_the_manuals_session_runs_and_its_store_is_durable(tmp_path, capfd):
    page = (Path(__file__).parents[2] / "docs" / "kv.md").read_text()
    serve, *lines = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines()
    assert serve.startswith("pared kv serve ")
    with Processes(tmp_path) as processes:
        address = processes.free_address()
        node = [*PARED, "kv", "serve", "--data", tmp_path / "data", "--listen", address]
        processes.spawn("node", node)
        for line in lines:
            piped, command = re.fullmatch(r"(?:printf '(.*)' \| )?pared kv (.*)", line).groups()
            name, *arguments = shlex.split(command, comments=True)
            options = ["--at", address, "--timeout", "60"]
            result = CliRunner().invoke(main, ["kv", name, *options, *arguments], input=piped)
            printed = result.stdout + capfd.readouterr().out
            assert (result.exit_code, printed.split()) == (0, line.partition("#")[2].split()), line
        with Client(address, timeout=60) as kv:
            before = kv.list()
            kv.put("leased", b"", lease=kv.grant(0.5))
            processes.kill("node")
            processes.spawn("node", node)
            wait_until(lambda: kv.list() == before)
        assert before
        assert processes.stop("node") == 0
