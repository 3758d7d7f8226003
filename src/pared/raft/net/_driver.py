"""A replica on an event loop: its clock, its turns and its disk's threads."""

import asyncio
import bisect
import logging
from collections.abc import Callable
from typing import Any

from pared.raft.core import Message
from pared.raft.net._identity import Identity
from pared.raft.net._lanes import Lane
from pared.raft.replica import Commands, Job, Replica, Reply, Request, StoppedError

TICK_SECONDS = 0.01
SYNC_BUCKET_SECONDS = (0.00025, 0.001, 0.004, 0.016, 0.064, 0.25, 1.0, 4.0)

OnReply = Callable[[Reply], None]

_log = logging.getLogger("pared.raft")


class Driver:
    """Gives a replica every input of one turn of the loop, and then flushes it once.

    Attributes
    ----------
    stopped
        Ends with None after `stop`, or with the `StoppedError` that stopped the replica.
    sync_counts, sync_seconds
        How many writes to the log fell in each of `SYNC_BUCKET_SECONDS` or beyond, and their sum.
    """

    def __init__(self, replica: Replica[OnReply], identity: Identity) -> None:
        self.replica = replica
        self._identity = identity
        self._loop = asyncio.get_running_loop()
        self.stopped: asyncio.Future[StoppedError | None] = self._loop.create_future()
        self.sync_counts = [0] * (len(SYNC_BUCKET_SECONDS) + 1)
        self.sync_seconds = 0.0
        self._is_flush_due = self._is_writing = self._is_stamped = False

    def start(
        self,
        send: Callable[[Message], None],
        after_turn: Callable[[], None],
        after_tick: Callable[[], None],
    ) -> None:
        self._send, self._after_turn, self._after_tick = send, after_turn, after_tick
        self._lanes = {name: Lane(name, self._finish) for name in ("log", "snapshot")}
        self._timer = self._loop.call_soon(self._tick)

    def stop(self, error: StoppedError | None = None) -> None:
        self._timer.cancel()
        if not self.stopped.done():
            self.stopped.set_result(error)
            if error is not None:  # Nobody need be waiting for this node.
                _log.error("%s", error)

    async def close(self) -> None:
        """Wait for the disk's threads, after `stop`."""
        for lane in self._lanes.values():
            await lane.close()

    def flush(self) -> None:
        """Act now on a peer's messages or a finished job, unless the turn's end will anyway."""
        if not self._is_flush_due:
            self._flush()

    def submit(self, on_reply: OnReply, request: Request) -> None:
        self.replica.submit(on_reply, request)
        # Commands gather while the log is being written. Its end flushes them, or else a tick.
        if not (self._is_writing and type(request) is Commands):
            self._flush_soon()

    def connection_closed(self, peer: str) -> None:
        self.replica.connection_closed(peer)
        self._flush_soon()

    def _tick(self) -> None:
        # Ticks that the loop was too busy for are dropped: our own stall is nobody's silence.
        self._timer = self._loop.call_later(TICK_SECONDS, self._tick)
        self.replica.tick()
        self._after_tick()
        self.flush()

    def _finish(self, job: Job[Any], seconds: float) -> None:
        if job.lane == "log":
            self._is_writing = False
            self.sync_counts[bisect.bisect_left(SYNC_BUCKET_SECONDS, seconds)] += 1
            self.sync_seconds += seconds
        self.replica.finish(job)
        self.flush()

    def _flush_soon(self) -> None:
        if not self._is_flush_due:
            self._is_flush_due = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._is_flush_due = False
        if self.stopped.done():
            return
        try:
            work = self.replica.flush()
        except StoppedError as error:
            self.stop(error)
            return
        except BaseException as error:  # Such as Ctrl-C. Going on would skip the turn's commands.
            self.stop(StoppedError(f"{self._identity.me.id} has stopped: {error!r} cut it short."))
            raise
        for message in work.messages:
            self._send(message)
        for job in work.jobs:
            self._is_writing |= job.lane == "log"
            self._lanes[job.lane].put(job if self._is_stamped else self._after_stamp(job))
        for on_reply, reply in work.replies:
            on_reply(reply)
        self._after_turn()
        if work.has_more:
            self._flush_soon()

    def _after_stamp(self, job: Job[Any]) -> Job[Any]:
        def stamp_and_run() -> None:
            self._identity.stamp()
            job.run()

        self._identity.settle()
        self._is_stamped = True
        return Job(job.lane, stamp_and_run, lambda _: job.conclude())
