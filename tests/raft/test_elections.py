import pytest

from pared.raft import Settings
from pared.raft.core import Append, Entry, Message, SafetyError, VoteReply, VoteRequest
from pared.raft.replica import (
    Busy,
    Done,
    NotLeader,
    OpenSession,
    Refused,
    Replica,
    StoppedError,
    Transfer,
)
from pared.raft.sim import SMALL, Simulation
from tests.raft.scripts import ask, change, configuration, elect, led_by_a, state, watch


def test_founding_needs_every_founder_and_records_them():
    cluster = Simulation(3)
    cluster.crash("c")
    cluster.run(100)
    assert cluster.leader is None

    cluster.settle()

    peers = [state(cluster, id).me for id in "abc"]
    assert [configuration(cluster, "a").peer(id) for id in "abc"] == peers


def test_server_that_lost_its_disk_cannot_help_a_stale_log_to_win():
    cluster = led_by_a()
    cluster.isolate("c")
    answer = cluster.commit(b"on a and b alone")
    cluster.crash("a")
    cluster["b"].lose_disk()
    cluster.network.heal()
    cluster.start("b")

    cluster.run(100)

    assert cluster.leader is None
    cluster.settle()
    assert cluster.read() == answer
    assert cluster["b"].replica.status().has_lost_data
    assert state(cluster, "b").log.last_index == 0


def test_server_that_lost_its_disk_returns_by_removal_and_addition():
    cluster = led_by_a()
    cluster["b"].lose_disk()
    cluster.settle()

    assert "must be removed before" in ask(cluster, "a", change(voters="b")).message
    assert ask(cluster, "a", change(remove="b")) == Done()
    assert ask(cluster, "a", change(voters="b")) == Done()

    assert not cluster["b"].replica.status().has_lost_data
    cluster.crash("c")
    assert cluster.commit(b"needs b") is not None


@pytest.mark.parametrize("removed", [False, True])
def test_server_that_was_cut_off_disturbs_nothing(removed):
    cluster = led_by_a()
    term = state(cluster, "a").term
    cluster.isolate("c")
    if removed:
        assert ask(cluster, "a", change(remove="c")) == Done()
    cluster.run(50)

    cluster.network.heal()
    cluster.run(50)

    assert [state(cluster, id).term for id in "abc"] == [term] * 3
    assert cluster["a"].is_leader


def test_server_with_a_live_leader_ignores_a_vote_request():
    cluster = led_by_a()
    replies, term = watch(cluster, VoteReply), state(cluster, "b").term

    for id in "ab":
        request = VoteRequest(99, 99, is_pre_vote=False, is_transfer=False)
        cluster.deliver(Message(state(cluster, "c").me, state(cluster, id).me, 99, request))
    cluster.run(2)

    assert (replies, state(cluster, "a").term, state(cluster, "b").term) == ([], term, term)


def test_leader_that_hears_no_quorum_steps_down_and_frees_its_clients():
    cluster = led_by_a()
    cluster.network.cut("bc", "a")
    replies = cluster.submit("a", OpenSession())

    cluster.run(2 * SMALL.election_ticks + 2)

    assert replies == [NotLeader(None, None)]
    assert cluster.commit(b"served by the others") is not None


def test_follower_names_the_leader():
    assert ask(led_by_a(), "b", OpenSession()) == NotLeader("a", "a")


@pytest.mark.parametrize("stale", [None, "b", "c"])
def test_closed_connection_ends_the_wait_for_a_dead_leader(stale):
    cluster = led_by_a(election_ticks=30)
    cluster.isolate(stale or "")
    cluster.commit(b"last")
    cluster.crash("a")
    cluster.network.heal()

    for id in "cb":
        cluster[id].give(Replica.connection_closed, "a")
    cluster.run(4)

    assert cluster.leader.id == ("c" if stale == "b" else "b")


def test_best_log_stands_again_if_it_asked_before_the_others_noticed():
    cluster = led_by_a(election_ticks=30)
    cluster.isolate("c")
    cluster.commit(b"on a and b")
    cluster.crash("a")
    cluster.network.heal()

    cluster["b"].give(Replica.connection_closed, "a")
    cluster.run(1)
    cluster["c"].give(Replica.connection_closed, "a")
    cluster.run(5)

    assert cluster["b"].is_leader


def test_closed_connection_does_not_depose_a_leader_that_others_hear():
    cluster = led_by_a()
    term = state(cluster, "a").term

    cluster["b"].give(Replica.connection_closed, "a")
    cluster.run(20)

    assert (cluster.leader.id, state(cluster, "a").term) == ("a", term)


def test_slow_disks_cause_no_election_and_hold_up_no_read():
    cluster = led_by_a()
    answer, term = cluster.read(), state(cluster, "a").term
    for id in "abc":
        cluster[id].stall("log")
    cluster.submit("a", OpenSession())

    cluster.run(100)

    assert cluster.read() == answer
    assert (cluster.leader.id, state(cluster, "a").term) == ("a", term)


def blocked_by_its_disk(lane, nodes=3):
    snapshot_bytes = 600 if lane == "snapshot" else 10**6
    cluster = led_by_a(nodes, max_backlog_bytes=500, snapshot_bytes=snapshot_bytes)
    block(cluster, lane)
    return cluster


def block(cluster, lane):
    cluster["a"].stall(lane)
    while cluster.submit("a", OpenSession()) != [Busy()]:
        cluster.run(1)


@pytest.mark.parametrize("lane", ["log", "snapshot"])
def test_leader_with_a_hung_disk_hands_over(lane):
    cluster = blocked_by_its_disk(lane)

    assert cluster.commit(b"served by the others") is not None
    assert cluster.leader.id != "a"
    cluster.settle()


@pytest.mark.parametrize("lane", ["log", "snapshot"])
def test_leader_with_a_slow_disk_stays(lane):
    cluster = blocked_by_its_disk(lane)
    term = state(cluster, "a").term

    for _ in range(3):
        cluster.run(30 * SMALL.election_ticks)
        cluster["a"].resume(lane)
        block(cluster, lane)

    assert (cluster.leader.id, state(cluster, "a").term) == ("a", term)


@pytest.mark.parametrize("nodes", [1, 2])
def test_leader_with_a_hung_disk_goes_on_reading_if_nobody_could_do_better(nodes):
    cluster = blocked_by_its_disk("log", nodes)

    cluster.run(100 * SMALL.election_ticks)

    assert cluster["a"].is_leader
    assert cluster.read() is not None


def test_transfer_first_brings_the_successor_up_to_date():
    cluster = led_by_a(election_ticks=30)
    cluster.isolate("c")
    cluster.commit(b"c lacks this")
    cluster.network.heal()

    replies = cluster.submit("a", Transfer("c"))
    assert cluster.submit("a", OpenSession()) == [Busy()]
    cluster.run(5)

    assert (replies, cluster.leader.id) == ([Done()], "c")
    cluster.settle()


def test_transfer_without_a_name_picks_a_live_voter():
    cluster = led_by_a()
    cluster.crash("b")
    cluster.run(20)

    assert ask(cluster, "a", Transfer()) == Done()
    assert cluster.leader.id == "c"


def test_transfer_that_cannot_succeed_is_refused_and_service_goes_on():
    cluster = led_by_a()
    cluster.crash("b")

    assert "b did not take over" in ask(cluster, "a", Transfer("b")).message
    assert ask(cluster, "a", Transfer("z")) == Refused("'z' is not a voter. Choose one of b, c.")
    assert ask(cluster, "a", Transfer("a")) == Done()
    assert "no other voter" in ask(led_by_a(1), "a", Transfer()).message
    assert cluster.commit(b"still served") is not None


def test_transfer_is_answered_by_a_server_that_never_learns_the_outcome():
    cluster = led_by_a()
    replies = cluster.submit("a", Transfer("b"))
    cluster.run_until(lambda: not cluster["a"].is_leader)
    cluster.isolate("a")

    cluster.run(4 * SMALL.election_ticks)

    assert replies == [NotLeader(None, None)]


def test_entry_of_an_earlier_term_is_not_committed_by_counting_replicas():
    """Figure 8."""
    cluster = led_by_a(max_append_bytes=1)
    cluster.isolate("a")
    cluster.submit("a", OpenSession())
    index = state(cluster, "a").log.last_index
    elect(cluster, "b", unheard=True)
    cluster.isolate("b")
    cluster.run(1)
    cluster.crash("b")
    cluster.run_until(lambda: not cluster["a"].is_leader)
    cluster.network.heal()
    elect(cluster, "a", unheard=True)

    cluster.network.intercept = lambda it: any(
        entry.index > index for entry in getattr(it.body, "entries", [])
    )
    cluster.run(5)

    assert cluster["a"].raft.leadership.replication.replicated_index() == index
    assert state(cluster, "a").commit_index < index
    cluster.crash("a")
    cluster.start("b")
    elect(cluster, "b")
    cluster.settle()
    assert state(cluster, "a").log.entries[index - 1].data is None


@pytest.mark.parametrize("victim", ["a", "b"], ids=["second leader", "committed entry replaced"])
def test_broken_safety_rule_stops_the_server(victim):
    cluster = led_by_a()
    term = state(cluster, "a").term + (victim == "b")
    append = Append(1, 0, 0, [Entry(1, term + 1, None)], 0)

    with pytest.raises(StoppedError) as stop:
        cluster.deliver(Message(state(cluster, "c").me, state(cluster, victim).me, term, append))

    assert isinstance(stop.value.__cause__, SafetyError)


@pytest.mark.parametrize(
    "wrong", [{"snapshot_bytes": 0}, {"chunk_bytes": 1.5}, {"heartbeat_ticks": 20}]
)
def test_bad_settings_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Settings(**wrong)
