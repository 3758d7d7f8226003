"""Single-row predictions under wrk."""

import contextlib
import json
import re
import subprocess
import sys

import httpx

from benchmarks.serve._models import DESCRIPTIONS, fit_twins
from tests.processes import Processes, wait_until
from tests.service.processes import ModelCluster
from tests.service.serving import ok

TARGET = 5
CONNECTIONS = 64
TURNS = 3
HEADER = (
    "| Model | Peer, 1 worker | Peer, 2 workers | pared | Ratio | Target | A follower of 3 "
    "| Peer ms | pared ms |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|\n"
)
SCRIPT = """
local bodies, requests, turn = {%s}, {}, 0
function init()
  for place, body in ipairs(bodies) do
    requests[place] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request() turn = turn + 1; return requests[turn %% #requests + 1] end
function done(summary, latency) print("median", latency:percentile(50)) end
"""


def wrk(url, queries, folder, connections):
    """Return requests a second, and the median milliseconds."""
    bodies = ", ".join(f"[==[{json.dumps({'rows': [row]})}]==]" for row in queries)
    (folder / "load.lua").write_text(SCRIPT % bodies)
    command = ["wrk", "-t1", f"-c{connections}", "-d1s", "-s", folder / "load.lua", url]
    output = subprocess.check_output(command, text=True)
    assert not re.search("Non-2xx|Socket errors", output), output
    rate, median = (re.search(rf"{key}\s+([\d.]+)", output)[1] for key in ("sec:", "median"))
    return float(rate), float(median) / 1000


@contextlib.contextmanager
def peer(folder, workers):
    with Processes(folder) as processes:
        host, port = processes.free_address().split(":")
        options = f"--host {host} --port {port} --workers {workers} --no-access-log "
        options += "--no-proxy-headers --no-server-header --timeout-worker-healthcheck 60"
        command = [sys.executable, "-m", "uvicorn", "benchmarks.serve._peer:app", *options.split()]
        processes.spawn("peer", ["env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", *command])
        try:
            wait_until(lambda: processes.log("peer").count("startup complete") == workers)
            with httpx.Client(base_url=f"http://{host}:{port}", trust_env=False) as client:
                yield client
        finally:
            processes.stop("peer")  # It ends its own workers.


@contextlib.contextmanager
def pared(folder, twins, names):
    with ModelCluster(folder) as cluster:
        cluster.found(*names)
        cluster.wait_until_ready()
        client = cluster.http[min(names, key=cluster.leader().__eq__)]
        for name, each in twins.items():
            each.model.save(folder / "model.pared")
            ok(client.put(f"/v1/models/{name}", content=(folder / "model.pared").read_bytes()))
        yield client


def measure(folder):
    twins = {name: fit_twins(name) for name in DESCRIPTIONS}
    side_by_side = {
        "one worker": lambda own: peer(own, workers=1),
        "two workers": lambda own: peer(own, workers=2),
        "pared": lambda own: pared(own, twins, "a"),
    }
    rates, waits = {}, {}
    # The cluster runs apart, since its heartbeats would take time from the peer.
    for contenders in side_by_side, {"follower": lambda own: pared(own, twins, "abc")}:
        with contextlib.ExitStack() as running:
            clients = {}
            for contender, start in contenders.items():
                (folder / contender).mkdir()
                clients[contender] = running.enter_context(start(folder / contender))
            for name, each in twins.items():
                for contender, figures in _take_turns(clients, name, each, folder).items():
                    rates[name, contender], waits[name, contender] = figures
    return HEADER + "".join(_row(name, rates, waits) for name in twins)


def _take_turns(clients, name, twins, folder):
    """Return each contender's best rate under load, and its median wait for a lone caller."""
    path, queries = f"/v1/models/{name}/predict", twins.queries
    for contender, client in clients.items():
        answer = ok(client.post(path, json={"rows": queries}))
        assert answer["predictions"] == twins.model.predict(queries).tolist(), (contender, name)
    urls = {contender: f"{client.base_url}{path}" for contender, client in clients.items()}
    rates = {contender: [] for contender in clients}
    for _ in range(TURNS):
        for contender, url in urls.items():
            rates[contender].append(wrk(url, queries, folder, CONNECTIONS)[0])
            ok(clients[contender].post(path, json={"rows": queries[:1]}))  # Its queue has drained.
    print(name, rates, file=sys.stderr)
    return {each: (max(rates[each]), wrk(url, queries, folder, 1)[1]) for each, url in urls.items()}


def _row(name, rates, waits):
    one, two, ours = (rates[name, each] for each in ("one worker", "two workers", "pared"))
    ratio = ours / max(one, two)
    cells = [
        DESCRIPTIONS[name],
        *(f"{rate:,.0f}" for rate in (one, two, ours)),
        f"{ratio:.1f}×",
        f"{TARGET}×" + ", short" * (ratio < TARGET),
        f"{rates[name, 'follower']:,.0f}",
        f"{waits[name, 'one worker']:.2f}",
        f"{waits[name, 'pared']:.2f}",
    ]
    return f"| {' | '.join(cells)} |\n"
