"""A replica's snapshots (§7): taking, sending and installing them, one job at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pared.raft.core import ChunkRequest, InstallSnapshot, Raft, Ready
from pared.raft.replica._job import Job, Result
from pared.raft.replica._sessions import Sessions
from pared.raft.storage import SnapshotStore


class Compaction:
    def __init__(self, raft: Raft, store: SnapshotStore, sessions: Sessions) -> None:
        self._raft = raft
        self._store = store
        self._sessions = sessions
        self._is_busy = False
        self._to_store: InstallSnapshot | None = None
        self._to_send: dict[str, ChunkRequest] = {}

    def next_job(self, ready: Ready) -> Job[Any] | None:
        """Call when everything that `ready` committed has been applied."""
        self._to_store = ready.chunk_to_store or self._to_store
        for request in ready.chunks_to_send:
            self._to_send[request.peer.id] = request
        if self._is_busy:
            return None
        if self._to_store is not None:
            chunk, self._to_store = self._to_store, None
            return self._job(partial(self._receive, chunk), lambda _: self._raft.finish_chunk())
        if self._is_due():
            return self._take_snapshot()
        while self._to_send:
            request = self._to_send.pop(next(iter(self._to_send)))
            if request.snapshot is self._raft.state.snapshot:  # An older one's file is gone.
                read = partial(self._store.read_chunk, request.snapshot, request.offset)
                return self._job(read, partial(self._raft.send_chunk, request))
        return None

    def _is_due(self) -> bool:
        state, leadership = self._raft.state, self._raft.leadership
        applied_bytes = state.log.bytes_between(state.snapshot.index, state.applied_index)
        if applied_bytes < state.snapshot_due_bytes:
            return False
        # A new snapshot would make a follower start again on the one that it is being sent.
        is_sending = leadership is not None and leadership.is_sending_snapshot
        return not is_sending or applied_bytes >= 2 * state.snapshot_due_bytes

    def _take_snapshot(self) -> Job[Any]:
        state = self._raft.state
        index = state.applied_index
        term, configuration = state.log.term_at(index), state.log.configuration_at(index)
        view = self._sessions.snapshot()
        return self._job(partial(self._store.save, index, term, configuration, view), state.adopt)

    def _receive(self, chunk: InstallSnapshot) -> None:
        self._store.receive(chunk)
        if chunk.is_last:  # The core hands out no entries or reads until this is finished.
            self._sessions.restore(self._store.pieces(chunk.snapshot))

    def _job(self, work: Callable[[], Result], then: Callable[[Result], None]) -> Job[Result]:
        def conclude(result: Result) -> None:
            self._is_busy = False
            then(result)

        self._is_busy = True
        return Job("snapshot", work, conclude)
