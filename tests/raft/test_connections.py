"""What a node does with garbage, strangers, slow readers and the wrong certificates."""

import asyncio
import contextlib
import random
import shutil
import stat

import msgspec
import pytest
import uvloop
from hypothesis import given
from hypothesis import strategies as st

from pared._errors import InputError
from pared.raft import AsyncClient, ClusterTimeoutError, Node, RefusedError, Settings
from pared.raft.core import Change, Peer
from pared.raft.net import _tls, make_certificates, split_address
from pared.raft.net._connection import Connection, dial
from pared.raft.net._wire import Ask, Backup, Hello, Probe, ReadIndex, Report, Watch
from pared.raft.replica import Commands, OpenSession, Queries, Transfer
from tests.raft.nodes import Cluster, Journal, in_loop, until

CALM = Settings(election_ticks=100)  # A busy machine must not cause the elections counted here.
CLIENT = Hello(1, None)


def framed(*frames):
    payloads = [it if isinstance(it, bytes) else msgspec.msgpack.encode(it) for it in frames]
    return b"".join(len(payload).to_bytes(4) + payload for payload in payloads)


@contextlib.asynccontextmanager
async def raw(address):
    reader, writer = await asyncio.open_connection(*split_address(address))
    try:
        yield reader, writer
    finally:
        writer.transport.abort()


async def read_to_the_end(reader):
    with contextlib.suppress(ConnectionError):
        return await reader.read()


class Pipe(asyncio.Transport):
    def pause_reading(self):
        pass

    def resume_reading(self):
        pass


@given(st.lists(st.binary(max_size=300), max_size=20), st.randoms())
def test_frames_arrive_whole_however_the_bytes_are_cut(payloads, chance):
    async def receive():
        connection, frames = Connection(Hello), []
        connection.connection_made(Pipe())
        stream, is_listening = framed(CLIENT, *payloads), False
        while stream:
            size = min(chance.randrange(1, 400), len(stream))
            connection.get_buffer(-1)[:size], stream = stream[:size], stream[size:]
            connection.buffer_updated(size)
            if connection.greeting.done() and not is_listening:
                is_listening = True
                connection.listen(bytes, frames.append, lambda: None)
        return frames

    assert asyncio.run(receive()) == payloads


@in_loop
async def test_garbage_and_oversized_frames_are_hung_up_on_and_disturb_nobody(tmp_path):
    nested = b"\x93\x00\x91\xa5Probe" + b"\x91" * 100_000 + b"\x00"
    async with Cluster(tmp_path, settings=CALM) as cluster:
        client = cluster.client()
        term = (await client.status()).term
        for address in cluster.addresses.values():
            for data in [
                b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n",
                framed(b"\xc1"),
                framed(b""),
                framed(CLIENT) + (17 << 20).to_bytes(4),
                framed(CLIENT, b"\xdd\xff\xff\xff\xff"),
                framed(CLIENT, nested),
                framed(CLIENT, [0, ["run", 1, 0, 0, ["text"]]]),
            ]:
                async with raw(address) as (reader, writer), asyncio.timeout(4):
                    writer.write(data)
                    await read_to_the_end(reader)
        assert await client.execute(b"line") == b"1"
        assert (await client.status()).term == term


@in_loop
async def test_mutated_requests_never_stop_a_node(tmp_path):
    chance = random.Random(0)
    requests = [
        *(Commands(1, 0, 0, [b"line", b""]), Queries([b"", b"0"]), OpenSession(), Transfer("b")),
        *(Probe(), Report(True), ReadIndex(), Watch(b"7"), Backup(True), Backup(False)),
        Change(remove=("x",)),
    ]
    async with Cluster(tmp_path, "a") as cluster:
        await cluster.client().execute(b"kept")
        for _ in range(600):
            data = bytearray(framed(CLIENT, *(Ask(1, it) for it in chance.sample(requests, 3))))
            for _ in range(chance.randrange(3)):
                data[chance.randrange(len(data))] = chance.randrange(256)
            async with raw(cluster.addresses["a"]) as (reader, writer):
                writer.write(data)
                writer.write_eof()
                await read_to_the_end(reader)
        assert await cluster.client().query(b"0") == b"kept"
        assert int(await cluster.client().execute(b"more")) >= 2


@in_loop
async def test_a_node_of_another_cluster_is_refused_and_disturbs_nobody(tmp_path, caplog):
    async with Cluster(tmp_path, settings=CALM) as cluster:
        term = (await cluster.client().status()).term
        peers = cluster.founders | {"c": cluster.free_address()}
        async with Node(Journal(), tmp_path / "stranger", id="c", peers=peers) as stranger:
            await until(lambda: "Cannot reach a" in caplog.text and "the cluster" in caplog.text)
            assert stranger.status().leader is None
        assert (await cluster.client().status()).term == term


@in_loop
async def test_a_client_of_another_kind_or_version_is_told_so(tmp_path):
    async with Cluster(tmp_path, "a") as cluster:
        with pytest.raises(RefusedError, match="'Journal', not 'kv'"):
            await cluster.client(kind="kv").execute(b"line")
        with pytest.raises(RefusedError, match="version 1 of the protocol, not 2"):
            await dial(cluster.addresses["a"], None, Hello(2, None))


@in_loop
async def test_neither_clients_nor_silent_connections_keep_peers_out(tmp_path, monkeypatch):
    monkeypatch.setattr("pared.raft.net._listener.MAX_CLIENTS", 1)
    monkeypatch.setattr("pared.raft.net._listener.MAX_GREETINGS", 4)
    monkeypatch.setattr("pared.raft.net._listener.GREETING_SECONDS", 600)
    async with Cluster(tmp_path, "a") as cluster:
        client = cluster.client()
        await client.execute(b"line")
        with pytest.raises(RefusedError, match="1 clients, which is its limit"):
            await cluster.client().execute(b"refused")
        newcomer = await cluster.start("b")
        for _ in range(10):
            await cluster.enter_async_context(raw(newcomer.address))
        await client.change({"b": newcomer.address})
        assert (await client.status()).voters == ["a", "b"]


@in_loop
async def test_a_client_that_does_not_read_is_not_listened_to(tmp_path):
    class Counting(Journal):
        queries = 0

        def query(self, query):
            self.queries += 1
            return bytes(1 << 20)

    async with Cluster(tmp_path, "a", Counting) as cluster:
        async with raw(cluster.addresses["a"]) as (_, writer):
            writer.write(framed(CLIENT))
            for id in range(200):
                writer.write(framed(Ask(id, Queries([b""]))))
                await asyncio.sleep(0.001)
            assert 0 < cluster.nodes["a"].machine.queries < 100
        assert await cluster.client().execute(b"line") == b"1"


@in_loop
async def test_clients_that_hold_too_much_memory_are_hung_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr("pared.raft.net._listener.MAX_CLIENT_BUFFER_BYTES", 100_000)
    async with Cluster(tmp_path, "a") as cluster, raw(cluster.addresses["a"]) as (reader, writer):
        writer.write(framed(CLIENT, bytes(300_000))[:-1])
        await read_to_the_end(reader)
        assert await cluster.client().execute(b"line") == b"1"


@pytest.fixture
def certs(tmp_path):
    make_certificates(tmp_path / "certs")
    return tmp_path / "certs"


@in_loop
async def test_a_cluster_with_tls_serves_only_its_own_clients(tmp_path, certs):
    make_certificates(tmp_path / "other")
    async with Cluster(tmp_path, certs=certs) as cluster:
        assert await cluster.client(certs=certs).execute(bytes(1 << 20)) == b"1"
        assert await (await cluster.followers())[0].client.execute(b"line") == b"2"
        with pytest.raises(ClusterTimeoutError, match="--certs"):
            await cluster.client(timeout=1).execute(b"plain")
        with pytest.raises(RefusedError, match="our authority"):
            await cluster.client(certs=tmp_path / "other").execute(b"stranger")
        shutil.copy(certs / "ca.pem", tmp_path / "other")
        with pytest.raises(ClusterTimeoutError, match="Nothing was changed"):
            await cluster.client(certs=tmp_path / "other", timeout=0.5).execute(b"trusting")
        assert await cluster.client(certs=certs).query(b"") == b"2"


@in_loop
async def test_a_clients_certificate_cannot_act_as_a_peer_or_a_server(tmp_path, certs):
    async with Cluster(tmp_path, "a", certs=certs) as cluster:
        hello = Hello(1, "Journal", "Journal:0", Peer("b", 1), "a")
        with pytest.raises(RefusedError, match="cannot act as a peer"):
            await dial(cluster.addresses["a"], _tls.context(certs, "client", accepts=False), hello)
    shutil.copy(certs / "client.pem", certs / "node.pem")
    async with Cluster(tmp_path / "impostor", "a", certs=certs) as cluster:
        with pytest.raises(RefusedError, match="no node's certificate"):
            await cluster.client(certs=certs).execute(b"secret")


def test_keys_are_private_and_never_overwritten(certs):
    assert {stat.S_IMODE(path.stat().st_mode) for path in certs.iterdir()} == {0o600}
    with pytest.raises(InputError, match="exists"):
        make_certificates(certs)


def test_a_client_needs_certificates_off_loopback(tmp_path):
    with pytest.raises(RefusedError, match="needs mutual TLS"):
        AsyncClient("a.example:7001")
    with pytest.raises(InputError, match=r"ca\.pem cannot be loaded"):
        AsyncClient(certs=tmp_path)


@pytest.mark.parametrize(
    "test",
    [
        test_a_cluster_with_tls_serves_only_its_own_clients,
        test_a_clients_certificate_cannot_act_as_a_peer_or_a_server,
    ],
)
def test_tls_works_on_the_loop_of_node_processes(test, tmp_path, certs):
    in_loop(test.__wrapped__, uvloop.run)(tmp_path, certs)
