"""A lone founder that has grown into a cluster, loses its disk, and is started as before."""

from random import Random

import pytest

from pared.raft.core import RefoundedError
from pared.raft.replica import Done, Replica, StoppedError
from pared.raft.sim import SMALL, Digest, SimulatedDisk
from pared.raft.storage import Storage
from tests.raft.scripts import ask, change, elect, hold, led_by_a


@pytest.fixture
def cluster():
    cluster = led_by_a(1, spares=2)
    assert ask(cluster, "a", change(voters="bc")) == Done()
    cluster.settle()
    cluster["a"].lose_disk()
    elect(cluster, "b")
    cluster.run(2)
    return cluster


def open_a(disk):
    """Return a server outside the simulation, whose checks allow for one history only."""
    return Replica(Storage(disk, "a", "simulated", SMALL, Random(1)), Digest(), SMALL, Random(1))


def run(replica, ticks):
    sent = []
    for _ in range(ticks):
        replica.tick()
        work = replica.flush()
        sent += work.messages
        for job in work.jobs:
            job.run()
            replica.finish(job)
    return sent


def refounded(disk):
    replica = open_a(disk)
    replica.found({"a": "a"})
    run(replica, 20)
    assert replica.status().role == "leader"
    return replica


def test_opening_an_empty_directory_founds_nothing():
    replica = open_a(SimulatedDisk(Random(0)))

    run(replica, 100)

    assert (replica.status().term, replica.status().voters) == (0, [])


def test_founder_within_reach_of_its_old_cluster_founds_nothing_and_can_return(cluster):
    answer = cluster.commit(b"without a")
    cluster.start("a")
    cluster.run(100)

    status = cluster["a"].replica.status()
    assert (status.has_lost_data, status.last_index) == (True, 0)
    assert ask(cluster, "b", change(remove="a")) == Done()
    cluster.run(100)
    assert ask(cluster, "b", change(voters="a")) == Done()
    cluster.settle()
    assert cluster["a"].witness.machine.query(b"") == answer


def test_founder_that_hears_of_its_old_cluster_too_late_stops_for_good(cluster):
    disk = SimulatedDisk(Random(0))
    replica = refounded(disk)
    held = hold(cluster, lambda message: message.recipient.id == "a")
    cluster.run_until(lambda: held)

    replica.receive(held[0])

    assert replica.status().role != "leader"
    with pytest.raises(StoppedError, match="still a member of an older one"):
        run(replica, 2)
    disk.lose_power(0)
    with pytest.raises(StoppedError) as stop:
        open_a(disk).flush()
    assert isinstance(stop.value.__cause__, RefoundedError)


def test_server_of_another_founding_is_neither_added_nor_disturbed(cluster):
    assert ask(cluster, "b", change(remove="a")) == Done()
    replica = refounded(SimulatedDisk(Random(0)))
    before = replica.status()
    held = hold(cluster, lambda message: message.recipient.id == "a")
    assert "another cluster's data" in ask(cluster, "b", change(voters="a")).message
    assert held

    for message in held:
        replica.receive(message)

    assert (run(replica, 5), replica.status()) == ([], before)
