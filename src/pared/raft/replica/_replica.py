"""The order of writing, syncing, sending and applying, for any runtime."""

from collections.abc import Mapping, Sequence
from functools import partial
from random import Random
from typing import Any, Generic

from msgspec import Struct

from pared.raft._machine import StateMachine
from pared.raft.core import Message, Raft, Settings
from pared.raft.replica._compaction import Compaction
from pared.raft.replica._desk import Desk, Ticket
from pared.raft.replica._job import Job
from pared.raft.replica._requests import NotLeader, Reply, Request
from pared.raft.replica._sessions import Sessions
from pared.raft.replica._status import Status, addresses_of, status_of
from pared.raft.storage import Storage


class StoppedError(RuntimeError):
    """The replica met an error after which it cannot know its own state. See `__cause__`."""


class Work(Struct, Generic[Ticket], frozen=True):
    """What a runtime must do, all at once and in any order.

    So a leader's log is synced while its followers receive and sync theirs. With `has_more`,
    call `flush` again soon, without waiting for an input.
    """

    messages: Sequence[Message]
    replies: Sequence[tuple[Ticket, Reply]]
    jobs: Sequence[Job[Any]]
    has_more: bool


class Replica(Generic[Ticket]):
    """A whole server but for its clock, network and threads.

    A runtime gives it all inputs that are at hand and then calls `flush` once, which is what
    makes batches: the requests of a turn share one entry, one message to each follower and one
    sync. Creating it recovers `storage` and restores `machine`; after that, only jobs touch the
    disk. On an empty directory it waits to be added to a cluster, unless it is told to `found` one.
    """

    def __init__(
        self,
        storage: Storage,
        machine: StateMachine,
        settings: Settings,
        random: Random,
    ) -> None:
        sessions = Sessions(machine)
        stored = storage.recover()
        if stored.snapshot is not None:
            sessions.restore(storage.snapshots.pieces(stored.snapshot))
        self.raft = Raft(storage.peer, settings, random, stored)
        self._log_store = storage.log
        self._desk: Desk[Ticket] = Desk(self.raft, sessions)
        self._compaction = Compaction(self.raft, storage.snapshots, sessions)
        self._error: Exception | None = None

    def found(self, founders: Mapping[str, str]) -> None:
        """Begin a cluster of these ids and addresses, unless the directory already holds one.

        Call it before any input, on every founder, and only when a new cluster is meant: a wiped
        server that founds alone, out of its old cluster's reach, starts a second history.
        """
        self.raft.found(founders)

    def tick(self) -> None:
        self.raft.tick()
        self._desk.tick()

    def receive(self, message: Message) -> None:
        try:
            self.raft.step(message)
        except Exception as error:
            self._stop(error)

    def connection_closed(self, peer: str) -> None:
        self.raft.connection_closed(peer)

    def submit(self, ticket: Ticket, request: Request) -> None:
        """Take a client's request. A later `flush` returns `ticket` with its one reply."""
        self._desk.submit(ticket, request)

    def finish(self, job: Job[Any]) -> None:
        """Take back a job that has run. A sync that failed is never tried again."""
        try:
            job.conclude()
        except Exception as error:
            self._stop(error)

    def flush(self) -> Work[Ticket]:
        """Act on all inputs so far, or raise `StoppedError`, now and ever after."""
        if self._error is None:
            try:
                return self._flush()
            except Exception as error:
                self._stop(error)
        raise StoppedError(f"{self.raft.state.me.id} has stopped: {self._error}") from self._error

    def status(self) -> Status:
        return status_of(self.raft)

    def addresses(self) -> dict[str, str]:
        return addresses_of(self.raft)

    def redirection(self) -> NotLeader:
        """Return what a server that does not lead tells a client."""
        return self._desk.redirection()

    def _flush(self) -> Work[Ticket]:
        raft = self.raft
        self._desk.propose()
        ready = raft.ready()
        replies = self._desk.settle(ready)
        jobs: list[Job[Any]] = []
        if ready.write is not None:
            write = partial(self._log_store.write, ready.write)
            jobs.append(Job("log", write, lambda _: raft.finish_write()))
        if snapshot_job := self._compaction.next_job(ready):
            jobs.append(snapshot_job)
        has_more = raft.state.applied_index < raft.state.commit_index and raft.can_apply
        return Work(ready.messages, replies, jobs, has_more)

    def _stop(self, error: Exception) -> None:
        self._error = self._error or error
