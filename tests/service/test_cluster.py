"""Real processes: the docs' commands, and a cluster through the loss of its members."""

import contextlib
import itertools
import re
import shlex
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from pared.service._arithmetic import Arithmetic
from tests.processes import pared, wait_until
from tests.service.processes import ModelCluster
from tests.service.serving import MODEL, corner_model, example, ok, saved, serving

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "serve.md").read_text(encoding="utf-8")
ROWS = {"rows": [{"x": 1, "y": 0}]}


@pytest.fixture(scope="module", autouse=True)
def _compile_once_for_all_processes():
    Arithmetic(corner_model()).warm_up()


def succeed(*arguments):
    result = pared(*arguments)
    assert result.exit_code == 0, result.output


class Writers:
    """Each puts examples at one node after another, and reads each back from the next node."""

    def __init__(self, cluster):
        self.cluster, self.acknowledged = cluster, set()
        self._numbers, self._done = itertools.count(100), threading.Event()

    @contextlib.contextmanager
    def running(self):
        with ThreadPoolExecutor() as pool:
            self._tasks = [pool.submit(self._write) for _ in range(4)]
            try:
                yield
            finally:
                self._done.set()
            for task in self._tasks:
                task.result()

    def await_progress(self):
        goal = len(self.acknowledged) + 40
        wait_until(
            lambda: len(self.acknowledged) >= goal or [t.result() for t in self._tasks if t.done()]
        )

    def _write(self):
        while not self._done.is_set():
            x = next(self._numbers)
            key = {"Idempotency-Key": str(x)}
            written = self._ask(x, "PUT", f"examples/{x}", json=example(x), headers=key)
            assert written["added"] == 1, "a retry took effect twice"
            self.acknowledged.add(str(x))
            found = self._ask(x + 1, "POST", "neighbors", json={"rows": [{"x": x, "y": 0}]})
            assert found["neighbors"][0][0]["id"] == str(x), "a read missed a write"

    def _ask(self, first, method, path, **request):
        for turn in range(first, first + 200):
            names = list(self.cluster.running)
            with contextlib.suppress(httpx.TransportError):
                client = self.cluster.http[names[turn % len(names)]]
                response = client.request(method, f"{MODEL}/{path}", timeout=1, **request)
                if response.status_code != 503:
                    return ok(response)
        raise TimeoutError("No node answered.")


def assert_holds(client, ids):
    assert ok(client.get(MODEL))["examples"] == len(ids)
    rows = [{"x": int(id), "y": 0} for id in ids]
    lists = ok(client.post(f"{MODEL}/neighbors", json={"rows": rows}))["neighbors"]
    assert {found["id"] for [found] in lists} == ids


def test_three_processes_lose_no_example_through_a_kill_a_replacement_and_a_restore(tmp_path):
    path = saved(corner_model(), tmp_path)
    with ModelCluster(tmp_path, path, "--snapshot-bytes", 4000) as cluster:
        cluster.found("a", "b", "c")
        cluster.wait_until_ready()
        assert len(ok(cluster.http["c"].get(f"{MODEL}/versions"))["versions"]) == 1
        writers = Writers(cluster)
        with writers.running():
            writers.await_progress()
            cluster.kill(lost := cluster.leader())
            writers.await_progress()
            newer = saved(corner_model(("y", "x")), tmp_path, "newer.pared").read_bytes()
            survivor = cluster.http[cluster.leader()]
            wait_until(lambda: survivor.put(MODEL, content=newer).status_code == 200)
            cluster.start_joining("d")
            succeed(
                "cluster", "change", "--add", cluster.member("d"), "--remove", lost, *cluster.at
            )
            cluster.wait_until_ready("d")
            succeed("cluster", "transfer", "d", *cluster.at)
            writers.await_progress()
        assert cluster.status("d").snapshot_index > 0
        for name in cluster.running:
            assert_holds(cluster.http[name], writers.acknowledged)
            assert ok(cluster.http[name].get(MODEL))["version"] == 2
        succeed("cluster", "status", *cluster.at)
        succeed("cluster", "backup", tmp_path / "backup", *cluster.at)

        cluster.kill(*(name for name in list(cluster.running) if name != "d"))
        alone = cluster.http["d"]
        with ThreadPoolExecutor() as pool:
            responses = [
                pool.submit(alone.post, f"{MODEL}/predict", json=ROWS),
                pool.submit(alone.put, f"{MODEL}/examples/never", json=example(1)),
                pool.submit(alone.get, "/ready"),
            ]
        for response in (each.result() for each in responses):
            assert (response.status_code, response.json()["outcome_unknown"]) == (503, False)
        assert ok(alone.post(f"{MODEL}/predict?stale=true", json=ROWS)) == {"predictions": ["low"]}
        ok(alone.get("/health"))
        assert cluster.stop("d") == 0
        assert "Traceback" not in "".join(map(cluster.log, "abcd"))

    succeed("cluster", "restore", tmp_path / "backup", "--data", tmp_path / "restored" / "data")
    with serving(tmp_path / "restored", path) as api:
        assert_holds(api, writers.acknowledged)
        assert ok(api.get(MODEL))["version"] == 2


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_examples_of_the_page_give_the_answers_that_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"^>>> (.*)$", PAGE, re.MULTILINE)), {})
    [_, _, *arguments] = shlex.split(re.search(r"^pared serve .*$", PAGE, re.MULTILINE)[0])
    with ModelCluster(tmp_path) as cluster:
        cluster.define("a")
        address = cluster.http["a"].base_url.netloc.decode()
        ports = ["--http", address, "--listen", cluster.addresses["a"]]
        cluster.spawn("a", [*cluster.command, *arguments, *ports])
        cluster.wait_until_ready()
        examples = re.findall(r"^\$ (curl (?:.*\\\n)*.*)\n(.*)$", PAGE, re.MULTILINE)
        assert len(examples) == PAGE.count("$ curl") > 5
        for command, shown in examples:
            script = 'curl() { command curl --noproxy "*" "$@"; }; ' + command
            script = script.replace("localhost:8000", address)
            answer = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
            assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), answer), answer
        assert cluster.stop("a") == 0
    assert (tmp_path / "pared-serve-data").is_dir()


def test_a_file_that_the_examples_do_not_fit_ends_the_start(tmp_path):
    with serving(tmp_path, saved(corner_model(), tmp_path)) as api:
        ok(api.put(f"{MODEL}/examples/a", json=example(1)))
    (tmp_path / "data").rename(tmp_path / "a")
    with ModelCluster(tmp_path, saved(corner_model(("z",)), tmp_path)) as cluster:
        cluster.define("a")
        cluster.start("a")
        assert cluster.wait("a") == 2
        assert "does not fit the added example 'a'" in cluster.log("a")
        assert "Traceback" not in cluster.log("a")


def test_a_loaded_model_needs_no_more_compiling_and_no_scikit_learn():
    subprocess.run([sys.executable, "-m", "tests.service.warmth"], check=True, cwd=ROOT)
