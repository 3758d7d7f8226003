"""A node's process: signals, a full disk, a taken directory and metrics."""

import asyncio
import http.client
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pared.kv import AsyncClient
from tests.cluster.history import History
from tests.processes import PATIENCE_SECONDS, Cluster, pared

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")


def test_a_signal_hands_over_and_exits_cleanly(cluster):
    history = History(cluster)
    cluster.found("a", "b", "c")
    with history.load():
        for number in (signal.SIGTERM, signal.SIGINT):
            leader = cluster.leader()
            cluster.signal(leader, number)
            assert cluster.wait(leader) == 0
            cluster.start(leader)
            history.wait_for_progress()
    logs = "".join(map(cluster.log, "abc"))
    # Only a leader that hands over lives to see its successor.
    assert re.search(r"stops; [abc] leads", logs), logs
    assert "Traceback" not in logs
    assert history.violations() == []


@linux_only
def test_a_full_disk_stops_the_node_and_loses_nothing(cluster):
    values = {f"key{number}": bytes([number]) * 100_000 for number in range(50)}
    acknowledged = []

    async def write_until_the_node_ends():
        async def write():
            for key, value in values.items():
                await kv.put(key, value)
                acknowledged.append(key)

        async with AsyncClient(cluster.addresses["a"], timeout=PATIENCE_SECONDS) as kv:
            writing = asyncio.create_task(write())
            exit_status = await asyncio.to_thread(cluster.wait, "a")
            writing.cancel()
        return exit_status

    async def read(keys):
        async with AsyncClient(cluster.addresses["a"], timeout=PATIENCE_SECONDS) as kv:
            return [await kv.get(key) for key in keys]

    cluster.found("a")
    resource.prlimit(cluster.running["a"].pid, resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))
    assert asyncio.run(write_until_the_node_ends()) == 1
    assert re.search(r"Error: \S+\.log: File too large\. .* start it again\.\n\Z", cluster.log("a"))
    assert "Traceback" not in cluster.log("a")

    cluster.start("a")
    assert acknowledged
    assert asyncio.run(read(acknowledged)) == [values[key] for key in acknowledged]


def test_a_second_process_gets_neither_the_directory_nor_the_ports(cluster, tmp_path):
    metrics = cluster.free_address()
    cluster.define("a", "--metrics", metrics)
    cluster.found("a")
    elsewhere = ["--data", tmp_path / "other", "--listen", cluster.free_address()]
    for clash, message in [
        (["--data", tmp_path / "a"], "in use by another server"),
        (["--listen", cluster.addresses["a"]], "already in use"),
        (["--metrics", metrics], "already in use"),
    ]:
        cluster.spawn("second", cluster.command + elsewhere + clash)
        assert cluster.wait("second") == 2
        assert message in cluster.log("second").splitlines()[-1]
    assert pared("kv", "put", "key", "value", *cluster.at).exit_code == 0


@linux_only
def test_the_metrics_are_those_of_the_docs_and_the_limit_on_files_is_raised(cluster):
    address = cluster.free_address()
    cluster.command = ["bash", "-c", 'ulimit -Sn 200 && exec "$@"', "bash", *cluster.command]
    cluster.define("a", "--metrics", address)
    cluster.found("a")
    connection = http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS)
    connection.request("GET", "/metrics")
    text = connection.getresponse().read().decode()
    connection.close()

    page = (Path(__file__).resolve().parents[2] / "docs" / "operating.md").read_text("utf-8")
    names = re.findall(r"# TYPE pared_raft_(\w+)", text)
    assert [name for name in names if f"`{name}`" not in page] == []
    assert 'pared_raft_role{role="leader"} 1.0' in text
    soft, hard = resource.prlimit(cluster.running["a"].pid, resource.RLIMIT_NOFILE)
    assert soft == hard


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--metrics 0.0.0.0:0", "not on loopback"),
        ("--peers b=127.0.0.1:1", "this server's --id"),
        ("--peers a", "is not like"),
    ],
)
def test_a_mistake_leaves_no_directory(cluster, tmp_path, options, message):
    cluster.define("a", *options.split())
    cluster.start("a")
    assert (cluster.wait("a"), message in cluster.log("a")) == (2, True)
    assert not (tmp_path / "a").exists()


def test_help_loads_no_raft():
    assert not {"pared.raft", "asyncio"} & modules_loaded_by("--help")


def test_a_command_loads_no_other():
    assert not {"pared.cli._fit", "pared.cli._cluster"} & modules_loaded_by("kv", "--help")


def modules_loaded_by(*arguments):
    script = "import sys, pared.cli; pared.cli.main(standalone_mode=False); print(*sys.modules)"
    return set(
        subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split()
    )


def test_a_node_started_without_standard_input_ends_cleanly(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.command = ["sh", "-c", 'exec "$@" <&-', "sh", *cluster.command]
        cluster.found("a")

        assert cluster.stop("a") == 0
