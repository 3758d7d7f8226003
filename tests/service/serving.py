"""Small models, and real nodes with HTTP servers in this process."""

import contextlib
from pathlib import Path

import httpx
import numpy as np

from pared._maps import ColumnSubset, LinearLearner, LinearMap, NeighborsLearner
from pared.model import Model
from pared.raft import Node, Settings
from pared.raft.net import LoopThread
from pared.service import ModelMachine, Server
from pared.table import Column, Encoder, Target
from tests.processes import wait_until

GOLDEN_MODELS = Path(__file__).parent.parent / "model" / "golden" / "version-1"
MODEL = "/v1/models/default"
QUICK = Settings(election_ticks=4, heartbeat_ticks=2)


def corner_model(names=("x", "y"), classes=("low", "high"), linear=False):
    """Return a model whose coordinates are its columns: the first class at 0, the second at 10."""
    width = len(names)
    if linear:
        scores = LinearMap(np.full(width, 5.0), np.array([[-1.0] * width, [1.0] * width]))
        learner = LinearLearner(scores, np.zeros(2), 2)
    else:
        rows = np.array([[0.0] * width, [10.0] * width])
        learner = NeighborsLearner(rows, np.arange(2), len(classes), 1, "distance")
    return Model(
        method="none",
        columns=tuple(Column(name, "number", place, width) for place, name in enumerate(names)),
        encoder=Encoder.identity(width),
        map=ColumnSubset(width, np.arange(width)),
        target=Target("level", "classification" if classes else "regression", classes),
        learner=learner,
    )


def saved(model, folder, name="model.pared"):
    model.save(folder / name)
    return folder / name


def example(x, y=0, label="high", **more):
    return {"row": {"x": x, "y": y, **more}, "label": label}


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/json"
    return response.json()["error"]


def is_ready(client):
    with contextlib.suppress(httpx.TransportError):
        return client.get("/ready").status_code == 200
    return False


@contextlib.contextmanager
def serving(folder, model=None, verify=False, node_options=(), waits=True, **options):
    """Yield a client of a node. Its `node` and `loop` are for tests that look inside."""
    options = {"address": "127.0.0.1:0", "models": model and {"default": model}} | options
    node_options = {"listen": "127.0.0.1:0", "settings": QUICK} | dict(node_options)
    node = Node(ModelMachine(), folder / "data", **node_options)
    with Server(**options) as server, contextlib.closing(LoopThread()) as loop:
        running = contextlib.AsyncExitStack()
        try:
            loop.run(running.enter_async_context(node))
            loop.run(running.enter_async_context(server.serving(node)))
            with httpx.Client(
                base_url=server.url, verify=verify, timeout=300, trust_env=False
            ) as client:
                client.node, client.loop = node, loop
                if waits:
                    wait_until(lambda: is_ready(client), "readiness")
                yield client
        finally:
            loop.run(running.aclose())
