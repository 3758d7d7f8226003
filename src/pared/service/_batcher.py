"""Doing concurrent requests' arithmetic together, in a thread."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from pared.service._portions import PORTION_BYTES, PORTION_ROWS

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Calls `work` on all that came during its last call, so a lone item waits for nothing.

    A batch is about a portion, and the event loop starts each one. So however long the queue, a
    turn of the loop shares the GIL with one portion's work at most.
    """

    def __init__(self, work: Callable[[list[Item]], list[Result]]) -> None:
        self._work = work
        self._waiting: deque[tuple[Item, int, int, asyncio.Future[Result]]] = deque()
        self._worker: asyncio.Task[None] | None = None

    def submit(self, item: Item, n_rows: int, size_bytes: int) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, n_rows, size_bytes, future))
        if self._worker is None:
            self._worker = asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        try:
            while self._waiting:
                await self._run(*self._take())
        finally:
            self._worker = None

    def _take(self) -> tuple[list[Item], list[asyncio.Future[Result]]]:
        items, futures, rows_left, bytes_left = [], [], PORTION_ROWS, PORTION_BYTES
        while self._waiting and rows_left > 0 and bytes_left > 0:
            item, n_rows, size_bytes, future = self._waiting.popleft()
            items.append(item)
            futures.append(future)
            rows_left, bytes_left = rows_left - n_rows, bytes_left - size_bytes
        return items, futures

    async def _run(self, items: list[Item], futures: list[asyncio.Future[Result]]) -> None:
        try:
            results = await asyncio.get_running_loop().run_in_executor(None, self._work, items)
        except Exception as error:
            if half := len(items) // 2:  # Find whose fault it is, and answer the others.
                await self._run(items[:half], futures[:half])
                await self._run(items[half:], futures[half:])
            elif not futures[0].done():
                futures[0].set_exception(error)
        else:
            for future, result in zip(futures, results, strict=True):
                if not future.done():
                    future.set_result(result)
