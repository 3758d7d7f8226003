"""A million examples in three processes: loading, a snapshot, a newcomer and a restart."""

import contextlib
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
from msgspec.json import encode

from benchmarks.serve._models import fit_twins, mixed_columns, rows_of
from tests.processes import pared, wait_until
from tests.service.processes import ModelCluster
from tests.service.serving import MODEL, ok

HEADER = "| With 1,000,000 examples | |\n|---|--:|\n"
N_EXAMPLES = 1_000_000
BATCH = 5_000
JSON = {"Content-Type": "application/json"}


def batch(number):
    rows = rows_of(mixed_columns(BATCH, seed=number + 2))
    ids = (f"example-{place}" for place in range(number * BATCH, (number + 1) * BATCH))
    put = [{"id": id, "row": row, "label": "stays"} for id, row in zip(ids, rows, strict=True)]
    return encode({"put": put})


class Figures(dict):
    @contextlib.contextmanager
    def timing(self, what):
        started = time.perf_counter()
        yield
        self[what] = f"{time.perf_counter() - started:.1f} s"
        print(what, self[what], file=sys.stderr)

    def median(self, what, call):
        times = []
        for number in range(100):
            started = time.perf_counter()
            call(number)
            times.append(time.perf_counter() - started)
        self[what] = f"{1000 * statistics.median(times):.1f} ms"
        print(what, self[what], file=sys.stderr)


def measure(folder):
    _, model, queries = fit_twins("mixed")
    model.save(folder / "model.pared")
    batches, figures = list(map(batch, range(N_EXAMPLES // BATCH))), Figures()
    # The first snapshot is then due only when all are in.
    options = "--snapshot-bytes", sum(map(len, batches))
    with ModelCluster(folder, folder / "model.pared", *options) as cluster:
        cluster.found("a", "b", "c")
        cluster.wait_until_ready()
        leader = cluster.leader()
        term, api = cluster.status(leader).term, cluster.http[leader]

        def put(body):
            ok(api.post(f"{MODEL}/examples", content=body, headers=JSON))

        with figures.timing("Putting them, 5,000 to a request"), ThreadPoolExecutor(2) as pool:
            list(pool.map(put, batches))
        loaded = cluster.status(leader).commit_index
        with figures.timing("Putting 50,000 again, until all three have a snapshot of the million"):
            for body in batches[:10]:
                put(body)
            wait_until(lambda: min(cluster.status(name).snapshot_index for name in "abc") >= loaded)
        _time_requests(api, queries, figures)
        _replace_a_follower(cluster, leader, figures)

        elections = max(cluster.status(name).term for name in cluster.running) - term
        memory = psutil.Process(cluster.running[leader].pid).memory_info().rss
        figures |= {"The leader's memory": f"{memory / 1e6:,.0f} MB", "Elections": elections}
    assert not elections, figures
    return HEADER + "".join(f"| {what} | {figure} |\n" for what, figure in figures.items())


def _time_requests(api, queries, figures):
    def predict(number):
        return ok(api.post(f"{MODEL}/predict", json={"rows": [queries[number % len(queries)]]}))

    def write_and_predict(number):
        example = {"row": queries[number % len(queries)], "label": "leaves"}
        ok(api.put(f"{MODEL}/examples/example-{number * 1999}", json=example))
        assert predict(number) == {"predictions": ["leaves"]}

    figures.median("A prediction", predict)
    figures.median("Replacing an example, and a prediction that sees it", write_and_predict)


def _replace_a_follower(cluster, leader, figures):
    leaving = min(set(cluster.running) - {leader})
    cluster.start_joining("d")
    wait_until(lambda: cluster.status("d"))
    with figures.timing("A new member, from `cluster change` until it is ready"):
        change = pared(
            "cluster", "change", "--add", cluster.member("d"), "--remove", leaving, *cluster.at
        )
        assert change.exit_code == 0, change.output
        cluster.wait_until_ready("d")
    cluster.kill(leaving, "d")
    with figures.timing("That member, from a start after `kill -9` until it is ready"):
        cluster.start("d")
        cluster.wait_until_ready("d")
    assert cluster.status("d").snapshot_index > 0
    assert ok(cluster.http["d"].get(MODEL))["examples"] == N_EXAMPLES
