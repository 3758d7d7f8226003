"""A client's connection to whichever server leads."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from pared.raft.net._connection import trouble_with
from pared.raft.net._errors import RefusedError
from pared.raft.net._wire import AnyReply, AnyRequest, Ask, Elsewhere, Forget, Leading, Probe, Tell
from pared.raft.replica import NotLeader

TICK_SECONDS = 0.05

# A server that owes a reply is probed after this much silence, and left after `_PATIENCE_TICKS`.
_PROBE_TICKS = 4
_PATIENCE_TICKS = 16
_MAX_PATIENCE_TICKS = 100

_FIRST_PAUSE_SECONDS = 0.001
_MAX_PAUSE_SECONDS = 0.1


class Channel(Protocol):
    silent_ticks: int

    def send(self, frame: Ask, /) -> None: ...
    def close(self) -> None: ...


Connect = Callable[[str, Callable[[Tell], None], Callable[[], None]], Awaitable[Channel]]
OnReply = Callable[[AnyReply | None], None]  # None if the connection was lost first.


class Line:
    """Requests go only to a server that has said it leads, so one never sent surely had no effect.

    Attributes
    ----------
    leader
        Who is at the other end, or None while there is nobody to ask.
    why_closed
        None until `close`.
    """

    def __init__(
        self,
        addresses: Sequence[str],
        connect: Connect,
        on_found: Callable[[Leading], None],
        on_refused: Callable[[RefusedError], None],
    ) -> None:
        self._given = list(dict.fromkeys(addresses))
        self._addresses = self._given[:]  # The next to try comes first.
        self._connect = connect
        self._on_found = on_found
        self._on_refused = on_refused
        self.leader: Leading | None = None
        self.why_closed: str | None = None
        self._origin = 0  # Of the cluster that a given address last spoke for.
        self._troubles: dict[str, str] = {}  # By address, since the last leader was found.
        self._channel: Channel | None = None
        self._pending: dict[int, OnReply] = {}
        self._ids = itertools.count()
        self._search: asyncio.Task[None] | None = None
        self._hint: str | None = None
        self._patience_ticks = _PATIENCE_TICKS
        self._address = ""

    def why_no_answer(self, seconds: float) -> str:
        trouble = "; ".join(self._troubles.values()) or "no server has answered"
        if self.leader is not None:
            trouble = f"{self.leader.id} leads, but is busy, or lacks a majority or a working disk"
        return self.why_closed or f"No answer in {seconds:g} s: {trouble}."

    def seek(self) -> None:
        """Look for the leader, unless we have it or are looking."""
        if self.leader is None and (self._search is None or self._search.done()):
            self._search = asyncio.create_task(self._find_leader())

    def rest(self) -> None:
        """Stop looking, since nobody is waiting."""
        if self._search is not None and self.leader is None:
            self._search.cancel()
            self._search = None
            self._drop()

    async def close(self, reason: str) -> None:
        search, self.why_closed = self._search, reason
        self.rest()
        self._drop()
        await asyncio.gather(*filter(None, [search]), asyncio.sleep(0), return_exceptions=True)

    def ask(self, request: AnyRequest, on_reply: OnReply) -> int:
        assert self._channel is not None, "only a server that was reached can be asked"
        id = next(self._ids)
        if not self._pending:
            self._channel.silent_ticks = 0
        self._pending[id] = on_reply
        self._channel.send(Ask(id, request))
        return id

    def withdraw(self, id: int) -> None:
        if self._pending.pop(id, None) and self._channel is not None:
            self._channel.send(Ask(id, Forget()))

    def tick(self) -> None:
        """Tell a leader that is busy from one that is paused or cut off."""
        if self.leader is None or self._channel is None or not self._pending:
            return
        self._channel.silent_ticks += 1
        if self._channel.silent_ticks == _PROBE_TICKS:
            self.ask(Probe(), lambda _: None)
        elif self._channel.silent_ticks > self._patience_ticks:
            self._troubles[self._address] = f"{self._address} fell silent"
            self._be_more_patient()
            self._drop()

    async def _find_leader(self) -> None:
        refusals: set[str] = set()
        pause_seconds = _FIRST_PAUSE_SECONDS
        for attempt in itertools.count():
            address = self._next_address()
            try:
                if leader := await self._try(address):
                    self._settle(leader)
                    return
            except (OSError, RefusedError) as error:
                self._troubles[address] = trouble_with(address, error)
                if isinstance(error, TimeoutError):
                    self._be_more_patient()
                elif isinstance(error, RefusedError):
                    refusals.add(address)
                    if refusals.issuperset(self._given):
                        self._on_refused(error)
                        return
            self._drop()
            if attempt >= len(self._addresses):
                await asyncio.sleep(pause_seconds)
                pause_seconds = min(1.25 * pause_seconds, _MAX_PAUSE_SECONDS)

    def _next_address(self) -> str:
        self._address, self._hint = self._hint or self._addresses[0], None
        self._try_last(self._address)
        return self._address

    def _try_last(self, address: str) -> None:
        self._addresses = [*(each for each in self._addresses if each != address), address]

    def _learn(self, addresses: Sequence[str]) -> None:
        """Knowing every member lets a client outlive all those that it was given."""
        self._addresses = list(dict.fromkeys([*self._addresses, *addresses]))

    async def _try(self, address: str) -> Leading | None:
        def on_close() -> None:
            if self._channel is channel:
                self._troubles[address] = f"{address} hung up"
                self._drop()

        replies: asyncio.Queue[AnyReply | None] = asyncio.Queue()
        async with asyncio.timeout(self._patience_ticks * TICK_SECONDS):
            self._channel = channel = await self._connect(address, self._on_tell, on_close)
            self.ask(Probe(), replies.put_nowait)
            reply = await replies.get()
        if not isinstance(reply, Leading) or self._channel is not channel:
            return None
        if not self._is_of_our_cluster(reply.origin):
            raise RefusedError(f"{address} now belongs to another cluster.")
        return reply

    def _is_of_our_cluster(self, origin: int) -> bool:
        """Only the given addresses say which that is: a learned one may have changed hands."""
        if origin and (not self._origin or self._address in self._given):
            self._origin = origin
        return not origin or origin == self._origin

    def _settle(self, leader: Leading) -> None:
        self._addresses = self._given[:]
        self._learn(leader.addresses)
        self._try_last(self._address)
        self.leader, self._search, self._troubles = leader, None, {}
        self._on_found(leader)

    def _on_tell(self, tell: Tell) -> None:
        reply = tell.reply
        if type(reply) is NotLeader:
            self._follow(reply.address)
        elif type(reply) is Elsewhere:
            is_ours = self._is_of_our_cluster(reply.origin)
            self._learn(reply.addresses if is_ours else [])
            self._follow(reply.leader_address if is_ours else None)
        elif on_reply := self._pending.pop(tell.id, None):
            if type(reply) is not Leading:
                self._patience_ticks = _PATIENCE_TICKS
            on_reply(reply)

    def _follow(self, leader_address: str | None) -> None:
        self._hint = leader_address
        if leader_address is None:
            self._troubles[self._address] = f"{self._address} knows of no leader"
        self._drop()

    def _be_more_patient(self) -> None:
        """A slow link would otherwise be given up each time, partway through a large request."""
        self._patience_ticks = min(self._patience_ticks * 3 // 2, _MAX_PATIENCE_TICKS)

    def _drop(self) -> None:
        channel, pending = self._channel, self._pending
        self._channel, self.leader, self._pending = None, None, {}
        if channel is not None:
            channel.close()
        for on_reply in pending.values():
            on_reply(None)
