"""The sending end of log replication (§5.3), pipelined (thesis §10.2.2)."""

from pared.raft.core._configuration import Peer
from pared.raft.core._log import SMALL_BATCH_BYTES
from pared.raft.core._messages import Append, AppendRefusal, AppendReply
from pared.raft.core._snapshots import ChunkRequest, SnapshotSender
from pared.raft.core._state import State


class Progress:
    """What a leader knows of one follower.

    It streams entries without waiting, as far as `max_inflight_bytes` beyond what the follower
    has synced. After a refusal it probes with empty messages until it finds where the logs agree.

    Attributes
    ----------
    is_spare
        Set when the last commit was made without this follower. Small entries then gather for it
        until the next tick, so a run of lone writes costs only a quorum a sync each. If it answers
        that batch before another follower does, it takes that one's place.
    """

    def __init__(self, state: State, peer: Peer, first_round: int) -> None:
        self._state = state
        self.peer = peer
        self.first_round = first_round
        self.round = 0  # The latest that it has answered.
        self.match_index = 0
        self.next_index = state.log.last_index  # Most followers lack only a new leader's no-op.
        self.is_probing = False
        self.is_spare = False
        self.snapshot_sender = SnapshotSender(state)

    @property
    def needs_snapshot(self) -> bool:
        return self.next_index <= self._state.log.start_index

    def on_reply(self, reply: AppendReply) -> None:
        self.round = max(self.round, reply.round)
        self.match_index = max(self.match_index, reply.synced_index)
        resume_index = max(self.match_index, reply.matched_index) + 1
        self.next_index = resume_index if self.is_probing else max(self.next_index, resume_index)
        self.is_probing = False

    def on_refusal(self, refusal: AppendRefusal, current_round: int) -> None:
        self.round = max(self.round, refusal.round)
        is_stale = refusal.previous_index <= self.match_index or (
            self.is_probing and refusal.previous_index != self.next_index - 1
        )
        if is_stale or self.needs_snapshot:
            return
        possible = self._state.log.last_possible_match(refusal.hint_index, refusal.hint_term)
        self.next_index = max(self.match_index, possible) + 1
        self.is_probing = True
        if not self.needs_snapshot:
            self.send_heartbeat(current_round)

    def send_entries(self, current_round: int) -> None:
        state, log, settings = self._state, self._state.log, self._state.settings
        unsent_bytes = log.bytes_between(self.next_index - 1, log.last_index)
        if self.is_spare and unsent_bytes < SMALL_BATCH_BYTES:
            return
        while not self.is_probing and log.start_index < self.next_index <= log.last_index:
            previous = self.next_index - 1
            if log.bytes_between(self.match_index, previous) >= settings.max_inflight_bytes:
                return
            entries = log.entries_after(previous, log.last_index, settings.max_append_bytes)
            term = log.term_at(previous)
            state.send(
                self.peer, Append(current_round, previous, term, entries, state.commit_index)
            )
            self.next_index += len(entries)

    def next_chunk(self) -> ChunkRequest | None:
        return self.snapshot_sender.next_request(self.peer)

    def send_heartbeat(self, current_round: int) -> None:
        """Send no entries. A follower that has missed some refuses, so this also repairs losses."""
        state = self._state
        previous = max(self.next_index - 1, state.log.start_index)
        term = state.log.term_at(previous)
        state.send(self.peer, Append(current_round, previous, term, [], state.commit_index))
