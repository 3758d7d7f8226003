"""Raft consensus: state that survives the loss of a machine.

`core` is the protocol, `storage` its log and snapshots, and `replica` joins them to a state
machine. `net` runs a replica on asyncio, and `sim` on a simulated clock, network and disk.
"""

from pared.raft._machine import StateMachine
from pared.raft.core import Settings
from pared.raft.net import (
    AsyncClient,
    ClusterTimeoutError,
    CommandError,
    Node,
    RefusedError,
    StoppedError,
    connect,
)
from pared.raft.replicated import Replicated, command, query

__all__ = [
    "AsyncClient",
    "ClusterTimeoutError",
    "CommandError",
    "Node",
    "RefusedError",
    "Replicated",
    "Settings",
    "StateMachine",
    "StoppedError",
    "command",
    "connect",
    "query",
]
