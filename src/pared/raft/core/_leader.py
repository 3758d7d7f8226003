"""One term of leadership: commitment (§5.4.2), and the order of a leader's other duties."""

from collections.abc import Sequence

from pared.raft.core._configuration import Peer
from pared.raft.core._membership import Membership
from pared.raft.core._messages import TimeoutNow
from pared.raft.core._reads import Reads
from pared.raft.core._replication import Replication
from pared.raft.core._snapshots import ChunkRequest
from pared.raft.core._state import State
from pared.raft.core._transfer import DiskWatch, Handover, choose_successor


class Leader:
    def __init__(self, state: State, supporters: Sequence[Peer]) -> None:
        self._state = state
        founding = state.log.configuration
        # The first leader of all records who founded the cluster. Any other appends a no-op (§8).
        first = founding.founded_by(state.me, supporters) if founding.is_founding else None
        self._first_index = state.append(first)
        self.replication = Replication(state)
        self.membership = Membership(state, self.replication)
        self.reads = Reads(state, self.replication)
        self.handover: Handover | None = None
        self.must_step_down = False
        self._disk_watch = DiskWatch(state)

    @property
    def has_committed(self) -> bool:
        """Whether an entry of this term is committed, and with it all that came before."""
        return self._state.commit_index >= self._first_index

    @property
    def takes_commands(self) -> bool:
        state, log = self._state, self._state.log
        backlog_bytes = log.bytes_between(
            min(state.applied_index, log.synced_index), log.last_index
        )
        has_room = backlog_bytes < state.settings.max_backlog_bytes and not state.is_log_full
        return has_room and self.handover is None

    @property
    def is_sending_snapshot(self) -> bool:
        followers = self.replication.followers.values()
        return any(each.needs_snapshot and self.replication.is_live(each) for each in followers)

    def hand_over(self, successor: str | None) -> str:
        """Start a transfer and return the successor's id, or raise `ChangeError`."""
        chosen = choose_successor(self._state, self.replication, successor)
        self.handover = Handover(self._state, chosen)
        return chosen.peer.id

    def tick(self) -> None:
        self.must_step_down |= not self.replication.tick()
        self.membership.tick()
        if self.handover is not None:
            self.handover.remaining_ticks -= 1
            if self.handover.remaining_ticks == 0:
                self.handover = None
        if self._disk_watch.tick() and self.handover is None and self.replication.can_spare_us():
            self.hand_over(None)

    def flush(self) -> list[ChunkRequest]:
        """Act once on everything that has happened since the last call."""
        state, replication = self._state, self.replication
        if state.commit_index < max(replication.highest_match_index, state.log.synced_index):
            self._advance_commit()
        replication.start_due_round()
        if self.has_committed:
            self.reads.confirm()
            self.membership.advance()
        if self.handover is not None:
            self.handover.advance()
        chunk_requests = replication.send_entries()
        if state.me.id not in state.log.configuration.voters and self.membership.is_settled:
            self._leave()
        return chunk_requests

    def _advance_commit(self) -> None:
        index = self.replication.replicated_index()
        # An earlier term's entry can be on a majority and still be overwritten (Figure 8).
        if index >= self._first_index and index > self._state.commit_index:
            self._state.commit(index)
            self.replication.spare_those_below(index)

    def _leave(self) -> None:
        # This only saves the others an election timeout, so we do not wait for the outcome.
        successor = choose_successor(self._state, self.replication, None)
        self._state.send(successor.peer, TimeoutNow())
        self.must_step_down = True
