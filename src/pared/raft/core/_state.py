"""The state that all roles share (Figure 2), and its way to the disk."""

from pared.raft.core._configuration import Configuration, Peer
from pared.raft.core._log import Log
from pared.raft.core._messages import Body, Message
from pared.raft.core._records import Entry, HardState, Snapshot, Stored, Write
from pared.raft.core._settings import Settings

# Messages that wait for a stalled disk. Older ones are dropped, as a network might.
MAX_HELD_MESSAGES = 256

# The share of `snapshot_bytes` kept behind a snapshot, for followers that lag a little.
_KEPT_SHARE = 8

# The log grows to this many times the last snapshot, which bounds the share of writing they take.
_LOG_TO_SNAPSHOT_RATIO = 2


class State:
    def __init__(self, me: Peer, settings: Settings, stored: Stored) -> None:
        self.me = me
        self.settings = settings
        self.term = stored.hard_state.term
        self.voted_for = stored.hard_state.voted_for
        self.is_refounded = stored.hard_state.is_refounded
        self.leader: Peer | None = None
        self.snapshot = stored.snapshot or Snapshot(0, 0, Configuration(), size_bytes=0, checksum=0)
        self.snapshot_due_bytes = self._log_bytes_before_next(self.snapshot)
        self.log = Log(self.snapshot.index, self.snapshot.term, self.snapshot.configuration)
        for entry in stored.entries:
            self.log.append(entry)
        self.log.written_index = self.log.synced_index = self.log.last_index
        self.commit_index = self.applied_index = self.snapshot.index

        self._outbox: list[Message] = []
        self._synced = Write(stored.hard_state, self.snapshot.index, False, [])
        self._writing: Write | None = None
        self._discards_log = False

    @property
    def is_vote_synced(self) -> bool:
        """Whether the term and the vote would survive a crash."""
        synced = self._synced.hard_state
        return (
            synced.term == self.term
            and synced.voted_for == self.voted_for
            and synced.is_refounded == self.is_refounded
        )

    @property
    def configurations_in_play(self) -> list[Configuration]:
        """The latest configuration, after the one it replaces if it may yet be undone."""
        log = self.log
        if log.configuration_index <= self.commit_index:
            return [log.configuration]
        return [log.configuration_at(log.configuration_index - 1), log.configuration]

    @property
    def is_log_full(self) -> bool:
        """Whether applying or snapshotting has fallen so far behind that the log must not grow."""
        limit_bytes = 2 * self.snapshot_due_bytes + self.settings.max_backlog_bytes
        return self.log.bytes_between(self.snapshot.index, self.commit_index) > limit_bytes

    def send(self, recipient: Peer, body: Body, term: int | None = None) -> None:
        origin = self.log.configuration.origin
        self._outbox.append(Message(self.me, recipient, term or self.term, body, origin))

    def append(self, data: bytes | Configuration | None) -> int:
        self.log.append(Entry(self.log.last_index + 1, self.term, data))
        return self.log.last_index

    def commit(self, index: int) -> None:
        self.commit_index = max(self.commit_index, index)

    def adopt(self, snapshot: Snapshot) -> None:
        """Go on from a durable snapshot, keeping the log only if it continues it (§7)."""
        if self.log.matches(snapshot.index, snapshot.term):
            self.log.compact(snapshot.index, self.settings.snapshot_bytes // _KEPT_SHARE)
        else:
            self.log.restart(snapshot.index, snapshot.term, snapshot.configuration)
            self._discards_log = True
        self.snapshot = snapshot
        self.snapshot_due_bytes = self._log_bytes_before_next(snapshot)
        self.commit(snapshot.index)
        self.applied_index = max(self.applied_index, snapshot.index)

    def take_messages(self) -> list[Message]:
        # A vote forgotten in a crash could elect two leaders.
        if self._outbox and not self.is_vote_synced:
            del self._outbox[:-MAX_HELD_MESSAGES]
            return []
        messages, self._outbox = self._outbox, []
        return messages

    def take_committed(self) -> list[Entry]:
        if self.applied_index == self.commit_index:
            return []
        limit = self.settings.max_append_bytes
        entries = self.log.entries_after(self.applied_index, self.commit_index, limit)
        self.applied_index = entries[-1].index
        return entries

    def take_write(self) -> Write | None:
        """Return all that is unsynced, unless a write is under way: the next sync takes it all."""
        if self._writing is not None or not self._has_unwritten():
            return None
        hard_state = HardState(self.term, self.voted_for, self.is_refounded)
        entries = self.log.take_unwritten()
        self._writing = Write(hard_state, self.snapshot.index, self._discards_log, entries)
        self._discards_log = False
        return self._writing

    def finish_write(self) -> None:
        assert self._writing is not None, "only a write that was taken can finish"
        self._synced, self._writing = self._writing, None
        self.log.synced_index = self.log.written_index

    def _log_bytes_before_next(self, snapshot: Snapshot) -> int:
        return max(self.settings.snapshot_bytes, _LOG_TO_SNAPSHOT_RATIO * snapshot.size_bytes)

    def _has_unwritten(self) -> bool:
        return (
            self.log.written_index < self.log.last_index
            or self._synced.snapshot_index < self.snapshot.index
            or not self.is_vote_synced
        )
