"""Failures reported against other implementations, each scripted step by step.

Every scenario runs twice: as the code is, and with the reported bug patched in, when it must fail.
"""

import pytest

from pared.raft.core import AppendReply, InstallSnapshot
from pared.raft.replica import Commands, Done, NotLeader, OpenSession, Transfer
from pared.raft.storage import DamagedError
from tests.raft import bugs
from tests.raft.scripts import (
    ask,
    carries_a_change,
    change,
    client_of,
    configuration,
    elect,
    has_snapshot_file,
    hold,
    led_by_a,
    state,
    watch,
)

SCENARIOS = {}


def reported(bug):
    def register(scenario):
        SCENARIOS[scenario] = bug
        return scenario

    return register


@reported(bugs.one_majority_in_joint_phase)
def isolated_leader_is_asked_to_remove_the_others(seed):
    cluster = led_by_a(seed=seed)
    client = client_of(cluster, "a")
    hold(cluster, carries_a_change)
    replies = cluster.submit("a", change(remove="bc"))
    cluster.run_until(lambda: configuration(cluster, "a").is_joint)
    cluster.isolate("a")
    committed = state(cluster, "a").commit_index

    [call] = client.write(b"must not vanish")
    cluster.run_until(lambda: call.answer)
    cluster.run_until(lambda: replies)

    assert state(cluster, "a").commit_index == committed
    assert isinstance(replies[0], NotLeader)
    cluster.settle()
    assert cluster.read() == call.answer
    assert configuration(cluster, "a").voters == ("a", "b", "c")


@reported(bugs.successor_stays_joint)
def leader_steps_down_inside_the_joint_phase(seed):
    cluster = led_by_a(spares=2, seed=seed)
    cluster.submit("a", change(voters="de", remove="c"))
    cluster.run_until(lambda: all(configuration(cluster, id).is_joint for id in "bcde"))
    cluster.isolate("a")

    elect(cluster, "b")
    assert configuration(cluster, "b").is_joint
    cluster.commit(b"after the change")
    cluster.run(5)

    assert not configuration(cluster, "b").is_joint
    assert configuration(cluster, "b").voters == ("a", "b", "d", "e")
    cluster.settle()


@reported(bugs.learner_refuses_to_vote)
def learner_has_not_heard_of_its_promotion(seed):
    cluster = led_by_a(2, spares=1, seed=seed)
    assert ask(cluster, "a", change(learners="c")) == Done()
    cluster.settle()
    hold(cluster, lambda it: it.recipient.id == "c" and carries_a_change(it))
    assert ask(cluster, "a", change(voters="c")) == Done()
    cluster.crash("a")
    assert configuration(cluster, "c").learners == ("c",)

    elect(cluster, "b")

    assert cluster.commit(b"with the vote of c") is not None
    cluster.settle()


@reported(bugs.demoted_server_withholds_own_vote)
def server_being_demoted_must_vote_for_itself(seed):
    cluster = led_by_a(2, seed=seed)
    hold(cluster, carries_a_change)
    cluster.submit("a", change(learners="a"))
    cluster.run_until(lambda: configuration(cluster, "a").is_joint)
    cluster.run(1)
    cluster.crash("a")
    cluster.start("a")
    # Only the log of a can win, and C_old has no majority without the vote of a.
    assert configuration(cluster, "a").is_joint
    assert not configuration(cluster, "b").is_joint

    cluster.settle()

    assert cluster.leader.id == "b"
    assert configuration(cluster, "a").learners == ("a",)


@reported(bugs.configuration_outlives_snapshot)
def snapshot_purges_an_uncommitted_configuration(seed):
    cluster = led_by_a(seed=seed, snapshot_bytes=600)
    hold(cluster, carries_a_change)
    cluster.submit("a", change(remove="c"))
    cluster.run_until(lambda: configuration(cluster, "a").is_joint)
    cluster.isolate("a")
    elect(cluster, "b")
    _commit_until_compacted(cluster, past_index=state(cluster, "a").log.last_index)

    cluster.heal()
    cluster.run_until(lambda: cluster.world.counts["snapshots installed"])

    assert configuration(cluster, "a") == configuration(cluster, "b")
    assert configuration(cluster, "a").voters == ("a", "b", "c")
    cluster.settle()


@reported(bugs.conflicting_log_outlives_snapshot)
def conflicting_entry_sits_at_the_index_of_the_snapshot(seed):
    cluster = _with_stale_log_across_a_snapshot(seed)
    snapshot = state(cluster, "b").snapshot

    cluster.heal()
    chunks = watch(cluster, InstallSnapshot)
    cluster.run(60)

    assert sum(message.body.offset == 0 for message in chunks) == 1
    assert state(cluster, "a").log.term_at(snapshot.index) == snapshot.term
    assert state(cluster, "a").log.last == state(cluster, "b").log.last
    cluster.settle()


@reported(bugs.recovery_keeps_conflicting_log)
def crash_between_installing_a_snapshot_and_deleting_conflicts(seed):
    cluster = _with_stale_log_across_a_snapshot(seed)
    snapshot = state(cluster, "b").snapshot
    cluster.heal()
    cluster.run_until(lambda: has_snapshot_file(cluster, "a"))

    cluster.crash("a")
    cluster.start("a")

    assert state(cluster, "a").log.last == (snapshot.term, snapshot.index)
    cluster.settle()


@reported(bugs.recovery_drops_untrimmed_log)
def all_are_killed_between_writing_a_snapshot_and_trimming_the_log(seed):
    cluster = led_by_a(seed=seed, snapshot_bytes=600, segment_bytes=100_000)
    for id in "abc":
        cluster[id].stall("snapshot")
    answers = [cluster.commit(b"write %d" % number) for number in range(20)]
    cluster.run(3)
    for id in "abc":
        cluster[id].stall("log")
        cluster[id].resume("snapshot")
    cluster.run_until(lambda: all(has_snapshot_file(cluster, id) for id in "abc"))

    cluster.crash(*"abc")
    cluster.start(*"abc")

    assert all(0 < state(cluster, id).snapshot.index < 20 for id in "abc")
    assert cluster.read() == answers[-1]
    cluster.settle()


@reported(bugs.stale_pre_vote_ignored)
def the_better_log_has_the_lower_term(seed):
    cluster = led_by_a(seed=seed)
    cluster.submit("a", Transfer("b"))
    cluster.isolate("b")  # The request to take over is already on its way.
    answer = cluster.commit(b"b lacks this")
    cluster.crash("a")
    assert state(cluster, "b").term > state(cluster, "c").term
    assert state(cluster, "b").log.last < state(cluster, "c").log.last

    cluster.network.heal()

    assert cluster.read() == answer
    assert cluster.leader.id == "c"
    cluster.settle()


@reported(bugs.term_forgotten_at_restart)
def whole_cluster_restarts_with_a_long_stale_log_in_it(seed):
    cluster = led_by_a(seed=seed)
    _strand_entries_on_a(cluster, 30)
    elect(cluster, "b")
    answer = cluster.commit(b"acknowledged")
    terms = [state(cluster, id).term for id in "abc"]

    cluster.crash(*"abc")
    cluster.network.heal()
    cluster.start(*"abc")

    assert [state(cluster, id).term for id in "abc"] == terms
    cluster["a"].give(lambda replica: replica.raft.stand())
    assert cluster.read() == answer
    assert cluster.leader.id != "a"
    cluster.settle()


@reported(bugs.read_before_no_op)
def new_leader_is_asked_to_read_before_its_no_op_commits(seed):
    cluster = led_by_a(seed=seed)
    hold(cluster, lambda it: it.sender.id == "a" and not getattr(it.body, "entries", None))
    answer = cluster.commit(b"acknowledged")
    cluster.crash("a")
    elect(cluster, "b")
    assert state(cluster, "b").commit_index < state(cluster, "b").log.last_index - 1
    cluster["c"].stall("log")  # It goes on answering heartbeats.

    read = cluster.read_at("b")
    cluster.run(10)

    assert read.answer is None
    cluster["c"].resume("log")
    cluster.run(1)
    assert read.answer == answer
    cluster.settle()


@reported(bugs.read_confirmed_by_earlier_round)
def late_heartbeat_replies_meet_a_retried_read(seed):
    cluster = led_by_a(seed=seed)
    late = hold(cluster, lambda it: it.recipient.id == "a" and isinstance(it.body, AppendReply))
    cluster.read_at("a")
    cluster.run_until(lambda: len(late) >= 2)
    cluster["a"].stall("process")
    cluster.run(1)
    cluster.isolate("a")
    elect(cluster, "b")
    cluster.commit(b"a lacks this")
    cluster["a"].resume("process")
    assert cluster["a"].is_leader

    retry = cluster.read_at("a")
    for message in late:
        cluster.deliver(message)
    cluster.run(20)

    assert retry.answer is None
    cluster.settle()


@reported(bugs.retry_waits_for_original)
def retry_reaches_a_new_leader_before_the_original_is_applied(seed):
    cluster = led_by_a(seed=seed)
    call = cluster.history.begin(b"once", is_read=False)
    request = Commands(ask(cluster, "a", OpenSession()).session, 0, 0, [call.numbered])
    cluster.submit("a", request)
    index = state(cluster, "a").log.last_index
    cluster.run_until(lambda: state(cluster, "b").log.last_index == index)
    cluster.crash("a")
    elect(cluster, "b")
    assert call.position is None

    reply = ask(cluster, "b", request)

    assert reply.answers == [cluster.read()]
    assert [ran.input for ran, *_ in cluster.history.ran].count(b"once") == 1
    cluster.settle()


@reported(bugs.torn_write_taken_for_damage)
def power_fails_while_a_record_of_many_pages_is_written(seed):
    cluster = led_by_a(1, seed=seed, segment_bytes=100_000)
    client = client_of(cluster, "a")
    answer = cluster.read()
    cluster["a"].survival_rate = 0.5  # Each page by itself, so later ones without earlier ones.
    cluster["a"].disk.changes_until_crash = 1  # The record is written, and its sync never starts.
    client.write(b"long " * 400)
    cluster.run_until(lambda: cluster["a"].replica is None)
    client.give_up()
    assert cluster.world.counts["torn writes"] == 1

    cluster.start("a")

    assert cluster.read() == answer
    cluster.settle()


@reported(bugs.leader_counts_unsynced_entries)
def cluster_of_one_waits_for_its_own_sync(seed):
    cluster = led_by_a(1, seed=seed)
    client = client_of(cluster, "a")
    cluster["a"].stall("log")

    [call] = client.write(b"not yet durable")
    cluster.run(20)

    assert call.answer is None
    cluster["a"].resume("log")
    cluster.run_until(lambda: call.answer)
    cluster.crash("a")
    cluster.settle()
    assert cluster.read() == call.answer


def _strand_entries_on_a(cluster, count):
    cluster.isolate("a")
    for _ in range(count):
        cluster.submit("a", OpenSession())


def _commit_until_compacted(cluster, past_index):
    while state(cluster, "b").log.start_index <= past_index:
        cluster.commit(b"filler")


def _with_stale_log_across_a_snapshot(seed):
    cluster = led_by_a(seed=seed, snapshot_bytes=600)
    shared_index = state(cluster, "a").log.last_index
    _strand_entries_on_a(cluster, 40)
    elect(cluster, "b")
    _commit_until_compacted(cluster, past_index=shared_index)
    assert state(cluster, "a").log.last_index > state(cluster, "b").snapshot.index
    return cluster


each_scenario = pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda it: it.__name__)


@each_scenario
@pytest.mark.parametrize("seed", range(5))
def test_scenario_passes(scenario, seed):
    scenario(seed)


@each_scenario
def test_scenario_fails_under_the_reported_bug(scenario, monkeypatch):
    SCENARIOS[scenario](monkeypatch.setattr)

    with pytest.raises((AssertionError, DamagedError)):
        scenario(seed=0)
