"""An event loop for code that has none."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


class LoopThread:
    """Runs coroutines for any number of threads, whose requests then share batches."""

    def __init__(self) -> None:
        started: concurrent.futures.Future[asyncio.AbstractEventLoop] = concurrent.futures.Future()
        self._closing = asyncio.Event()
        self._is_closed = False

        async def wait_for_close() -> None:
            started.set_result(asyncio.get_running_loop())
            await self._closing.wait()

        self._thread = threading.Thread(
            target=asyncio.run, args=[wait_for_close()], name="pared-loop", daemon=True
        )
        self._thread.start()
        self._loop = started.result()

    def run(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        """Return a coroutine's result. If the caller is interrupted, it is cancelled."""
        if problem := self._why_unusable():
            coroutine.close()
            raise RuntimeError(problem)
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def close(self) -> None:
        if not self._is_closed and self._thread.is_alive():
            self._is_closed = True
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    def _why_unusable(self) -> str | None:
        if self._is_closed:
            return "The client or node is closed."
        if not self._thread.is_alive():
            return "A client or node does not survive a fork. Make a new one in this process."
        if threading.current_thread() is self._thread:
            return "A blocking call on the node's own thread would wait for itself."
        return None
