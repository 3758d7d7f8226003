"""Batches, flow control, limits, reads and the transfer of snapshots."""

import msgspec
import pytest

from pared.raft.core import Append, InstallSnapshot, Message, SnapshotReply
from pared.raft.core._log import SMALL_BATCH_BYTES
from pared.raft.replica import (
    Busy,
    CloseSession,
    Commands,
    OpenSession,
    Queries,
    Replica,
    SessionOpened,
    StoppedError,
    Transfer,
)
from pared.raft.sim import simulate
from pared.raft.sim._network import Network
from tests.raft.scripts import ask, change, client_of, hold, led_by_a, state, watch


def finish(replica, jobs):
    for job in jobs:
        job.run()
        replica.finish(job)


def test_requests_of_a_turn_share_an_entry_that_is_sent_before_it_is_synced():
    leader = led_by_a()["a"].replica
    for ticket in range(100):
        leader.submit(ticket, OpenSession())

    work = leader.flush()

    assert [(it.recipient.id, len(it.body.entries)) for it in work.messages] == [("b", 1), ("c", 1)]
    assert ([job.lane for job in work.jobs], work.replies) == (["log"], [])


def test_entries_that_arrive_during_a_sync_share_the_next():
    leader = led_by_a(1)["a"].replica
    jobs = []
    for ticket in range(5):
        leader.submit(ticket, OpenSession())
        jobs += leader.flush().jobs
    assert len(jobs) == 1

    finish(leader, jobs)
    first = leader.flush()
    finish(leader, first.jobs)

    assert [ticket for ticket, _ in first.replies] == [0]
    assert [ticket for ticket, _ in leader.flush().replies] == [1, 2, 3, 4]


def test_failed_sync_stops_the_server_for_good():
    server = led_by_a(1)["a"]
    server.replica.submit("ticket", OpenSession())
    server.disk.fails_next_sync = True
    finish(server.replica, server.replica.flush().jobs)

    for _ in range(2):
        with pytest.raises(StoppedError, match=r"a has stopped: .*Input/output error.*\.log"):
            server.replica.flush()


def test_entries_stream_ahead_of_replies_as_far_as_the_window():
    cluster = led_by_a(max_inflight_bytes=500)
    cluster["c"].stall("log")
    start = state(cluster, "c").log.last_index

    for _ in range(40):
        cluster.commit(b"goes on without c")

    log = state(cluster, "c").log
    assert 500 <= log.bytes_between(start, log.last_index) < 600
    cluster.settle()


def with_a_spare_follower():
    """Return a leader that has just committed without "c", and its acknowledger "b"."""
    cluster = led_by_a()
    cluster.run(1)
    leader, follower = cluster["a"].replica, cluster["b"].replica
    leader.submit("first", OpenSession())
    work = leader.flush()
    finish(leader, work.jobs)
    follower.receive(work.messages[0])
    finish(follower, follower.flush().jobs)
    leader.receive(*follower.flush().messages)
    assert [ticket for ticket, _ in leader.flush().replies] == ["first"]
    return leader, follower


def recipients_of_entries(work):
    return {it.recipient.id: len(it.body.entries) for it in work.messages if it.body.entries}


@pytest.mark.parametrize(
    "release",
    [
        Replica.tick,
        lambda leader: leader.submit("read", Queries([])),
        lambda leader: leader.submit("handover", Transfer("c")),
    ],
    ids=["tick", "read", "handover"],
)
def test_small_entries_gather_for_a_follower_that_the_quorum_did_without(release):
    leader, _ = with_a_spare_follower()
    for ticket in range(3):
        leader.submit(ticket, OpenSession())
        assert recipients_of_entries(leader.flush()) == {"b": 1}

    release(leader)

    assert recipients_of_entries(leader.flush()) == {"c": 3}


def test_large_entry_goes_to_every_follower_at_once():
    leader, _ = with_a_spare_follower()

    leader.submit("large", Commands(1, 0, 0, [bytes(SMALL_BATCH_BYTES)]))

    assert recipients_of_entries(leader.flush()) == {"b": 1, "c": 1}


@pytest.mark.parametrize("slow", ["b", "c"])
def test_spare_follower_takes_the_place_of_one_that_stalls(slow):
    cluster = led_by_a()
    cluster[{"b": "c", "c": "b"}[slow]].stall("log")
    cluster.commit(b"makes the other one spare")
    cluster.heal()
    cluster[slow].stall("log")
    cluster.commit(b"waits for a tick")
    start = cluster.world.now_ticks

    for _ in range(20):
        cluster.commit(b"waits for none")

    assert cluster.world.now_ticks - start < 20 * 0.7
    cluster.settle()


def test_spare_follower_with_a_stalled_disk_applies_what_a_read_needs():
    cluster = led_by_a(heartbeat_ticks=5, election_ticks=30)
    cluster["c"].stall("log")
    for _ in range(5):
        cluster.commit(b"without c")

    cluster.read_at("a")
    cluster.run(0.3)

    assert state(cluster, "c").applied_index == state(cluster, "a").commit_index


def test_follower_acknowledges_before_it_applies():
    leader, follower = with_a_spare_follower()
    for ticket in range(2):
        leader.submit(ticket, Commands(1, 1 + ticket, 1, [bytes(SMALL_BATCH_BYTES)]))
        work = leader.flush()
        finish(leader, work.jobs)
        applied_index = follower.status().applied_index
        follower.receive(work.messages[0])
        finish(follower, follower.flush().jobs)
        answer = follower.flush()
        leader.receive(*answer.messages)
        leader.flush()

    assert (follower.status().applied_index, answer.has_more) == (applied_index, True)
    follower.flush()
    assert follower.status().applied_index == leader.status().commit_index - 1


def test_divergent_log_is_repaired_in_a_few_messages():
    cluster = led_by_a()
    cluster.isolate("a")
    for _ in range(50):
        cluster.submit("a", OpenSession())
    for _ in range(50):
        cluster.commit(b"elsewhere")
    cluster.network.heal()
    appends = watch(cluster, Append)

    cluster.run_until(lambda: state(cluster, "a").log.last == cluster.leader.raft.state.log.last)

    assert sum(message.recipient.id == "a" for message in appends) <= 4


def test_reads_share_a_round_and_add_nothing_to_the_log():
    cluster = led_by_a()
    before = state(cluster, "a").log.last_index
    heartbeats = watch(cluster, Append)
    cluster["a"].batching_rate = 1

    reads = [cluster.read_at("a") for _ in range(50)]
    cluster.run_until(lambda: reads[0].answer)

    assert all(read.answer for read in reads)
    assert (len(heartbeats), state(cluster, "a").log.last_index) == (2, before)


@pytest.mark.parametrize("stalled", ["a", "bc"])
def test_backlog_makes_the_leader_busy_until_it_clears(stalled):
    cluster = led_by_a(max_backlog_bytes=500)
    for id in stalled:
        cluster[id].stall("log")

    replies = []
    for _ in range(30):
        replies.append(cluster.submit("a", OpenSession()))
        cluster.run(1)

    assert replies[12:] == [[Busy()]] * 18
    cluster.settle()
    assert isinstance(replies[0][0], SessionOpened)
    assert isinstance(ask(cluster, "a", OpenSession()), SessionOpened)


@pytest.mark.parametrize("limit", [{"max_waiting_requests": 3}, {"max_backlog_bytes": 300}])
def test_waiting_reads_are_limited(limit):
    cluster = led_by_a(**limit)
    cluster.isolate("a")

    replies = [cluster.submit("a", Queries([bytes(100)])) for _ in range(5)]

    assert replies == [[], [], [], [Busy()], [Busy()]]


def test_answers_to_the_queries_of_a_turn_are_limited():
    cluster = led_by_a(max_answer_bytes=100)
    query = cluster.history.begin(b"", is_read=True).numbered
    cluster["a"].batching_rate = 1

    first, second = [cluster.submit("a", Queries([query] * 1_000)) for _ in range(2)]
    cluster.run(2)

    assert (len(first[0].answers), second) == (3, [Busy()])


@pytest.mark.parametrize("slow", ["a", "c"])
def test_log_stays_bounded_while_a_snapshot_is_stuck(slow):
    cluster = led_by_a(snapshot_bytes=500, max_backlog_bytes=500, max_inflight_bytes=200)
    client = client_of(cluster, "a")
    cluster[slow].stall("snapshot")

    for _ in range(100):
        client.write(b"load")
        cluster.run(1)

    log = state(cluster, slow).log
    assert log.bytes_between(0, log.last_index) < 2_200
    cluster.settle()


def test_memory_and_disk_stay_flat():
    cluster = led_by_a(snapshot_bytes=2_000)
    entries, disk_bytes = [], []
    for _ in range(600):
        cluster.commit(b"overwrite")
        entries.append(len(state(cluster, "b").log.entries))
        disk_bytes.append(sum(map(cluster["b"].disk.size, cluster["b"].disk.names())))

    assert max(entries[300:]) <= max(entries[:300]) < 50
    assert max(disk_bytes[300:]) < 1.2 * max(disk_bytes[:300])


def test_snapshot_is_written_from_a_frozen_view_while_service_goes_on():
    cluster = led_by_a(1, snapshot_bytes=500)
    cluster["a"].stall("snapshot")
    answers = [cluster.commit(b"write %d" % number) for number in range(12)]
    cluster["a"].resume("snapshot")
    cluster.run_until(lambda: state(cluster, "a").snapshot.index)

    cluster.crash("a")
    cluster.start("a")

    assert cluster["a"].witness.machine.query(b"") in answers[:8]
    assert cluster.read() == answers[-1]


def with_c_behind_the_log():
    cluster = led_by_a(snapshot_bytes=500, chunk_bytes=8)
    cluster.crash("c")
    while state(cluster, "a").log.start_index < 10:
        cluster.commit(b"filler")
    cluster.start("c")
    return cluster


def test_transfer_resumes_after_a_partition():
    cluster = with_c_behind_the_log()
    replies = watch(cluster, SnapshotReply)
    cluster.run_until(lambda: len(replies) == 3)
    cluster.isolate("c")
    cluster.run(40)
    cluster.network.heal()
    chunks = watch(cluster, InstallSnapshot)

    cluster.run_until(lambda: state(cluster, "c").snapshot.index)

    assert chunks[0].body.offset == 24
    cluster.settle()


def test_transfer_starts_again_after_the_follower_crashes():
    cluster = with_c_behind_the_log()
    replies = watch(cluster, SnapshotReply)
    cluster.run_until(lambda: len(replies) == 3)

    cluster.crash("c")
    cluster.settle()

    assert state(cluster, "c").snapshot == state(cluster, "a").snapshot


def test_chunk_that_fails_its_checksum_is_sent_again():
    cluster = with_c_behind_the_log()
    held = hold(cluster, lambda it: isinstance(it.body, InstallSnapshot) and it.body.offset == 8)
    cluster.run_until(lambda: held)
    spoilt = msgspec.structs.replace(held[0].body, data=b"spoilt!!")

    cluster.deliver(msgspec.structs.replace(held[0], body=spoilt))
    cluster.settle()

    assert state(cluster, "c").snapshot == state(cluster, "a").snapshot


def test_snapshot_that_is_a_prefix_of_the_log_keeps_what_follows():
    cluster = led_by_a(snapshot_bytes=500)
    cluster["c"].stall("snapshot")
    while state(cluster, "a").snapshot.index in (0, state(cluster, "c").log.last_index):
        cluster.commit(b"filler")
    leader, follower = state(cluster, "a"), state(cluster, "c")
    entries = follower.log.entries[:]

    chunk = InstallSnapshot(leader.snapshot, 0, b"", 0)
    cluster.deliver(Message(leader.me, follower.me, leader.term, chunk))

    assert follower.log.entries == entries
    cluster.settle()
    assert not cluster.world.counts["snapshots installed"]


def test_newcomer_catches_up_from_a_snapshot_while_writes_go_on():
    cluster = led_by_a(spares=1, snapshot_bytes=1_000, chunk_bytes=16)
    for _ in range(30):
        cluster.commit(b"before")

    replies = cluster.submit("a", change(voters="d"))
    while not replies:
        cluster.commit(b"meanwhile")

    assert cluster.world.counts["snapshots installed"] == 1
    assert cluster["a"].replica.status().voters == ["a", "b", "c", "d"]
    cluster.settle()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (Commands(1, 0, 0, ["text"]), "malformed"),
        (Commands(1, 0, 0, [object()]), "malformed"),
        (Commands(None, 0, 0, []), "malformed"),
        (CloseSession(1 << 70), "malformed"),
        (Commands(1, 0, 1, []), "out of range"),
        (Commands(1, (1 << 64) - 1, (1 << 64) - 1, [b""]), "out of range"),
        (Commands(1, 10, 0, [b""]), "11 commands in flight are over the limit of 10"),
        (Queries([b""] * 11), "11 queries are over the limit of 10"),
        (Queries([bytes(2_000)]), "bytes are over the limit of 1,000"),
    ],
)
def test_bad_request_is_refused_and_never_logged(wrong, message):
    cluster = led_by_a(1, max_session_commands=10, max_request_bytes=1_000)
    before = state(cluster, "a").log.last_index

    assert message in ask(cluster, "a", wrong).message
    assert state(cluster, "a").log.last_index == before


def test_every_message_survives_encoding(monkeypatch):
    send, kinds = Network.send, set()

    def send_copy(network, message):
        copy = msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=Message)
        assert copy == message
        kinds.add(type(copy.body))
        send(network, copy)

    monkeypatch.setattr(Network, "send", send_copy)
    seeds = iter(range(50))
    while len(kinds) < 8:
        simulate(next(seeds))
