"""Real processes under load and faults. For a longer run, set PARED_FAULT_ROUNDS."""

import os
import shutil
import signal
import time
from random import Random

from tests.cluster.history import History
from tests.processes import Cluster, pared

ROUNDS = int(os.environ.get("PARED_FAULT_ROUNDS", "1"))
LONGER_THAN_AN_ELECTION = 0.9


def kill_the_leader(cluster, history, random):
    cluster.kill(leader := cluster.leader())
    history.wait_for_progress()
    cluster.start(leader)


def kill_a_follower(cluster, history, random):
    cluster.kill(follower := random.choice(sorted(cluster.running.keys() - {cluster.leader()})))
    history.wait_for_progress(300)
    cluster.start(follower)


def kill_all(cluster, history, random):
    cluster.kill(*(names := list(cluster.running)))
    cluster.start(*names)


def pause_the_leader(cluster, history, random):
    cluster.signal(leader := cluster.leader(), signal.SIGSTOP)
    time.sleep(LONGER_THAN_AN_ELECTION)
    history.wait_for_progress()
    cluster.signal(leader, signal.SIGCONT)


def pause_both_followers(cluster, history, random):
    followers = cluster.running.keys() - {cluster.leader()}
    for name in followers:
        cluster.signal(name, signal.SIGSTOP)
    time.sleep(LONGER_THAN_AN_ELECTION)
    for name in followers:
        cluster.signal(name, signal.SIGCONT)


FAULTS = [kill_the_leader, kill_a_follower, kill_all, pause_the_leader, pause_both_followers]


def suffer(faults, cluster, history, random):
    for fault in random.sample(faults, len(faults)):
        history.wait_for_progress(random.randrange(50, 200))
        fault(cluster, history, random)
    history.wait_for_progress()


def replace(cluster, old, new):
    for name in new:
        cluster.start_joining(name)
    adding = ",".join(map(cluster.member, new))
    result = pared("cluster", "change", "--add", adding, "--remove", ",".join(old), *cluster.at)
    assert result.exit_code == 0, result.output
    cluster.kill(*old)


def test_kills_pauses_snapshots_and_new_members_leave_a_linearizable_history(tmp_path):
    random, names = Random(ROUNDS), [f"n{number}" for number in range(3 * ROUNDS + 3)]
    with Cluster(tmp_path, ("kv", "serve", "--snapshot-bytes", "20000")) as cluster:
        history = History(cluster)
        cluster.found(*names[:3])
        for first in range(0, 3 * ROUNDS, 3):
            old, new = names[first : first + 3], names[first + 3 : first + 6]
            for name in new:
                cluster.define(name)
            with history.load():
                suffer(FAULTS, cluster, history, random)
                replace(cluster, old[:1], new[:1])
                replace(cluster, old[1:], new[1:])
                suffer([kill_the_leader, kill_all], cluster, history, random)

        assert history.violations() == []
        print(history.answered, "answered,", history.unknown, "of unknown outcome")
        assert history.unknown > 0
        assert cluster.status(cluster.leader()).voters == sorted(names[-3:])
        assert all(any((tmp_path / name).glob("*.snapshot")) for name in names)


def test_the_check_finds_a_repeated_increment_and_a_directory_that_was_put_back(cluster, tmp_path):
    history = History(cluster)
    cluster.found("a")
    with history.load():
        pass
    assert history.violations() == []
    cluster.stop("a")
    shutil.copytree(tmp_path / "a", tmp_path / "old")
    cluster.start("a")
    cluster.leader()
    with history.load():
        pass

    for _ in range(history.unknown + 1):
        assert pared("kv", "increment", "counter/0", *cluster.at).exit_code == 0
    assert history.violations() == [
        "counter/0 was incremented more often than it was asked to be",
        "counter/0 is not linearizable",
    ]

    cluster.kill("a")
    shutil.rmtree(tmp_path / "a")
    (tmp_path / "old").rename(tmp_path / "a")
    cluster.start("a")
    found = history.violations()
    assert "acknowledged writes are lost" in found[0]
    assert "register/0 is not linearizable" in found
