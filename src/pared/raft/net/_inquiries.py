"""A client's requests that travel alone: watches, status, changes of members and the like."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from pared.raft.core import Change
from pared.raft.net._errors import ClusterTimeoutError, RefusedError
from pared.raft.net._line import Line
from pared.raft.net._outbox import BUSY_SECONDS, OnWork
from pared.raft.net._wire import AnyReply, AnyRequest, Leading, Watch
from pared.raft.replica import Busy, Done, Refused, Transfer

Expected = TypeVar("Expected")


class Inquiries:
    """Each is safe to repeat, so it needs no session."""

    def __init__(self, line: Line, timeout_seconds: float, on_work: OnWork) -> None:
        self._line = line
        self._timeout_seconds = timeout_seconds
        self._on_work = on_work
        self._seekers: set[asyncio.Queue[RefusedError | None]] = set()
        self._n_asking = 0

    @property
    def is_idle(self) -> bool:
        return not self._seekers and not self._n_asking

    async def call(
        self,
        request: AnyRequest,
        expected: type[Expected],
        is_done: Callable[[Leading], bool] = lambda _: False,
    ) -> Expected:
        """Ask until a leader answers. Time that a live leader takes is not counted."""
        is_in_doubt, deadline = False, time.monotonic() + self._timeout_seconds
        while leader := await self._await_leader(deadline):
            asked_at = time.monotonic()
            reply = Done() if is_done(leader) else await self.ask(request)
            if isinstance(reply, Busy):
                await asyncio.sleep(BUSY_SECONDS)
            elif reply is not None:
                return expect(reply, expected)
            elif isinstance(request, Watch):  # It may be held for months, through many elections.
                deadline = time.monotonic() + self._timeout_seconds
            else:
                is_in_doubt = isinstance(request, Change | Transfer)
                deadline += time.monotonic() - asked_at
        raise ClusterTimeoutError(self._line.why_no_answer(self._timeout_seconds), is_in_doubt)

    async def ask(self, request: AnyRequest) -> AnyReply | None:
        """Ask the present leader once. None means that it was lost first."""
        self._on_work()
        replies: asyncio.Queue[AnyReply | None] = asyncio.Queue()
        id = self._line.ask(request, replies.put_nowait)
        self._n_asking += 1
        try:
            return await replies.get()
        finally:
            self._n_asking -= 1
            self._line.withdraw(id)

    def wake(self, refusal: RefusedError | None = None) -> None:
        """Tell those who wait for a leader that the search has ended."""
        for news in self._seekers:
            news.put_nowait(refusal)

    async def _await_leader(self, deadline: float) -> Leading | None:
        while not self._line.why_closed and (remaining := deadline - time.monotonic()) > 0:
            if self._line.leader is not None:
                return self._line.leader
            self._on_work()
            self._line.seek()
            news: asyncio.Queue[RefusedError | None] = asyncio.Queue()
            self._seekers.add(news)
            try:
                # Not `wait_for`, which can swallow a cancellation before Python 3.12.
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(remaining):
                        if refusal := await news.get():
                            raise RefusedError(*refusal.args)
            finally:
                self._seekers.remove(news)
        return None


def expect(reply: AnyReply, expected: type[Expected]) -> Expected:
    if isinstance(reply, Refused):
        raise RefusedError(reply.message)
    assert isinstance(reply, expected), reply
    return reply
