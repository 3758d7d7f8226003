import pytest

from pared.raft.core import Change, InstallSnapshot
from pared.raft.replica import Busy, Done, Refused
from tests.raft.scripts import (
    ask,
    carries_a_change,
    change,
    client_of,
    configuration,
    elect,
    hold,
    led_by_a,
    state,
)


def test_every_member_is_replaced_in_one_change():
    cluster = led_by_a(spares=3, election_ticks=30)
    answer = cluster.read()

    assert ask(cluster, "a", change(voters="def", remove="abc")) == Done()

    assert not cluster["a"].is_leader
    cluster.run(2)  # Far less than an election timeout: the old leader named a successor.
    assert cluster.leader.id in "def"
    assert [cluster[id].replica.status().voters for id in "abc"] == [["d", "e", "f"]] * 3
    cluster.crash(*"abc")
    assert cluster.read() == answer


@pytest.mark.parametrize("down", ["bc", "de"], ids=["old", "new"])
def test_joint_phase_commits_nothing_without_a_majority_of_each_set(down):
    cluster = led_by_a(spares=2, election_ticks=30)
    hold(cluster, carries_a_change)
    cluster.submit("a", change(voters="de", remove="bc"))
    cluster.run_until(lambda: configuration(cluster, "a").is_joint)
    cluster.crash(*down)
    cluster.network.heal()

    cluster.run(20)

    assert state(cluster, "a").commit_index < state(cluster, "a").log.configuration_index
    cluster.settle()
    assert configuration(cluster, "a").voters == ("a", "d", "e")


def test_leaving_leader_does_not_count_itself():
    cluster = led_by_a(election_ticks=30)
    replies = cluster.submit("a", change(remove="a"))
    cluster.run_until(lambda: "a" not in configuration(cluster, "a").members)
    cluster["c"].stall("log")

    cluster.run(20)

    assert (replies, cluster["a"].is_leader) == ([], True)
    cluster["c"].resume("log")
    cluster.run(1)
    assert (replies, cluster["a"].is_leader) == ([Done()], False)


def test_leaving_server_stands_again_while_its_removal_is_uncommitted():
    cluster = led_by_a(2)
    cluster.submit("a", change(remove="a"))
    cluster.run_until(lambda: configuration(cluster, "b").is_joint)
    hold(cluster, carries_a_change)
    cluster.run(2)
    cluster.crash("a")

    cluster.settle()

    assert (cluster.leader.id, configuration(cluster, "b").voters) == ("b", ("b",))


@pytest.mark.parametrize("leaver", "bc")
def test_removed_server_hears_that_the_change_is_over(leaver):
    cluster = led_by_a(heartbeat_ticks=5, election_ticks=30)

    assert ask(cluster, "a", change(remove=leaver)) == Done()
    cluster.run(1)

    assert configuration(cluster, leaver) == configuration(cluster, "a")


def test_configuration_is_undone_with_its_entry():
    cluster = led_by_a()
    before = configuration(cluster, "a")
    hold(cluster, carries_a_change)
    cluster.submit("a", change(remove="c"))
    cluster.run_until(lambda: configuration(cluster, "a").is_joint)
    cluster.isolate("a")
    elect(cluster, "b")

    cluster.settle()

    assert configuration(cluster, "a") == before


def test_change_waits_for_a_newcomer_which_meanwhile_has_no_vote():
    cluster = led_by_a(1, spares=1)
    cluster.crash("b")
    replies = cluster.submit("a", change(voters="b"))

    assert cluster.commit(b"without b") is not None
    status = cluster["a"].replica.status()
    assert (status.voters, status.learners, status.addresses["b"]) == (["a"], ["b"], "b")
    assert ask(cluster, "a", change(remove="z")) == Busy()
    cluster.start("b")
    cluster.run_until(lambda: replies)
    assert (replies, cluster["a"].replica.status().voters) == ([Done()], ["a", "b"])


def test_newcomer_that_never_comes_fails_the_change_and_harms_nothing():
    cluster = led_by_a(spares=2)
    cluster.run(1)  # The last acknowledgements are on their way.
    before = cluster["a"].replica.status()
    cluster.crash("e")

    assert ask(cluster, "a", change(voters="de")).message.startswith("e did not catch up")
    assert cluster["a"].replica.status() == before


def test_newcomer_that_cannot_keep_up_fails_the_change():
    cluster = led_by_a(spares=1)
    client = client_of(cluster, "a")
    cluster["d"].stall("log")
    replies = cluster.submit("a", change(voters="d"))
    for _ in range(30):  # Each sync of d takes more than two election timeouts.
        client.write(b"load")
        cluster.run(14)
        cluster["d"].resume("log")
        cluster["d"].stall("log")

    assert "cannot keep up" in replies[0].message
    assert configuration(cluster, "a").voters == ("a", "b", "c")


def test_snapshot_transfer_that_keeps_starting_again_fails_the_change():
    cluster = led_by_a(spares=1, snapshot_bytes=600, chunk_bytes=16)
    for _ in range(20):
        cluster.commit(bytes(400))

    def slow_down(message):
        if is_chunk := isinstance(message.body, InstallSnapshot):
            cluster.world.after(5, cluster.deliver, message)
        return is_chunk

    cluster.network.intercept = slow_down
    replies = cluster.submit("a", change(voters="d"))
    for _ in range(120):
        cluster.commit(bytes(400))
        cluster.run(2)

    assert "cannot keep up" in replies[0].message
    assert ask(cluster, "a", change(remove="c")) == Done()


def test_change_that_would_leave_no_live_majority_is_refused():
    cluster = led_by_a()
    cluster.crash("c")

    assert "Too few servers answer" in ask(cluster, "a", change(remove="b")).message
    assert ask(cluster, "a", change(remove="c")) == Done()


def test_learner_follows_and_counts_for_nothing():
    cluster = led_by_a(2, spares=1)
    assert ask(cluster, "a", change(learners="c")) == Done()
    cluster.commit(b"seen by c")
    cluster.settle()
    assert cluster["c"].replica.status().role == "learner"

    cluster.crash("b")
    cluster.run(60)

    assert cluster.leader is None


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (change(remove="abc"), "no voter"),
        (change(voters="b", remove="b"), "names 'b' twice"),
        (Change({"b": "elsewhere"}), "already a member at b"),
        (Change({str(id): "x" for id in range(62)}), "64 members at most"),
        (Change({"d": None}), "malformed"),
    ],
)
def test_impossible_change_is_refused(wrong, message):
    reply = ask(led_by_a(), "a", wrong)

    assert isinstance(reply, Refused)
    assert message in reply.message
