"""Doing concurrent requests' work together, with the arithmetic in a thread."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import Generic, TypeVar

from pared.service._errors import UnavailableError
from pared.service._portions import PORTION_BYTES, PORTION_ROWS

Topic = TypeVar("Topic", bound=Hashable)
Item = TypeVar("Item")
Result = TypeVar("Result")

Work = Callable[[list[Item]], list[Result]]
_Queue = deque[tuple[asyncio.Future[Result], Item, int, int]]


class Batcher(Generic[Topic, Item, Result]):
    """Batches what came on a topic during its last batch, so a lone item waits for nothing.

    `prepare(topic)` starts after every item of its batch has come, and gives the work for the
    thread. A batch is about a portion, and the event loop starts each one. So however long a
    queue is, a turn of the loop shares the GIL with one portion's work from it at most.
    """

    def __init__(self, prepare: Callable[[Topic], Awaitable[Work[Item, Result]]]) -> None:
        self._prepare = prepare
        self._queues: dict[Topic, _Queue[Result, Item]] = {}
        self._workers: dict[Topic, asyncio.Task[None]] = {}
        self._loop = asyncio.get_running_loop()

    def submit(
        self, topic: Topic, item: Item, n_rows: int, size_bytes: int
    ) -> asyncio.Future[Result]:
        if (queue := self._queues.get(topic)) is None:
            queue = self._queues[topic] = deque()
            self._workers[topic] = self._loop.create_task(self._drain(topic, queue))
        future: asyncio.Future[Result] = self._loop.create_future()
        queue.append((future, item, n_rows, size_bytes))
        return future

    async def _drain(self, topic: Topic, queue: _Queue[Result, Item]) -> None:
        try:
            while queue:
                items, futures = _take(queue)
                try:
                    work = await self._prepare(topic)
                except UnavailableError as error:  # Those behind would only wait for the same.
                    _fail([*futures, *(future for future, *_ in queue)], error)
                    queue.clear()
                except Exception as error:
                    _fail(futures, error)
                else:
                    await self._run(work, items, futures)
        finally:
            del self._queues[topic], self._workers[topic]

    async def _run(
        self, work: Work[Item, Result], items: list[Item], futures: list[asyncio.Future[Result]]
    ) -> None:
        try:
            results = await self._loop.run_in_executor(None, work, items)
        except Exception as error:
            if half := len(items) // 2:  # Find whose fault it is, and answer the others.
                await self._run(work, items[:half], futures[:half])
                await self._run(work, items[half:], futures[half:])
            else:
                _fail(futures, error)
        else:
            for future, result in zip(futures, results, strict=True):
                if not future.done():
                    future.set_result(result)


def _take(queue: _Queue[Result, Item]) -> tuple[list[Item], list[asyncio.Future[Result]]]:
    items, futures, rows_left, bytes_left = [], [], PORTION_ROWS, PORTION_BYTES
    while queue and rows_left > 0 and bytes_left > 0:
        future, item, n_rows, size_bytes = queue.popleft()
        items.append(item)
        futures.append(future)
        rows_left, bytes_left = rows_left - n_rows, bytes_left - size_bytes
    return items, futures


def _fail(futures: Iterable[asyncio.Future[Result]], error: Exception) -> None:
    for future in futures:
        if not future.done():
            future.set_exception(error)
