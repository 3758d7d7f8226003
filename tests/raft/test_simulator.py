import inspect
import itertools
import os
import subprocess
import sys
from collections import Counter
from random import Random

import pytest
from click.testing import CliRunner

from pared.cli._cluster import cluster
from pared.raft.core import Entry, Leader, SafetyError
from pared.raft.replica import OpenSession, Replica, StoppedError
from pared.raft.sim import Digest, SimulatedDisk, Violation, Workload, simulate
from pared.raft.storage import DamagedError
from tests.raft import bugs
from tests.raft.scripts import led_by_a, state

BUGS = [bug for name, bug in inspect.getmembers(bugs, inspect.isfunction) if name[0] != "_"]

# Where the search for a rare bug starts, to keep it short. It goes on from there if a change to
# the simulator has made that seed a different run.
FIRST_SEEDS = {
    bugs.configuration_outlives_snapshot: 366,
    bugs.demoted_server_withholds_own_vote: 124,
    bugs.longer_log_wins: 98,
    bugs.older_term_committed_by_count: 155,
    bugs.one_majority_in_joint_phase: 155,
    bugs.read_confirmed_by_earlier_round: 177,
    bugs.recovery_keeps_conflicting_log: 1927,
}


def is_caught(seed):
    """Return whether a check objects to the run. Code that merely trips over a bug is no check."""
    try:
        simulate(seed)
    except (Violation, DamagedError):
        return True
    except StoppedError as stop:
        return isinstance(stop.__cause__, SafetyError)
    return False


def test_random_runs_keep_every_guarantee_and_reach_every_fault():
    counts = sum(map(simulate, range(250)), Counter())

    assert len(counts) == 28
    assert min(counts.values()) >= 10


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.__name__)
def test_random_runs_find_the_bug(bug, monkeypatch):
    first = FIRST_SEEDS.get(bug, 0)
    bug(monkeypatch.setattr)

    seed = next(filter(is_caught, range(first, first + 3_000)), None)

    monkeypatch.undo()
    assert seed is not None
    assert simulate(seed), "the same seed passes without the bug"


def test_leader_that_removes_its_own_entries_is_noticed():
    simulation = led_by_a(1)
    simulation.submit("a", OpenSession())
    state(simulation, "a").log._truncate(state(simulation, "a").commit_index)

    with pytest.raises(Violation, match="leader append-only"):
        simulation.run(1)


def test_log_that_differs_under_the_same_term_is_noticed():
    simulation = led_by_a()
    entries = state(simulation, "b").log.entries
    entries[1] = Entry(2, entries[1].term, None)

    with pytest.raises(Violation, match="log matching"):
        simulation.run(1)


def test_second_leader_of_a_term_is_noticed():
    simulation = led_by_a()
    simulation["b"].raft.leadership = Leader(state(simulation, "b"), [])

    with pytest.raises(Violation, match="election safety"):
        simulation["b"].give(Replica.tick)


def test_seed_replays_exactly_in_another_process():
    program = "from pared.raft.sim import simulate; print([simulate(seed) for seed in range(8)])"
    for hash_seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        output = subprocess.check_output(
            [sys.executable, "-c", program], env=environment, text=True
        )
        assert output.strip() == str([simulate(seed) for seed in range(8)])


class Impure(Digest):
    calls = itertools.count()

    def apply(self, command):
        return super().apply(command + b"%d" % next(self.calls))


class Forgetful(Digest):
    def restore(self, pieces):
        pass


class Thawed(Digest):
    def snapshot(self):
        return (self._digest for _ in range(1))


class Meddling(Digest):
    def query(self, query):
        return self.apply(query)


@pytest.mark.parametrize("machine", [Impure, Forgetful, Thawed, Meddling])
def test_faulty_state_machine_is_found(machine):
    workload = Workload(machine, lambda random: random.randbytes(4), lambda _: b"")

    with pytest.raises(Violation, match=r"replicas agree|linearizability"):
        [simulate(seed, workload) for seed in range(20)]


def test_disk_loses_tears_and_reorders_only_what_is_unsynced():
    outcomes = set()
    for seed in range(100):
        disk = SimulatedDisk(Random(seed))
        disk.write("old", 0, b"s" * 96)
        disk.sync("old")
        disk.sync_directory()
        disk.write("old", 32, b"u" * 64)
        disk.rename("old", "new")
        disk.lose_power(0.5)
        [name] = disk.names()
        outcomes.add((name, disk.read(name, 0, 96)[::32]))

    assert outcomes == set(itertools.product(["old", "new"], [b"sss", b"sus", b"ssu", b"suu"]))


def test_command_prints_what_the_runs_reached():
    result = CliRunner().invoke(cluster, ["simulate", "--seeds", "2", "--first-seed", "5"])

    assert result.exit_code == 0
    assert result.stdout.startswith("Seeds 5 to 6 kept every guarantee")
    assert f" {(simulate(5) + simulate(6))['elections']}  elections\n" in result.stdout


def test_command_names_the_seed_that_fails(monkeypatch):
    bugs.term_forgotten_at_restart(monkeypatch.setattr)

    result = CliRunner().invoke(cluster, ["simulate"])

    assert (result.exit_code, result.stdout) == (1, "")
    assert "broke durability" in result.stderr
    replay = result.stderr.split("pared cluster ")[1].split()
    assert CliRunner().invoke(cluster, replay).stderr == result.stderr


def test_command_refuses_no_seeds():
    assert CliRunner().invoke(cluster, ["simulate", "--seeds", "0"]).exit_code == 2
