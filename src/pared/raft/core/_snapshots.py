"""InstallSnapshot (§7, Figure 13), one chunk at a time, from wherever the follower has got to."""

import zlib

from msgspec import Struct

from pared.raft.core._configuration import Peer
from pared.raft.core._messages import InstallSnapshot, SnapshotReply
from pared.raft.core._records import Snapshot
from pared.raft.core._state import State


class ChunkRequest(Struct, frozen=True):
    """Asks for the content of our snapshot from `offset`, to be sent to `peer`."""

    peer: Peer
    snapshot: Snapshot
    offset: int


class SnapshotSender:
    def __init__(self, state: State) -> None:
        self._state = state
        self._snapshot = state.snapshot
        self.offset = 0
        self.restarts = 0
        self._patience_ticks = 0  # Until the chunk that is on its way counts as lost.

    def tick(self) -> None:
        self._patience_ticks -= 1

    def next_request(self, peer: Peer) -> ChunkRequest | None:
        if self._snapshot is not self._state.snapshot:
            self._snapshot = self._state.snapshot
            self._go_to(0)
        if self._patience_ticks > 0:
            return None
        self._patience_ticks = self._state.settings.election_ticks
        return ChunkRequest(peer, self._snapshot, self.offset)

    def on_reply(self, reply: SnapshotReply) -> None:
        is_awaited = (reply.snapshot_index, reply.offset) == (self._snapshot.index, self.offset)
        if is_awaited and reply.next_offset < self._snapshot.size_bytes:
            self._go_to(reply.next_offset)

    def _go_to(self, offset: int) -> None:
        self.restarts += offset < self.offset
        self.offset, self._patience_ticks = offset, 0


class SnapshotReceiver:
    def __init__(self, state: State) -> None:
        self._state = state
        self._snapshot: Snapshot | None = None
        self._received_bytes = 0
        self._storing: InstallSnapshot | None = None
        self._is_taken = False

    @property
    def is_installing(self) -> bool:
        """Whether the state machine is being replaced, so that nothing may be applied to it."""
        return self._storing is not None and self._storing.is_last

    def on_chunk(self, leader: Peer, chunk: InstallSnapshot) -> None:
        if self._storing is not None or zlib.crc32(chunk.data) != chunk.checksum:
            return  # The leader sends it again.
        expected = self._received_bytes if chunk.snapshot == self._snapshot else 0
        if chunk.offset == expected:
            self._snapshot, self._storing, self._is_taken = chunk.snapshot, chunk, False
        else:
            self._state.send(leader, SnapshotReply(chunk.snapshot.index, chunk.offset, expected))

    def take_chunk(self) -> InstallSnapshot | None:
        if self._storing is None or self._is_taken or not self._state.is_vote_synced:
            return None
        self._is_taken = True
        return self._storing

    def finish_chunk(self) -> Snapshot | None:
        """Ask for the next chunk, or return the snapshot if that was its last."""
        chunk, self._storing = self._storing, None
        assert chunk is not None, "only a chunk that was taken can finish"
        if chunk.is_last:
            self._snapshot = None
            return chunk.snapshot
        self._received_bytes = chunk.offset + len(chunk.data)
        leader = self._state.leader
        if leader is not None and leader != self._state.me:
            reply = SnapshotReply(chunk.snapshot.index, chunk.offset, self._received_bytes)
            self._state.send(leader, reply)
        return None
