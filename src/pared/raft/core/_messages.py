"""What servers say to each other. Any message may be lost, repeated, late or out of order."""

from msgspec import Struct

from pared.raft.core._configuration import UNKNOWN, Peer
from pared.raft.core._records import Entry, Snapshot


class _Body(Struct, frozen=True, array_like=True, tag=True):
    pass


class VoteRequest(_Body, frozen=True):
    """RequestVote (§5.2). A pre-vote asks without changing anyone's term (thesis §9.6)."""

    last_term: int
    last_index: int
    is_pre_vote: bool
    is_transfer: bool


class VoteReply(_Body, frozen=True):
    is_pre_vote: bool
    granted: bool


class Append(_Body, frozen=True):
    """AppendEntries (§5.3). `round` counts the leader's heartbeats, and replies echo it."""

    round: int
    previous_index: int
    previous_term: int
    entries: list[Entry]
    commit_index: int


class AppendReply(_Body, frozen=True):
    """The follower's log equals the leader's to `matched_index`, durably to `synced_index`."""

    round: int
    matched_index: int
    synced_index: int


class AppendRefusal(_Body, frozen=True):
    """The follower lacks the entry at `previous_index`. The hint is the last one it may share."""

    round: int
    previous_index: int
    hint_index: int
    hint_term: int


class InstallSnapshot(_Body, frozen=True):
    """One chunk of a snapshot's content (§7), with its CRC-32."""

    snapshot: Snapshot
    offset: int
    data: bytes
    checksum: int

    @property
    def is_last(self) -> bool:
        return self.offset + len(self.data) == self.snapshot.size_bytes


class SnapshotReply(_Body, frozen=True):
    """The answer to the chunk at `offset`: where the follower wants the next one to start."""

    snapshot_index: int
    offset: int
    next_offset: int


class TimeoutNow(_Body, frozen=True):
    """The leader asks its successor to stand for election at once (thesis §3.10)."""


FromLeader = Append | InstallSnapshot | TimeoutNow
FromFollower = AppendReply | AppendRefusal | SnapshotReply
Body = VoteRequest | VoteReply | FromLeader | FromFollower


class Message(Struct, frozen=True, array_like=True):
    sender: Peer
    recipient: Peer
    term: int
    body: Body
    origin: int = UNKNOWN  # Of the sender's configuration.
