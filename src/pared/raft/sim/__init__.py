"""Real replicas on a simulated clock, network and disk. A seed replays a run exactly."""

from pared.raft.sim._disk import Crash, SimulatedDisk
from pared.raft.sim._linearizability import Operation, SearchLimitError, is_linearizable
from pared.raft.sim._run import simulate
from pared.raft.sim._simulation import SMALL, Simulation
from pared.raft.sim._workload import Digest, Workload
from pared.raft.sim._world import Violation

__all__ = [
    "SMALL",
    "Crash",
    "Digest",
    "Operation",
    "SearchLimitError",
    "SimulatedDisk",
    "Simulation",
    "Violation",
    "Workload",
    "is_linearizable",
    "simulate",
]
