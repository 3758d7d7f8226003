"""The client against real nodes: order, retries, timeouts and sessions."""

import asyncio
import shutil
from functools import partial
from types import SimpleNamespace

import pytest

from pared.raft import AsyncClient, ClusterTimeoutError, CommandError, Node, RefusedError, Settings
from pared.raft.net import MAX_COMMAND_BYTES, split_address
from tests.processes import Processes
from tests.raft.nodes import Cluster, Journal, in_loop, until


def numbered(count, size=0):
    return [b"%*d" % (size, number) for number in range(1, count + 1)]


@pytest.fixture
def address():
    with Processes(None) as ports:
        yield ports.free_address()


class Relay:
    """Stands between a client and a server, and can swallow the server's replies."""

    def __init__(self, target):
        self.target, self.swallows, self.writers, self.tasks = target, False, [], []

    async def __aenter__(self):
        self.server = await asyncio.start_server(self.join, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self.server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self.server.close()
        for writer in self.writers:
            writer.transport.abort()
        await asyncio.gather(*self.tasks)

    async def join(self, reader, writer):
        self.tasks.append(asyncio.current_task())
        far_reader, far_writer = await asyncio.open_connection(*split_address(self.target))
        self.writers += [writer, far_writer]
        await asyncio.gather(self.carry(reader, far_writer), self.carry(far_reader, writer, True))

    async def carry(self, reader, writer, is_reply=False):
        while data := await reader.read(1 << 16):
            if not (is_reply and self.swallows):
                writer.write(data)


@in_loop
async def test_commands_run_in_order_and_share_entries(tmp_path):
    async with Cluster(tmp_path) as cluster:
        client = cluster.client([(await cluster.followers())[0].address])
        lines = numbered(70_000)
        assert await asyncio.gather(*map(client.execute, lines)) == lines
        assert (await client.status()).last_index < 100


@pytest.mark.parametrize(
    "limit", [{"max_answer_bytes": 300}, {"max_backlog_bytes": 1}, {"max_waiting_requests": 1}]
)
@in_loop
async def test_short_answers_and_busy_servers_are_asked_again(tmp_path, limit):
    async with Cluster(tmp_path, "a", settings=Settings(**limit)) as cluster:
        client, lines = cluster.client(), numbered(40, size=30_000)
        assert await asyncio.gather(*map(client.execute, lines)) == numbered(40)
        assert await asyncio.gather(*(client.query(b"%d" % n) for n in range(40))) == lines


@in_loop
async def test_commands_run_once_and_in_order_while_leaders_die(tmp_path):
    async with Cluster(tmp_path) as cluster:
        client, lines, calls = cluster.client(), numbered(400), []
        for place, line in enumerate(lines):
            calls.append(client.execute(line))
            await asyncio.sleep(0)
            if place % 100 == 50:
                await calls[-10]
                id = (await cluster.leader()).id
                await cluster.crash(id)
                await cluster.start(id)
        assert await asyncio.gather(*calls) == lines
        assert await client.query(b"") == b"400"


@in_loop
async def test_a_command_whose_answer_was_lost_gets_the_stored_one(tmp_path):
    async with Cluster(tmp_path, "a") as cluster, Relay(cluster.addresses["a"]) as relay:
        client = cluster.client([relay.address])
        await client.execute(b"first")
        relay.swallows = True
        assert await client.execute(b"once") == b"2"
        assert cluster.nodes["a"].machine.lines == [b"first", b"once"]


@in_loop
async def test_a_command_that_raises_fails_alone(tmp_path):
    async with Cluster(tmp_path) as cluster:
        calls = map(cluster.client().execute, [b"x", b"raise", b"y"])
        first, error, last = await asyncio.gather(*calls, return_exceptions=True)
        assert (first, type(error), error.kind, last) == (b"1", CommandError, "KeyError", b"2")


@in_loop
async def test_a_timeout_says_whether_the_outcome_is_unknown(tmp_path):
    async with Cluster(tmp_path) as cluster:
        await cluster.client().execute(b"first")
        client = cluster.client(timeout=1.5)
        await client.execute(b"second")
        leader, followers = await cluster.leader(), [it.id for it in await cluster.followers()]
        await cluster.crash(*followers)
        with pytest.raises(ClusterTimeoutError, match="unknown") as doubtful:
            await client.execute(b"doubtful")
        await until(lambda: leader.status().leader is None)
        with pytest.raises(ClusterTimeoutError, match="Nothing was changed") as unsent:
            await client.execute(b"unsent")
        assert (doubtful.value.outcome_unknown, unsent.value.outcome_unknown) == (True, False)

        await cluster.start(followers[0])
        await cluster.leader()
        assert await client.execute(b"last") == b"4"
        await leader.catch_up()
        assert leader.machine.lines == [b"first", b"second", b"doubtful", b"last"]


@in_loop
async def test_a_timeout_says_what_was_found(address):
    async with AsyncClient(address, timeout=1) as client:
        for call in asyncio.as_completed(
            [client.execute(b""), client.query(b""), client.watch(b"")]
        ):
            with pytest.raises(TimeoutError, match=f"nothing listens at {address}. Nothing was"):
                await call


@in_loop
async def test_a_client_whose_idle_session_expired_opens_another(tmp_path):
    async with Cluster(tmp_path, "a", settings=Settings(max_sessions=1)) as cluster:
        clients = cluster.client(), cluster.client()
        assert [await clients[turn % 2].execute(b"x") for turn in range(6)] == numbered(6)


@in_loop
async def test_a_retry_on_an_expired_session_is_in_doubt_and_does_not_run_again(tmp_path):
    settings = Settings(max_sessions=1)
    async with Cluster(tmp_path, "a", settings=settings) as cluster:
        async with Relay(cluster.addresses["a"]) as relay:
            client, lines = cluster.client([relay.address]), cluster.nodes["a"].machine.lines
            await client.execute(b"first")
            relay.swallows = True
            call = client.execute(b"once")
            await until(lambda: b"once" in lines)
            await cluster.client().execute(b"other")
            with pytest.raises(ClusterTimeoutError, match=r"expired\. The outcome is unknown"):
                await call
        assert lines == [b"first", b"once", b"other"]


@in_loop
async def test_a_session_is_not_carried_into_a_cluster_that_was_founded_again(tmp_path):
    async with Cluster(tmp_path, "a") as cluster:
        old = cluster.client()
        await old.execute(b"old")
        await cluster.crash("a")
        shutil.rmtree(tmp_path / "a")
        await cluster.start("a")
        new = cluster.client()
        await asyncio.gather(*map(new.execute, numbered(3)))  # Its session has the same number.
        assert await old.execute(b"mine") == b"4"


@in_loop
async def test_a_command_that_is_cancelled_before_it_is_sent_never_runs(tmp_path):
    async with Cluster(tmp_path, "a") as cluster:
        client = cluster.client()
        client.execute(b"withdrawn").cancel()
        assert await client.execute(b"kept") == b"1"


@in_loop
async def test_the_largest_command_passes_and_a_larger_one_is_refused(tmp_path):
    async with Cluster(tmp_path, settings=Settings(election_ticks=100)) as cluster:
        client = cluster.client(timeout=30)
        with pytest.raises(RefusedError, match="over the limit"):
            client.execute(bytes(MAX_COMMAND_BYTES + 1))
        with pytest.raises(TypeError, match="must be bytes, not str"):
            client.execute("text")
        await client.execute(bytes(MAX_COMMAND_BYTES))
        assert await client.query(b"0") == bytes(MAX_COMMAND_BYTES)


@in_loop
async def test_a_servers_lower_limit_refuses_one_command_and_not_the_next(tmp_path):
    async with Cluster(tmp_path, "a", settings=Settings(max_request_bytes=1_000)) as cluster:
        client = cluster.client()
        calls = map(client.execute, [bytes(300_000), b"small"])
        refusal, answer = await asyncio.gather(*calls, return_exceptions=True)
        assert (type(refusal), answer) == (RefusedError, b"1")


@in_loop
async def test_a_watch_outlives_its_leader_and_the_clients_timeout(tmp_path):
    async with Cluster(tmp_path) as cluster:
        watch = asyncio.create_task(cluster.client(timeout=1.5).watch(b"1"))
        await cluster.client().execute(b"first")
        await asyncio.sleep(1.6)
        await cluster.crash((await cluster.leader()).id)
        await cluster.client().execute(b"second")
        assert await watch == b"second"


@in_loop
async def test_watches_are_limited_and_a_cancelled_one_frees_its_place(tmp_path, monkeypatch):
    monkeypatch.setattr("pared.raft.net._watches.MAX_WATCHES", 1)
    async with Cluster(tmp_path, "a") as cluster:
        client = cluster.client()
        await client.execute(b"first")
        held = asyncio.create_task(client.watch(b"9"))
        await client.query(b"")
        with pytest.raises(RefusedError, match="its limit"):
            await client.watch(b"0")
        held.cancel()
        await asyncio.wait([held])
        assert await client.watch(b"0") == b"first"
        with pytest.raises(CommandError, match="ValueError"):
            await client.watch(b"no number")


@in_loop
async def test_a_backup_is_frozen_when_it_begins(tmp_path):
    async with Cluster(tmp_path, "a") as cluster:
        client, lines = cluster.client(), numbered(300, size=10_000)
        await asyncio.gather(*map(client.execute, lines))
        kind, pieces = await client.backup()
        await client.execute(b"later")
        assert (kind, [piece async for piece in pieces]) == ("Journal", lines)


@in_loop
async def test_a_backup_that_loses_its_leader_fails_instead_of_ending_short(tmp_path):
    async with Cluster(tmp_path) as cluster:
        client = cluster.client()
        await asyncio.gather(*map(client.execute, numbered(300, size=10_000)))
        _, pieces = await client.backup()
        await cluster.crash((await cluster.leader()).id)
        await client.execute(b"later")
        with pytest.raises(ClusterTimeoutError, match="lost during the backup"):
            _ = [piece async for piece in pieces]


@in_loop
async def test_closing_ends_the_calls_that_wait(address):
    client = AsyncClient(address)
    calls = [client.execute(b""), client.query(b""), asyncio.create_task(client.watch(b""))]
    await asyncio.sleep(0.01)
    await client.close()
    errors = await asyncio.gather(*calls, return_exceptions=True)
    assert {str(error) for error in errors} == {"The client was closed. Nothing was changed."}
    with pytest.raises(RuntimeError, match="closed"):
        client.execute(b"")


def test_a_client_refuses_a_second_event_loop_instead_of_hanging(address):
    client = AsyncClient(address, timeout=0.05)

    async def call():
        async with asyncio.timeout(5):
            await client.execute(b"")

    with pytest.raises(ClusterTimeoutError):
        asyncio.run(call())
    with pytest.raises(RuntimeError, match="another event loop"):
        asyncio.run(call())


@in_loop
async def test_a_client_does_not_stray_into_a_cluster_that_took_a_members_address(tmp_path):
    async with Cluster(tmp_path, "a") as cluster:
        await cluster.client().execute(b"ours")
        await cluster.crash("a")
        cluster.addresses["a"] = cluster.free_address()
        client = cluster.client([(await cluster.start("a")).address], timeout=1)
        await cluster.leader()
        await client.status()
        async with Node(Journal(), tmp_path / "other", listen=cluster.founders["a"]) as other:
            await other.client.execute(b"theirs")
            await cluster.crash("a")
            with pytest.raises(ClusterTimeoutError, match="another cluster"):
                await client.execute(b"astray")
            assert other.machine.lines == [b"theirs"]


@in_loop
async def test_a_retry_that_is_refused_may_have_run_before(tmp_path):
    async with Cluster(tmp_path, "a") as cluster, Relay(cluster.addresses["a"]) as relay:
        client = cluster.client([relay.address])
        await client.execute(b"first")
        relay.swallows = True
        call = client.execute(bytes(2_000))
        await until(lambda: len(cluster.nodes["a"].machine.lines) == 2)
        await cluster.crash("a")
        cluster.options["settings"] = Settings(max_request_bytes=1_000)
        await cluster.start("a")
        relay.swallows = False
        with pytest.raises(ClusterTimeoutError, match=r"over the limit.*unknown"):
            await call


@in_loop
async def test_short_outages_do_not_add_up_against_a_watch(tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("pared.raft.net._inquiries.time", clock)
    async with Cluster(tmp_path, "a") as cluster:
        client = cluster.client(timeout=30)
        watch = asyncio.create_task(client.watch(b"0"))
        for _ in range(2):
            await until(lambda: cluster.nodes["a"]._server.reception._watches._held)
            await cluster.crash("a")
            await until(lambda: client._inquiries._seekers)
            clock.now += 20
            await cluster.start("a")
        await client.execute(b"line")
        assert await watch == b"line"


@in_loop
async def test_a_watch_takes_bytes(address):
    async with AsyncClient(address, timeout=0.1) as client:
        with pytest.raises(TypeError, match="must be bytes, not str"):
            await client.watch("text")


@in_loop
async def test_a_watch_can_be_cancelled_in_any_turn_of_the_search(tmp_path):
    async with Node(Journal(), tmp_path, listen="127.0.0.1:0") as node:
        await node.catch_up()
        for turns in range(30):
            async with AsyncClient(node.address) as client:
                watch = asyncio.create_task(client.watch(b"0"))
                for _ in range(turns):
                    await asyncio.sleep(0)
                watch.cancel()
                await asyncio.wait([watch], timeout=5)
                assert watch.cancelled()


@in_loop
async def test_large_answers_to_many_watches_are_spread_over_turns(tmp_path, monkeypatch):
    monkeypatch.setattr("pared.raft.net._watches.TURN_ANSWER_BYTES", 100)
    async with Cluster(tmp_path, "a") as cluster:
        client, node, turns = cluster.client(), cluster.nodes["a"], []
        flush, watch = node.driver.replica.flush, node.machine.watch
        node.driver.replica.flush = lambda: turns.append(0) or flush()

        def counted(look):
            answer = look()
            turns[-1] += answer is not None
            return answer

        node.machine.watch = lambda query: partial(counted, watch(query))
        await client.execute(b"first")
        held = asyncio.gather(*(client.watch(b"1") for _ in range(10)))
        await client.query(b"")
        await client.execute(bytes(100))
        assert await held == [bytes(100)] * 10
        assert await asyncio.gather(*(client.watch(b"1") for _ in range(10))) == await held
        assert max(turns) == 1


@in_loop
async def test_two_backups_of_one_client_do_not_mix(tmp_path):
    async with Cluster(tmp_path, "a") as cluster:
        client, lines = cluster.client(), numbered(300, size=10_000)
        await asyncio.gather(*map(client.execute, lines))
        _, first = await client.backup()
        await client.execute(b"later")
        _, second = await client.backup()
        assert [piece async for piece in first][299:] == lines[299:]
        assert [piece async for piece in second] == [*lines, b"later"]
