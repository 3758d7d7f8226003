"""An event loop for code that has none."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")

_CLOSED = "The client or node is closed."
_GONE = "The client or node has lost its thread, to a fork or a SystemExit. Make a new one."


class LoopThread:
    """Runs coroutines for any number of threads, whose requests then share batches."""

    def __init__(self) -> None:
        started: concurrent.futures.Future[asyncio.AbstractEventLoop] = concurrent.futures.Future()
        self._closing = asyncio.Event()
        self._is_closed = False
        self._submitting = threading.RLock()  # A loop that is closing would lose the call.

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
        try:
            future = self._submit(coroutine)
        except RuntimeError:
            coroutine.close()
            raise
        try:
            return future.result()
        except concurrent.futures.CancelledError:
            raise RuntimeError(_CLOSED) from None
        finally:
            future.cancel()

    def close(self) -> None:
        if not self._is_closed and self._thread.is_alive():
            with self._submitting:
                self._is_closed = True
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    def _submit(self, coroutine: Coroutine[Any, Any, Result]) -> concurrent.futures.Future[Result]:
        if threading.current_thread() is self._thread:
            raise RuntimeError("A blocking call on its own event loop would wait for itself.")
        if not self._thread.is_alive():
            raise RuntimeError(_CLOSED if self._is_closed else _GONE)
        with self._submitting:
            if self._is_closed:
                raise RuntimeError(_CLOSED)
            return asyncio.run_coroutine_threadsafe(coroutine, self._loop)
