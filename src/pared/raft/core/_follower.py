"""The receiving end of log replication (§5.3)."""

from pared.raft.core._configuration import Peer
from pared.raft.core._log import SMALL_BATCH_BYTES
from pared.raft.core._messages import Append, AppendRefusal, AppendReply
from pared.raft.core._state import State


class Follower:
    """What a server has learnt from the leader of one term.

    Heartbeats are answered at once and entries when they are synced, so a slow disk delays
    commitment but neither reads nor the leader's quorum check. While the leader awaits a sync,
    applying waits until after the reply or, if there is little to apply, for a heartbeat.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._round = 0
        self._matched_index = 0
        self._reported_index = 0
        self._late_commit_index = 0
        self._owes_reply = False

    def on_append(self, leader: Peer, append: Append) -> None:
        state = self._state
        self._round = max(self._round, append.round)
        if not state.log.matches(append.previous_index, append.previous_term):
            state.send(leader, self._refusal(append))
            return
        state.log.merge(append.entries, state.commit_index)
        self._matched_index = max(self._matched_index, append.previous_index + len(append.entries))
        committed = min(append.commit_index, self._matched_index)
        is_sync_awaited = bool(append.entries) and committed <= append.previous_index
        if not is_sync_awaited:
            state.commit(committed)
        elif state.log.bytes_between(state.commit_index, committed) >= SMALL_BATCH_BYTES:
            self._late_commit_index = committed
        self._owes_reply |= not append.entries

    def on_snapshot_covered(self, index: int) -> None:
        """Note that we hold everything in a leader's snapshot."""
        self._state.commit(index)
        self._matched_index = max(self._matched_index, index)
        self._owes_reply = True

    def flush(self) -> None:
        """Send one reply for all that has arrived or been synced since the last."""
        state = self._state
        synced_index = self._synced_index()
        if synced_index > self._reported_index and state.is_log_full:
            synced_index = self._reported_index  # The leader's flow control then holds back.
        if state.leader is not None and (self._owes_reply or synced_index > self._reported_index):
            state.send(state.leader, AppendReply(self._round, self._matched_index, synced_index))
            self._reported_index = synced_index
            self._owes_reply = False
            state.commit(self._late_commit_index)

    def _synced_index(self) -> int:
        return min(self._matched_index, self._state.log.synced_index)

    def _refusal(self, append: Append) -> AppendRefusal:
        log = self._state.log
        possible = log.last_possible_match(append.previous_index, append.previous_term)
        hint = max(possible, log.start_index)
        return AppendRefusal(self._round, append.previous_index, hint, log.term_at(hint))
