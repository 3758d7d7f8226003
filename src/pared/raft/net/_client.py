"""The client of any state machine: bytes in, bytes out."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from typing import Self, TypeVar

import msgspec

from pared._errors import InputError
from pared.raft.core import Change
from pared.raft.net import _tls
from pared.raft.net._addresses import DEFAULT_ADDRESS, check_address
from pared.raft.net._connection import dial
from pared.raft.net._errors import ClusterTimeoutError, CommandError, RefusedError
from pared.raft.net._line import TICK_SECONDS, Channel, Line
from pared.raft.net._outbox import BUSY_SECONDS, QueryOutbox
from pared.raft.net._session import CommandOutbox
from pared.raft.net._tls import Certs, Role
from pared.raft.net._wire import (
    PROTOCOL_VERSION,
    AnyReply,
    AnyRequest,
    Ask,
    Backup,
    Hello,
    Index,
    Leading,
    Pieces,
    ReadIndex,
    Report,
    Reported,
    Seen,
    Tell,
    Watch,
)
from pared.raft.replica import Busy, Done, Failure, Refused, Status, Transfer

Expected = TypeVar("Expected")

_decode = msgspec.msgpack.Decoder(Tell).decode


class AsyncClient:
    """Finds a cluster's leader, follows it, batches requests, and retries them safely.

    Parameters
    ----------
    addresses
        Of one or more servers, as a list or with commas. It learns the others from them.
    kind
        The `kind` that their state machine must have, if it matters.
    certs
        A folder with `ca.pem` and `client.pem`. Only loopback can be reached without one.
    timeout
        Seconds until a call raises `ClusterTimeoutError`.
    """

    _role: Role = "client"

    def __init__(
        self,
        addresses: str | Iterable[str] = DEFAULT_ADDRESS,
        *,
        kind: str | None = None,
        certs: Certs = None,
        timeout: float = 10.0,
    ) -> None:
        listed = addresses.replace(",", " ").split() if isinstance(addresses, str) else [*addresses]
        if not listed:
            raise InputError("A client needs the address of at least one server.")
        self._tls = _tls.context(certs, self._role, accepts=False)
        for address in listed:
            check_address(address, has_tls=certs is not None)
        self._hello = Hello(PROTOCOL_VERSION, kind)
        self.timeout = checked_timeout(timeout)
        self._line = Line(listed, self._connect, self._on_found, self._on_refused)
        self._commands = CommandOutbox(self._line, timeout, self._start_ticking)
        self._queries = QueryOutbox(self._line, timeout, self._start_ticking)
        self._seekers: set[asyncio.Queue[Exception | None]] = set()
        self._n_calls = 0
        self._origin: int | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._is_closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Hang up. Calls that still wait raise `ClusterTimeoutError`."""
        self._is_closed = True
        if self._timer is not None:
            self._timer.cancel()
        for outbox in self._commands, self._queries:
            outbox.expire("The client was closed.", math.inf)
        self._wake_seekers(None)
        self._commands.close_session()
        await self._line.close()

    def execute(self, command: bytes) -> asyncio.Future[bytes]:
        """Submit a command. It runs once, after those that this client submitted before it."""
        return self._commands.add(command)

    def query(self, query: bytes) -> asyncio.Future[bytes]:
        """Submit a query. It sees every command that anybody has had an answer to."""
        return self._queries.add(query)

    async def watch(self, query: bytes) -> bytes:
        """Wait for `StateMachine.watch` to answer, for as long as the cluster has a leader."""
        seen = await self._call(Watch(query), Seen)
        if isinstance(seen.answer, Failure):
            raise CommandError(seen.answer.kind, seen.answer.message)
        return seen.answer

    async def status(self) -> Status:
        """Return the leader's status."""
        return (await self._call(Report(must_lead=True), Reported)).status

    async def read_index(self) -> int:
        """Return an index of the log that covers every write acknowledged so far."""
        return (await self._call(ReadIndex(), Index)).index

    async def change(
        self,
        voters: Mapping[str, str] | None = None,
        learners: Mapping[str, str] | None = None,
        remove: Iterable[str] = (),
    ) -> None:
        """Add servers by id and address, and remove others. Returns when the change has committed.

        It waits for newcomers for as long as they make progress, or raises `RefusedError`.
        """
        removed = (remove,) if isinstance(remove, str) else tuple(remove)
        await self._call(Change(dict(voters or {}), dict(learners or {}), removed), Done)

    async def transfer(self, successor: str | None = None) -> None:
        """Make a voter the leader: by default, the one that is furthest along."""
        predecessor = (await self.status()).id

        def is_done(leader: Leading) -> bool:
            return successor is None and leader.id != predecessor

        await self._call(Transfer(successor), Done, is_done)

    async def backup(self) -> tuple[str, AsyncIterator[bytes]]:
        """Return the state machine's kind, and a snapshot that has every acknowledged write."""
        first = await self._call(Backup(is_first=True), Pieces)
        return first.kind, self._pieces(first.pieces, self._line.leader)

    async def _pieces(self, pieces: list[bytes], source: Leading | None) -> AsyncIterator[bytes]:
        while pieces:
            for piece in pieces:
                yield piece
            is_same = source is not None and self._line.leader is source
            reply = await self._ask(Backup(is_first=False)) if is_same else None
            if reply is None:
                raise ClusterTimeoutError("The leader was lost during the backup. Make it again.")
            pieces = _expect(reply, Pieces).pieces

    async def _call(
        self,
        request: AnyRequest,
        expected: type[Expected],
        is_done: Callable[[Leading], bool] = lambda _: False,
    ) -> Expected:
        """Ask until a leader answers. Time that a live leader takes is not counted."""
        is_in_doubt, deadline = False, time.monotonic() + self.timeout
        while leader := await self._await_leader(deadline):
            asked_at = time.monotonic()
            reply = Done() if is_done(leader) else await self._ask(request)
            if isinstance(reply, Busy):
                await asyncio.sleep(BUSY_SECONDS)
            elif reply is None:
                is_in_doubt = isinstance(request, Change | Transfer)
                deadline += time.monotonic() - asked_at
            else:
                return _expect(reply, expected)
        raise ClusterTimeoutError(self._why_no_answer(), is_in_doubt)

    async def _ask(self, request: AnyRequest) -> AnyReply | None:
        self._start_ticking()
        replies: asyncio.Queue[AnyReply | None] = asyncio.Queue()
        id = self._line.ask(request, replies.put_nowait)
        self._n_calls += 1
        try:
            return await replies.get()
        finally:
            self._n_calls -= 1
            self._line.withdraw(id)

    async def _await_leader(self, deadline: float) -> Leading | None:
        while not self._is_closed and (remaining := deadline - time.monotonic()) > 0:
            if self._line.leader is not None:
                return self._line.leader
            news: asyncio.Queue[Exception | None] = asyncio.Queue()
            self._seekers.add(news)
            self._start_ticking()
            self._line.seek()
            try:
                if error := await asyncio.wait_for(news.get(), remaining):
                    raise RefusedError(*error.args)
            except TimeoutError:
                break
            finally:
                self._seekers.remove(news)
        return None

    def _why_no_answer(self) -> str:
        if self._is_closed:
            return "The client was closed."
        return f"No answer in {self.timeout:g} s: {self._line.trouble}."

    def _start_ticking(self) -> None:
        if self._is_closed:
            raise RuntimeError("The client is closed.")
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        self._timer = None
        for outbox in self._commands, self._queries:
            outbox.expire(self._why_no_answer(), time.monotonic())
        if (
            self._commands.is_idle
            and self._queries.is_idle
            and not (self._seekers or self._n_calls)
        ):
            self._line.rest()
        else:
            self._line.tick()
            self._start_ticking()

    def _on_found(self, leader: Leading) -> None:
        if leader.origin != self._origin:
            self._origin = leader.origin
            self._commands.end_session()
        self._commands.send()
        self._queries.send()
        self._wake_seekers(None)

    def _on_refused(self, error: RefusedError) -> None:
        self._commands.refuse(error)
        self._queries.refuse(error)
        self._wake_seekers(error)

    def _wake_seekers(self, error: Exception | None) -> None:
        for news in self._seekers:
            news.put_nowait(error)

    async def _connect(
        self, address: str, on_tell: Callable[[Tell], None], on_close: Callable[[], None]
    ) -> Channel:
        connection, _ = await dial(address, self._tls, self._hello)
        connection.listen(_decode, on_tell, on_close)
        return connection


async def server_status(address: str, certs: Certs = None, timeout: float = 2.0) -> Status:
    """Return one server's own view, whether or not it leads."""
    replies: asyncio.Queue[Tell | None] = asyncio.Queue()
    tls = _tls.context(certs, "client", accepts=False)
    try:
        async with asyncio.timeout(timeout):
            connection, _ = await dial(address, tls, Hello(PROTOCOL_VERSION, kind=None))
            try:
                connection.listen(_decode, replies.put_nowait, lambda: replies.put_nowait(None))
                connection.send(Ask(0, Report(must_lead=False)))
                tell = await replies.get()
            finally:
                connection.close()
    except TimeoutError:
        raise ClusterTimeoutError(f"{address} did not answer in {timeout:g} s.") from None
    if tell is None:
        raise ConnectionError(f"{address} hung up.")
    return _expect(tell.reply, Reported).status


def checked_timeout(seconds: float) -> float:
    if not seconds > 0:
        raise InputError(f"timeout must be above 0 seconds, not {seconds!r}.")
    return seconds


def _expect(reply: AnyReply, expected: type[Expected]) -> Expected:
    if isinstance(reply, Refused):
        raise RefusedError(reply.message)
    assert isinstance(reply, expected), reply
    return reply
