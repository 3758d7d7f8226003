"""A plain class as a state machine, with no encoding or snapshot code of its own."""

from pared.raft.replicated._adapter import state_machine_of
from pared.raft.replicated._calls import Calls
from pared.raft.replicated._replicated import (
    Call,
    Replicated,
    command,
    kind_of,
    query,
    route_calls,
    stand_in,
)

__all__ = [
    "Call",
    "Calls",
    "Replicated",
    "command",
    "kind_of",
    "query",
    "route_calls",
    "stand_in",
    "state_machine_of",
]
