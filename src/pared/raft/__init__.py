"""Raft consensus: state that survives the loss of a machine.

`core` is the protocol, `storage` its log and snapshots, `replica` joins them to a state machine,
and `sim` runs replicas on a simulated clock, network and disk.
"""

from pared.raft._machine import StateMachine
from pared.raft.core import Settings

__all__ = ["Settings", "StateMachine"]
