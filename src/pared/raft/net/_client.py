"""The client of any state machine: bytes in, bytes out."""

import asyncio
import itertools
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from typing import Self

from pared._errors import InputError
from pared.raft.core import Change
from pared.raft.net import _tls
from pared.raft.net._addresses import DEFAULT_ADDRESS, check_address
from pared.raft.net._connection import dial
from pared.raft.net._errors import ClusterTimeoutError, CommandError, RefusedError
from pared.raft.net._inquiries import Inquiries, expect
from pared.raft.net._line import TICK_SECONDS, Channel, Line
from pared.raft.net._outbox import QueryOutbox, check_item
from pared.raft.net._session import CommandOutbox
from pared.raft.net._tls import Certs, Role
from pared.raft.net._wire import (
    PROTOCOL_VERSION,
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
    decode_tell,
)
from pared.raft.replica import Done, Failure, Status, Transfer


class AsyncClient:
    """Finds a cluster's leader, follows it, batches requests, and retries them safely.

    It belongs to the event loop that first uses it.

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
        self._inquiries = Inquiries(self._line, timeout, self._start_ticking)
        self._backup_numbers = itertools.count()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self, reason: str = "The client was closed.") -> None:
        """Hang up. Calls that still wait raise `ClusterTimeoutError`, with the `reason`."""
        if self._line.why_closed:
            return
        self._own_loop()
        if self._timer is not None:
            self._timer.cancel()
        for outbox in self._commands, self._queries:
            outbox.expire(reason, math.inf)
        self._inquiries.wake()
        self._commands.close_session()
        await self._line.close(reason)

    def execute(self, command: bytes) -> asyncio.Future[bytes]:
        """Submit a command. It runs once, after those that this client submitted before it."""
        return self._commands.add(command)

    def query(self, query: bytes) -> asyncio.Future[bytes]:
        """Submit a query. It sees every command that anybody has had an answer to."""
        return self._queries.add(query)

    async def watch(self, query: bytes) -> bytes:
        """Wait for `StateMachine.watch` to answer, for as long as the cluster has a leader."""
        check_item(query)
        seen = await self._inquiries.call(Watch(query), Seen)
        if isinstance(seen.answer, Failure):
            raise CommandError(seen.answer.kind, seen.answer.message)
        return seen.answer

    async def status(self) -> Status:
        """Return the leader's status."""
        return (await self._inquiries.call(Report(must_lead=True), Reported)).status

    async def read_index(self) -> int:
        """Return an index of the log that covers every write acknowledged so far."""
        return (await self._inquiries.call(ReadIndex(), Index)).index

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
        await self._inquiries.call(Change(dict(voters or {}), dict(learners or {}), removed), Done)

    async def transfer(self, successor: str | None = None) -> None:
        """Make a voter the leader: by default, the one that is furthest along."""
        predecessor = (await self.status()).id

        def is_done(leader: Leading) -> bool:
            return successor is None and leader.id != predecessor

        await self._inquiries.call(Transfer(successor), Done, is_done)

    async def backup(self) -> tuple[str, AsyncIterator[bytes]]:
        """Return the state machine's kind, and a snapshot that has every acknowledged write."""
        number = next(self._backup_numbers)
        first = await self._inquiries.call(Backup(True, number), Pieces)
        return first.kind, self._pieces(first.pieces, Backup(False, number), self._line.leader)

    async def _pieces(
        self, pieces: list[bytes], more: Backup, source: Leading | None
    ) -> AsyncIterator[bytes]:
        while pieces:
            for piece in pieces:
                yield piece
            is_same = source is not None and self._line.leader is source
            reply = await self._inquiries.ask(more) if is_same else None
            if reply is None:
                raise ClusterTimeoutError("The leader was lost during the backup. Make it again.")
            pieces = expect(reply, Pieces).pieces

    def _own_loop(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.get_running_loop()
        self._loop = self._loop or loop
        if loop is not self._loop:
            raise RuntimeError(
                "The client belongs to another event loop. Make one inside each `asyncio.run`."
            )
        return loop

    def _start_ticking(self) -> asyncio.AbstractEventLoop:
        if self._line.why_closed:
            raise RuntimeError(self._line.why_closed)
        loop = self._own_loop()
        if self._timer is None:
            self._timer = loop.call_later(TICK_SECONDS, self._tick)
        return loop

    def _tick(self) -> None:
        self._timer = None
        now = time.monotonic()
        for outbox in self._commands, self._queries:
            if outbox.deadline <= now:
                outbox.expire(self._line.why_no_answer(self.timeout), now)
        if self._commands.is_idle and self._queries.is_idle and self._inquiries.is_idle:
            self._line.rest()
        else:
            self._line.tick()
            self._start_ticking()

    def _on_found(self, leader: Leading) -> None:
        self._commands.enter_cluster(leader.origin)
        self._commands.send()
        self._queries.send()
        self._inquiries.wake()

    def _on_refused(self, error: RefusedError) -> None:
        self._commands.refuse(error)
        self._queries.refuse(error)
        self._inquiries.wake(error)

    async def _connect(
        self, address: str, on_tell: Callable[[Tell], None], on_close: Callable[[], None]
    ) -> Channel:
        connection, _ = await dial(address, self._tls, self._hello)
        connection.listen(decode_tell, on_tell, on_close)
        return connection


def checked_timeout(seconds: float) -> float:
    if not seconds > 0:
        raise InputError(f"timeout must be above 0 seconds, not {seconds!r}.")
    return seconds
