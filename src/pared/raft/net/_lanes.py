"""The threads that wait for the disk, so that the event loop never does."""

import asyncio
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pared.raft.replica import Job

_WORK_SECONDS = 300e-6
_RESTS_PER_WORK = 3
_MAX_REST_SECONDS = 0.02
_SHORT_REST_SECONDS = 50e-6


class Lane:
    """Runs jobs in order, and hands each back on the loop.

    An executor would do, but its futures, locks and wake-ups add a tenth to a write's time.
    """

    def __init__(self, name: str, on_finish: Callable[[Job[Any], float], None]) -> None:
        self._jobs: queue.SimpleQueue[Job[Any] | None] = queue.SimpleQueue()
        self._finished: deque[tuple[Job[Any], float]] = deque()
        self.put = self._jobs.put
        self._on_finish = on_finish
        self._bell, self._rope = os.pipe()
        asyncio.get_running_loop().add_reader(self._bell, self._hand_back)
        self._thread = threading.Thread(target=self._work, name=f"pared-{name}", daemon=True)
        self._thread.start()

    async def close(self) -> None:
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)
        asyncio.get_running_loop().remove_reader(self._bell)
        os.close(self._bell)
        os.close(self._rope)

    def _work(self) -> None:
        while job := self._jobs.get():
            started = time.perf_counter()
            job.run()
            self._finished.append((job, time.perf_counter() - started))
            del job  # It may hold a whole snapshot's view.
            os.write(self._rope, b"!")

    def _hand_back(self) -> None:
        os.read(self._bell, 1)
        self._on_finish(*self._finished.popleft())


class Pacer:
    """Makes a thread that encodes or decodes a snapshot give way to the event loop.

    Python would let it keep the interpreter's lock for 5 ms after each of the loop's system calls.
    A snapshot that nobody is waiting for also leaves most of a core to the writes that go on.
    """

    def __init__(self) -> None:
        self.is_stopping = False

    def __call__(self, pieces: Iterable[bytes], is_awaited: bool) -> Iterator[bytes]:
        rested_at = time.perf_counter()
        for piece in pieces:
            if self.is_stopping:
                raise InterruptedError("The node is stopping.")
            yield piece
            if (worked := time.perf_counter() - rested_at) > _WORK_SECONDS:
                long_rest = min(_RESTS_PER_WORK * worked, _MAX_REST_SECONDS)
                time.sleep(_SHORT_REST_SECONDS if is_awaited else long_rest)
                rested_at = time.perf_counter()
