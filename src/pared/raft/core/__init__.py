"""The Raft protocol without I/O: ticks and messages in, one batch of work out.

Section marks refer to Ongaro and Ousterhout, "In Search of an Understandable Consensus
Algorithm", or, where they say so, to Ongaro's thesis, "Consensus: Bridging Theory and Practice".
"""

from pared.raft.core._configuration import Change, Configuration, Member, Peer
from pared.raft.core._errors import ChangeError, RefoundedError, SafetyError
from pared.raft.core._leader import Leader
from pared.raft.core._log import Log
from pared.raft.core._membership import ChangeResult
from pared.raft.core._messages import (
    Append,
    AppendRefusal,
    AppendReply,
    InstallSnapshot,
    Message,
    SnapshotReply,
    TimeoutNow,
    VoteReply,
    VoteRequest,
)
from pared.raft.core._raft import Raft
from pared.raft.core._ready import Ready
from pared.raft.core._records import Entry, HardState, Snapshot, Stored, Write
from pared.raft.core._settings import Settings
from pared.raft.core._snapshots import ChunkRequest
from pared.raft.core._state import State

__all__ = [
    "Append",
    "AppendRefusal",
    "AppendReply",
    "Change",
    "ChangeError",
    "ChangeResult",
    "ChunkRequest",
    "Configuration",
    "Entry",
    "HardState",
    "InstallSnapshot",
    "Leader",
    "Log",
    "Member",
    "Message",
    "Peer",
    "Raft",
    "Ready",
    "RefoundedError",
    "SafetyError",
    "Settings",
    "Snapshot",
    "SnapshotReply",
    "State",
    "Stored",
    "TimeoutNow",
    "VoteReply",
    "VoteRequest",
    "Write",
]
