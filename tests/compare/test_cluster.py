"""Real workers, in processes of their own, on loopback."""

import asyncio
import os
import signal
import socket
import sys

import dask
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from distributed.comm import CommClosedError

from pared import InputError
from pared.cli import main
from pared.compare import _cluster, compare
from tests.tables import dataset_of, planted

# Dask leaves the sockets of a killed worker to the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
SETTINGS = {"methods": ["none", "relieff", "lasso", "pca", "isomap"], "effort": "quick"}


def local_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def client():
    with (
        # By default the scheduler spends 30 seconds on each call to a worker that has been killed.
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),
        local_cluster(2) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def dataset():
    return dataset_of(planted(300))


@pytest.fixture(scope="module")
def alone(dataset):
    return compare(dataset, **SETTINGS).result


def holders(client):
    return client.run(lambda dask_worker: [n for n in dask_worker.plugins if "pared" in n])


def test_the_command_writes_what_it_would_on_one_machine(client, tmp_path):
    planted(700).write_csv(tmp_path / "table.csv")
    command = ["fit", str(tmp_path / "table.csv"), "--target", "outcome", "--effort", "quick"]
    command += ["--methods", ",".join(SETTINGS["methods"])]
    for name, extra in {"here": [], "there": ["--scheduler", client.scheduler.address]}.items():
        ran = CliRunner().invoke(main, [*command, *extra, "--out", str(tmp_path / name)])
        assert ran.exit_code == 0, ran.output
    for name in "result.json", "model.pared":
        assert (tmp_path / "here" / name).read_bytes() == (tmp_path / "there" / name).read_bytes()
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert not any(client.run(lambda: "matplotlib" in sys.modules).values())
    assert not any(holders(client).values())


def test_the_rows_are_sent_once(client, dataset, alone, monkeypatch):
    sent = []
    monkeypatch.setattr(
        type(dataset), "__getstate__", lambda self: (sent.append(self), vars(self))[1]
    )
    assert compare(dataset, scheduler=client.scheduler.address, **SETTINGS).result == alone
    assert len(sent) == 1


def test_an_interrupted_run_takes_its_rows_back(client, dataset):
    def interrupt(done, total):
        assert all(holders(client).values())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(dataset, scheduler=client.scheduler.address, progress=interrupt, **SETTINGS)
    assert not any(holders(client).values())


def test_a_worker_with_another_pared_is_named(client, dataset, monkeypatch):
    monkeypatch.setattr(_cluster, "_VERSION", "99")
    with pytest.raises(InputError, match=r"worker at tcp://127.0.0.1.* Install pared 99"):
        compare(dataset, scheduler=client.scheduler.address, **SETTINGS)


@pytest.mark.parametrize("n_killed", [1, 2])
def test_killing_workers_midway_changes_nothing(client, dataset, alone, n_killed):
    client.wait_for_workers(2)
    victims, counts = list(client.run(os.getpid).values())[:n_killed], []

    def kill(done, total):
        counts.append(done)
        for victim in victims * (len(counts) == 3):
            os.kill(victim, signal.SIGKILL)

    result = compare(dataset, scheduler=client.scheduler.address, progress=kill, **SETTINGS).result
    assert result == alone
    assert not set(victims) & set(client.run(os.getpid).values())


def test_a_worker_lost_while_the_rows_are_sent_changes_nothing(client, dataset, alone, monkeypatch):
    register, errors = Client.register_plugin, [CommClosedError("a worker died")]

    def fail_once(self, *plugin, **name):
        if errors:
            raise errors.pop()
        return register(self, *plugin, **name)

    monkeypatch.setattr(Client, "register_plugin", fail_once)
    assert compare(dataset, scheduler=client.scheduler.address, **SETTINGS).result == alone


def test_a_request_that_is_never_answered_is_made_again(client, dataset, alone, monkeypatch):
    gather, asked = client.cluster.scheduler.handlers["gather"], []

    async def deaf_at_first(keys, serializers=None):
        asked.append(keys)
        await asyncio.sleep(3 * (len(asked) == 1))
        return await gather(keys)

    monkeypatch.setattr(_cluster, "_ASK_AGAIN_SECONDS", 1)
    monkeypatch.setitem(client.cluster.scheduler.handlers, "gather", deaf_at_first)
    assert compare(dataset, scheduler=client.scheduler.address, **SETTINGS).result == alone
    assert asked[0] == asked[1]


def test_a_result_that_cannot_be_fetched_ends_the_run(client, dataset, monkeypatch):
    async def broken(keys, serializers=None):
        raise OSError("no route")

    monkeypatch.setitem(client.cluster.scheduler.handlers, "gather", broken)
    with pytest.raises(InputError, match="no route"):
        compare(dataset, scheduler=client.scheduler.address, **SETTINGS)


def test_a_cluster_with_no_worker_is_given_up(dataset, monkeypatch):
    monkeypatch.setattr(_cluster, "NO_WORKER_SECONDS", 0.2)
    with local_cluster(0) as cluster, pytest.raises(InputError, match="has had no worker"):
        compare(dataset, scheduler=cluster.scheduler_address, **SETTINGS)


def test_an_address_with_no_scheduler_is_named(dataset, monkeypatch):
    monkeypatch.setattr(_cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in f"127.0.0.1:{deaf.getsockname()[1]}", "nonsense://127.0.0.1":
            with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
                compare(dataset, scheduler=address, **SETTINGS)


def test_the_missing_extra_is_named(dataset, monkeypatch):
    monkeypatch.delitem(sys.modules, _cluster.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pared\[dask\]"):
        compare(dataset, scheduler="unused", **SETTINGS)
