"""Nodes embedded in a program, on real sockets and disks."""

import asyncio
import copy
import errno
import logging
import pickle
import shutil
import threading
import time

import pytest
from prometheus_client import CollectorRegistry

from pared._errors import InputError
from pared.raft import ClusterTimeoutError, Node, RefusedError, Settings, StoppedError
from pared.raft.net import LoopThread, NodeCollector, make_certificates, server_status
from pared.raft.storage import FileDisk
from tests.raft.nodes import Cluster, Journal, in_loop, until

ANY_PORT = "127.0.0.1:0"


@in_loop
async def test_a_lone_node_resumes_from_its_data_at_another_port(tmp_path):
    async with Node(Journal(), tmp_path, listen=ANY_PORT) as node:
        await node.client.execute(b"kept")
    async with Node(Journal(), tmp_path, listen=ANY_PORT) as node:
        assert await node.client.execute(b"more") == b"2"
        assert node.machine.lines == [b"kept", b"more"]


@in_loop
async def test_clients_find_a_leader_that_has_moved_since_it_founded_the_cluster(tmp_path):
    async with Cluster(tmp_path, "a") as cluster:
        await cluster.client().execute(b"kept")
        await cluster.crash("a")
        cluster.addresses["a"] = cluster.free_address()
        moved, newcomer = await cluster.start("a"), await cluster.start("b")
        await moved.client.change({"b": newcomer.address})
        assert await cluster.client([newcomer.address]).execute(b"more") == b"2"


@in_loop
async def test_any_node_takes_commands_and_catches_up_with_the_others(tmp_path):
    async with Cluster(tmp_path) as cluster:
        for count in range(1, 31):
            writer, reader = (cluster.nodes["abc"[(count + step) % 3]] for step in (0, 1))
            await writer.client.execute(b"line")
            await reader.catch_up()
            assert len(reader.machine.lines) == count


@in_loop
async def test_a_node_without_a_majority_does_not_claim_to_have_caught_up(tmp_path):
    async with Cluster(tmp_path) as cluster:
        leader = await cluster.leader()
        await leader.client.execute(b"line")
        await cluster.crash(*(node.id for node in await cluster.followers()))
        with pytest.raises(ClusterTimeoutError, match="could not catch up"):
            await leader.catch_up(timeout=0.3)


@in_loop
async def test_stopping_hands_over_before_it_hangs_up(tmp_path):
    async with Cluster(tmp_path, "ab") as cluster:  # So one alone can elect nobody.
        leader, [follower] = await cluster.leader(), await cluster.followers()
        await leader.client.execute(b"line")
        await leader.stop()
        assert follower.status().role == "leader"


@in_loop
async def test_a_duty_runs_only_while_its_node_leads(tmp_path):
    on_duty = set()

    async def duty(id):
        on_duty.add(id)
        try:
            await asyncio.Event().wait()
        finally:
            on_duty.remove(id)

    async with Cluster(tmp_path) as cluster:
        for id, node in cluster.nodes.items():
            node.while_leading(lambda id=id: duty(id))
        for id in "bca":
            await cluster.client().transfer(id)
            await until(lambda id=id: on_duty == {id})
    assert not on_duty


@in_loop
async def test_every_member_is_replaced_through_snapshots_under_one_client(tmp_path):
    settings = Settings(snapshot_bytes=2_000, chunk_bytes=500)
    async with Cluster(tmp_path, settings=settings) as cluster:
        client = cluster.client()
        for number in range(100):
            await client.execute(b"%50d" % number)
        newcomers = {id: (await cluster.start(id)).address for id in "xyz"}
        await client.change(newcomers, remove=["a", "b", "c"])
        assert await client.execute(b"after") == b"101"
        await cluster.crash("a", "b", "c")
        assert await client.execute(b"alone") == b"102"
        for node in cluster.nodes.values():
            await node.catch_up()
            assert node.status().snapshot_index > 0
            assert node.machine.lines[:100] == [b"%50d" % number for number in range(100)]


@pytest.mark.parametrize("founds_alone", [False, True])
@in_loop
async def test_a_wiped_member_neither_votes_nor_founds_a_second_history(tmp_path, founds_alone):
    async with Cluster(tmp_path, settings=Settings(election_ticks=100)) as cluster:
        await cluster.client().execute(b"kept")
        id = (await cluster.followers())[0].id
        await cluster.crash(id)
        shutil.rmtree(tmp_path / id)
        if founds_alone:
            cluster.founders = {id: cluster.addresses[id]}
        wiped = await cluster.start(id)
        await until(lambda: wiped.status().has_lost_data)
        assert wiped.status().last_index == 0


@in_loop
async def test_a_mistake_in_the_founders_of_a_first_start_can_be_corrected(tmp_path):
    cluster = Cluster(tmp_path, "ab")
    async with Node(Journal(), tmp_path / "a", peers=cluster.founders | {"b": "127.0.0.1:1"}):
        pass
    async with cluster:
        assert await cluster.client().execute(b"line") == b"1"


@in_loop
async def test_a_slow_disk_causes_no_election(tmp_path, monkeypatch):
    async with Cluster(tmp_path) as cluster:
        client = cluster.client()
        await client.execute(b"line")
        term = (await client.status()).term
        monkeypatch.setattr(FileDisk, "sync", lambda *_: time.sleep(1.2))
        assert await client.execute(b"slow") == b"2"
        assert (await client.status()).term == term


@in_loop
async def test_a_full_disk_stops_the_node_and_loses_nothing_acknowledged(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    node = Node(Journal(), tmp_path, listen=ANY_PORT)
    await node.start()
    await node.client.execute(b"kept")
    with monkeypatch.context() as patch:
        patch.setattr(FileDisk, "write", fail)
        with pytest.raises(ClusterTimeoutError, match="unknown"):
            await node.client.execute(b"lost")
        with pytest.raises(StoppedError, match="No space left"):
            await node.wait_stopped()
    async with Node(Journal(), tmp_path, listen=ANY_PORT) as node:
        await node.catch_up()
        assert node.machine.lines == [b"kept"]


@in_loop
async def test_a_directory_serves_one_node_of_one_id_and_one_kind(tmp_path):
    class Other(Journal):
        kind = "other"

    async with Node(Journal(), tmp_path, listen=ANY_PORT) as node:
        await node.client.execute(b"kept")
        with pytest.raises(InputError, match="in use by another server"):
            await Node(Journal(), tmp_path, listen=node.address).start()
        with pytest.raises(OSError, match=node.address):
            await Node(Journal(), tmp_path / "second", listen=node.address).start()
    with pytest.raises(InputError, match="'Journal', not 'other'"):
        await Node(Other(), tmp_path, listen=ANY_PORT).start()
    with pytest.raises(InputError, match="belongs to the server 'a'"):
        await Node(Journal(), tmp_path, id="b", listen=ANY_PORT).start()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"listen": "0.0.0.0:7001"}, "needs mutual TLS"),
        ({"peers": {"a": "127.0.0.1:1", "b": "b.example:1"}}, "needs mutual TLS"),
        ({"listen": "7001"}, "not an address"),
        ({"listen": "127.0.0.1:70000"}, "not an address"),
        ({"id": "a\nb"}, "cannot be a server's id"),
        ({"peers": {"b": "127.0.0.1:1"}}, "List every founder"),
        ({"peers": {"a": "127.0.0.1:1", "b": "127.0.0.1:1"}}, "cannot both be at"),
        ({"peers": {"a": "127.0.0.1:0"}}, "Nobody can reach"),
        ({"peers": {"a": "127.0.0.1:1"}, "join": True}, "not both"),
        ({"timeout": 0}, "above 0"),
    ],
)
def test_bad_options_are_refused_before_anything_is_made(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        Node(Journal(), tmp_path / "data", **options)
    assert not (tmp_path / "data").exists()


@in_loop
async def test_a_cluster_without_tls_takes_no_member_off_loopback(tmp_path):
    async with Cluster(tmp_path, "a") as cluster:
        with pytest.raises(RefusedError, match="needs mutual TLS"):
            await cluster.client().change({"b": "b.example:7001"})


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_node_cannot_be_copied(tmp_path, duplicate):
    with pytest.raises(TypeError, match="Node"):
        duplicate(Node(Journal(), tmp_path))


def test_a_blocking_node_leaves_no_thread_behind(tmp_path):
    before = set(threading.enumerate())
    with Node(Journal(), tmp_path, listen=ANY_PORT) as node:
        assert asyncio.run(server_status(node.address)).id == "a"
    assert set(threading.enumerate()) <= before


@in_loop
async def test_logs_and_metrics_show_role_term_lag_and_sync_time(tmp_path, caplog):
    caplog.set_level(logging.INFO, "pared.raft")
    async with Cluster(tmp_path) as cluster:
        await cluster.client().execute(b"line")
        leader, [gone, _] = await cluster.leader(), await cluster.followers()
        await cluster.crash(gone.id)
        await leader.client.execute(b"missed")
        registry = CollectorRegistry()
        registry.register(NodeCollector(leader))
        read, term = registry.get_sample_value, leader.status().term
        assert read("pared_raft_role", {"role": "leader"}) == 1
        assert read("pared_raft_role", {"role": "follower"}) == 0
        assert read("pared_raft_lag_entries", {"follower": gone.id}) >= 2
        assert read("pared_raft_sync_seconds_count") >= 2
        assert await asyncio.to_thread(read, "pared_raft_term") == term
        await until(lambda: f"{leader.id} leads in term {term}." in caplog.messages)
        await until(lambda: f"Cannot reach {gone.id}: nothing listens" in caplog.text)


def test_a_blocking_node_refuses_to_be_driven_from_another_loop(tmp_path):
    with Node(Journal(), tmp_path, listen=ANY_PORT) as node:
        for method in node.catch_up, node.stop, node.wait_stopped:
            with pytest.raises(RuntimeError, match="another event loop"):
                asyncio.run(asyncio.wait_for(method(), 5))


def test_a_node_that_is_interrupted_inside_a_command_goes_no_further(tmp_path):
    class Interrupted(Journal):
        def apply(self, command):
            if command == b"interrupted":
                raise KeyboardInterrupt
            return super().apply(command)

    async def interrupt():
        await node.start()
        node.client.execute(b"interrupted").add_done_callback(asyncio.Future.exception)
        await asyncio.Future()

    async def go_on():
        with pytest.raises((RuntimeError, ClusterTimeoutError), match="KeyboardInterrupt"):
            await node.client.execute(b"after a gap")
        await node.stop()

    node = Node(Interrupted(), tmp_path, listen=ANY_PORT)
    with asyncio.Runner() as runner:
        with pytest.raises(KeyboardInterrupt):
            runner.run(interrupt())
        runner.run(go_on())
    assert node.machine.lines == []


@in_loop
async def test_a_start_without_the_certificates_that_it_needs_leaves_nothing_running(tmp_path):
    make_certificates(tmp_path / "certs")
    # This machine, in a spelling that is not taken for loopback.
    options = {"listen": ANY_PORT, "peers": {"a": "127.1:1"}, "certs": tmp_path / "certs"}
    async with Node(Journal(), tmp_path / "data", **options) as node:
        await node.client.execute(b"kept")
    for _ in range(2):
        with pytest.raises(RefusedError, match="needs mutual TLS"):
            await Node(Journal(), tmp_path / "data", listen=ANY_PORT).start()


def test_a_call_that_races_with_closing_does_not_hang(monkeypatch):
    thread, submit = LoopThread(), asyncio.run_coroutine_threadsafe
    closer = threading.Thread(target=thread.close)

    def submit_late(*arguments):
        closer.start()
        closer.join(0.1)
        return submit(*arguments)

    monkeypatch.setattr(asyncio, "run_coroutine_threadsafe", submit_late)
    with pytest.raises(RuntimeError, match="client or node is closed"):
        thread.run(asyncio.sleep(600))
    closer.join()
