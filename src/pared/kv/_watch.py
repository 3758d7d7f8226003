"""Watches, on the client's side: a long poll that resumes from the last revision it was told."""

import asyncio
import contextlib
import weakref
from collections import deque
from typing import Self

import msgspec

from pared import raft
from pared.kv._answers import Changes, Event, Listed, Transacted, value_of
from pared.kv._errors import WatchBehindError
from pared.kv._requests import Follow, List, Transaction, encode
from pared.raft.net import LoopThread

MAX_BUFFERED_BYTES = 4 << 20
_EVENT_OVERHEAD_BYTES = 150

_decode = msgspec.msgpack.Decoder(Changes).decode


class Feed:
    """Fetches in the background, so a reader that is busy elsewhere does not lose its place.

    Any thread may call `pop`.
    """

    def __init__(self, client: raft.AsyncClient, follow: Follow, *, from_now: bool) -> None:
        encode(follow)  # A mistake is raised to the caller, and not in the background.
        self._client = client
        self._follow = follow
        self._events: deque[Event] = deque()
        self._buffered_bytes = 0  # Since the buffer was last seen empty.
        self._error: Exception | None = None
        self._has_started, self._has_news, self._is_wanted = (asyncio.Event() for _ in range(3))
        self.is_closed = False
        # A command, unlike a query, is sure to come before this client's next write.
        self._start = client.execute(encode(Transaction([], [], []))) if from_now else None
        self.task = asyncio.create_task(self._fetch())
        self.task.add_done_callback(self._wake)

    @property
    def revision(self) -> int:
        fetched = self._follow.revision
        return self._events[0].revision - 1 if self._events else fetched

    def pop(self) -> Event | None:
        try:
            return None if self.is_closed else self._events.popleft()
        except IndexError:
            return None

    async def started(self) -> None:
        await self._has_started.wait()
        if self._error and not self._events:
            raise self._error

    async def wait(self, timeout: float | None) -> None:
        """Return when there is an event, the feed is closed or time is up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not self._events and not self.task.done():
                    self._is_wanted.set()
                    self._has_news.clear()
                    await self._has_news.wait()
        if self._error and not self._events and not self.is_closed:
            raise self._error

    def close(self) -> None:
        """Any thread may call this, and so may the garbage collector."""
        self.is_closed = True
        with contextlib.suppress(RuntimeError):  # The loop is closed, and the task with it.
            self.task.get_loop().call_soon_threadsafe(self.task.cancel)

    async def _fetch(self) -> None:
        try:
            if self._start is not None:
                self._move_to(msgspec.msgpack.decode(await self._start, type=Transacted).revision)
            self._has_started.set()
            while True:
                await self._take(await self._client.watch(encode(self._follow)))
                if self._buffered_bytes >= MAX_BUFFERED_BYTES:
                    self._is_wanted.clear()
                    await self._is_wanted.wait()
        except Exception as error:
            self._error = error

    async def _take(self, answer: bytes) -> None:
        if not self._events:
            self._buffered_bytes = 0
        found = _decode(answer)
        if found.changes is None:
            await self._raise_if_stranded(found.revision)
            return
        if found.changes:
            self._buffered_bytes += len(answer) + _EVENT_OVERHEAD_BYTES * len(found.changes)
            self._events += [Event(key, value_of(record), at) for key, at, record in found.changes]
            self._has_news.set()
        self._move_to(found.revision)

    async def _raise_if_stranded(self, revision: int) -> None:
        cursor, why = self._follow.revision, "which no longer has all changes between"
        if revision < cursor:  # A deposed leader may say so too, but it cannot answer a query.
            listed = await self._client.query(encode(List("", "", 1)))
            if msgspec.msgpack.decode(listed, type=Listed).revision >= cursor:
                return
            why = "so that revision is of another store, or of one that was since restored"
        raise WatchBehindError(
            f"The watch on {self._follow.prefix!r} is at revision {cursor:,} and the store at "
            f"{revision:,}, {why}. Read the keys again, and watch from there."
        )

    def _move_to(self, revision: int) -> None:
        self._follow = msgspec.structs.replace(self._follow, revision=revision)

    def _wake(self, task: asyncio.Task[None]) -> None:
        self.is_closed |= task.cancelled()
        if self._start is not None:
            self._start.cancel()
        self._has_started.set()
        self._has_news.set()


class _Reader:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        weakref.finalize(self, feed.close)

    @property
    def revision(self) -> int:
        """Every event up to this revision has been read. A new watch can go on `after` it."""
        return self._feed.revision

    def close(self) -> None:
        """End the watch, and any loop over it."""
        self._feed.close()


class AsyncWatch(_Reader):
    """An endless iterator of `Event`. `async with` waits until it is in place, and closes it."""

    async def __aenter__(self) -> Self:
        await self._feed.started()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not self._feed.is_closed:
            if event := await self.get():
                return event
        raise StopAsyncIteration

    async def get(self, timeout: float | None = None) -> Event | None:
        """Return the next event, or None if the watch is closed or `timeout` seconds pass."""
        if event := self._feed.pop():
            return event
        await self._feed.wait(timeout)
        return self._feed.pop()


class Watch(_Reader):
    """An endless iterator of `Event`. `with` closes it."""

    def __init__(self, feed: Feed, thread: LoopThread) -> None:
        super().__init__(feed)
        self._thread = thread

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        while not self._feed.is_closed:
            if event := self.get():
                return event
        raise StopIteration

    def get(self, timeout: float | None = None) -> Event | None:
        """Return the next event, or None if the watch is closed or `timeout` seconds pass."""
        if (event := self._feed.pop()) or self._feed.is_closed:
            return event
        self._thread.run(self._feed.wait(timeout))
        return self._feed.pop()
