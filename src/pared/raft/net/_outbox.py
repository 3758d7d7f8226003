"""A client's commands and queries, from their submission to their answers.

Those of one turn of the loop travel as one group. Groups are answered in order, and at any
setback all that are in flight are sent again.
"""

import abc
import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from pared.raft.net._errors import ClusterTimeoutError, CommandError, RefusedError
from pared.raft.net._line import Line
from pared.raft.net._wire import MAX_COMMAND_BYTES, AnyReply, AnyRequest
from pared.raft.replica import Answers, Busy, Failure, Queries, Refused

MAX_GROUP_BYTES = 256 << 10
MAX_FLYING_BYTES = 3 << 20

# Counted for each item, so that the limits in bytes keep a session below 65,536 commands in flight.
_ITEM_BYTES = 64
BUSY_SECONDS = 0.005


def check_item(item: bytes) -> None:
    if type(item) is not bytes:
        raise TypeError(f"A command or query must be bytes, not {type(item).__name__}.")
    if len(item) > MAX_COMMAND_BYTES:
        raise RefusedError(
            f"{len(item):,} bytes are over the limit of {MAX_COMMAND_BYTES:,} for one request."
        )


OnWork = Callable[[], asyncio.AbstractEventLoop]


class Group:
    __slots__ = "deadline", "first_serial", "futures", "items", "replies", "sends", "size_bytes"

    def __init__(self, deadline: float, size_bytes: int = 0) -> None:
        self.deadline = deadline
        self.size_bytes = size_bytes
        self.items: list[bytes] = []
        self.futures: list[asyncio.Future[bytes]] = []
        self.replies: list[AnyReply | None] = []  # To its last sending, so one at most.
        self.sends = 0
        self.first_serial = 0

    def drop_cancelled(self) -> None:
        if any(map(asyncio.Future.done, self.futures)):
            kept = [place for place, future in enumerate(self.futures) if not future.done()]
            self.items = [self.items[place] for place in kept]
            self.futures = [self.futures[place] for place in kept]

    def answer(self, answers: list[bytes | Failure]) -> None:
        for future, answer in zip(self.futures, answers, strict=False):
            if future.done():
                continue
            if isinstance(answer, bytes):
                future.set_result(answer)
            else:
                future.set_exception(CommandError(answer.kind, answer.message))
        self.items, self.futures = self.items[len(answers) :], self.futures[len(answers) :]
        self.first_serial += len(answers)

    def fail(self, make_error: Callable[[], Exception]) -> None:
        for future in self.futures:
            if not future.done():
                future.set_exception(make_error())
        self.items, self.futures = [], []


_FULL = Group(0, size_bytes=MAX_GROUP_BYTES + 1)


class Outbox(abc.ABC):
    def __init__(self, line: Line, timeout_seconds: float, on_work: OnWork) -> None:
        self._line = line
        self._timeout_seconds = timeout_seconds
        self._on_work = on_work
        self._open = _FULL
        self._waiting: deque[Group] = deque()
        self._flying: deque[Group] = deque()
        self._flying_bytes = 0
        self._epoch = 0  # Replies to what was sent before the last setback are ignored.
        self._is_send_due = False

    @property
    def is_idle(self) -> bool:
        return not self._waiting and not self._flying

    @property
    def deadline(self) -> float:
        """That of the oldest group."""
        groups = self._flying or self._waiting
        return groups[0].deadline if groups else math.inf

    def add(self, item: bytes) -> asyncio.Future[bytes]:
        group = self._open
        if type(item) is not bytes or group.size_bytes + len(item) > MAX_GROUP_BYTES:
            check_item(item)
            group = self._open_group()
        future: asyncio.Future[bytes] = asyncio.Future(loop=self._loop)
        group.items.append(item)
        group.futures.append(future)
        group.size_bytes += len(item) + _ITEM_BYTES
        return future

    def send(self) -> None:
        self._open, self._is_send_due = _FULL, False
        if self._waiting and self._line.leader is None:
            self._line.seek()
            return
        while self._waiting and self._flying_bytes < MAX_FLYING_BYTES and self._is_ready():
            group = self._waiting.popleft()
            if not group.sends:
                group.drop_cancelled()
            if group.items:
                group.replies.clear()
                self._flying.append(group)
                self._flying_bytes += group.size_bytes
                self._line.ask(self._request(group), partial(self._on_reply, self._epoch, group))
                group.sends += 1

    def expire(self, reason: str, now: float) -> None:
        """Give up on the groups that were due by `now`."""
        for groups in self._flying, self._waiting:
            while groups and groups[0].deadline <= now:
                group = self._land() if groups is self._flying else groups.popleft()
                group.fail(partial(ClusterTimeoutError, reason, self._is_in_doubt(group)))
                self._open = _FULL
                self._send_soon()
        self._settle()

    def refuse(self, error: RefusedError) -> None:
        """Fail what was never sent. The rest may have taken effect, and is left to time out."""
        for group in self._waiting:
            if not group.sends:
                group.fail(partial(RefusedError, *error.args))
        self._waiting, self._open = deque(each for each in self._waiting if each.sends), _FULL

    @abc.abstractmethod
    def _request(self, group: Group) -> AnyRequest: ...

    def _is_ready(self) -> bool:
        return True

    def _is_in_doubt(self, group: Group) -> bool:
        return False

    def _open_group(self) -> Group:
        self._loop = self._on_work()
        self._open = Group(time.monotonic() + self._timeout_seconds)
        self._waiting.append(self._open)
        self._send_soon()
        return self._open

    def _send_soon(self, delay_seconds: float = 0) -> None:
        if not self._is_send_due:
            self._is_send_due = True
            if delay_seconds:
                self._loop.call_later(delay_seconds, self.send)
            else:
                self._loop.call_soon(self.send)

    def _on_reply(self, epoch: int, group: Group, reply: AnyReply | None) -> None:
        if epoch == self._epoch:
            group.replies.append(reply)
            self._settle()

    def _settle(self) -> None:
        """Act on replies in the order of their requests, though refusals overtake answers."""
        while self._flying and self._flying[0].replies:
            group = self._flying[0]
            reply = group.replies.pop()
            if type(reply) is Answers:
                group.answer(reply.answers)
            elif type(reply) is Refused:
                self._on_refusal(group, reply.message)
            if group.items:
                self._on_setback(reply)
            else:
                self._land()
            if self._waiting:
                self._send_soon(BUSY_SECONDS if type(reply) is Busy else 0)

    def _on_refusal(self, group: Group, message: str) -> None:
        group.sends -= 1  # This one had no effect, but a server with other limits may have had one.
        if self._is_in_doubt(group):
            group.fail(partial(ClusterTimeoutError, message, True))
        else:
            group.fail(partial(RefusedError, message))

    def _land(self) -> Group:
        self._flying_bytes -= self._flying[0].size_bytes
        return self._flying.popleft()

    def _on_setback(self, reply: AnyReply | None) -> None:
        self._waiting.extendleft(reversed(self._flying))
        self._flying.clear()
        self._flying_bytes = 0
        self._epoch += 1


class QueryOutbox(Outbox):
    def _request(self, group: Group) -> AnyRequest:
        return Queries(group.items)
