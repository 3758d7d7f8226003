"""The parts of a running node, wired together."""

import asyncio
import logging
import socket
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from pared.raft._machine import StateMachine
from pared.raft.core import Leader
from pared.raft.net._driver import Driver, OnReply
from pared.raft.net._identity import Identity
from pared.raft.net._journal import Journal
from pared.raft.net._listener import Listener
from pared.raft.net._peers import Peers
from pared.raft.net._reception import Reception
from pared.raft.net._setup import Setup
from pared.raft.replica import Busy, Replica, Reply, Transfer

HANDOVER_SECONDS = 1.0

Duty = Callable[[], Coroutine[Any, Any, object]]

_log = logging.getLogger("pared.raft")


class Server:
    def __init__(
        self,
        replica: Replica[OnReply],
        machine: StateMachine,
        identity: Identity,
        claimed: socket.socket,
        setup: Setup,
        duties: Sequence[Duty],
    ) -> None:
        accepting, dialling = setup.tls(accepts=True), setup.tls(accepts=False)
        self._raft = replica.raft
        self.driver = Driver(replica, identity)
        self._peers = Peers(self.driver, identity, dialling)
        self.reception = Reception(self.driver, self._peers, machine, has_tls=accepting is not None)
        max_request_bytes = setup.settings.max_request_bytes
        self.listener = Listener(
            claimed, accepting, identity, self._peers, self.reception, max_request_bytes
        )
        self._journal = Journal(self.driver)
        self._duties = duties
        self._duty_tasks: list[asyncio.Task[object]] = []
        self._leadership: Leader | None = None
        self._applying: dict[asyncio.Future[None], int] = {}
        self.driver.start(self._peers.send, self._after_turn, self._after_tick)

    async def applied(self, index: int) -> None:
        """Return once the state machine has reached an index."""
        if self._raft.state.applied_index < index:
            reached = asyncio.get_running_loop().create_future()
            self._applying[reached] = index
            try:
                await reached
            finally:
                del self._applying[reached]

    async def hand_over(self) -> None:
        """Spare the others an election, if we lead and there are others."""
        replies: asyncio.Queue[Reply] = asyncio.Queue()
        try:
            async with asyncio.timeout(HANDOVER_SECONDS):
                while self._raft.leadership is not None and not self.driver.stopped.done():
                    self.driver.submit(replies.put_nowait, Transfer())
                    if not isinstance(await replies.get(), Busy):
                        return
                    await asyncio.sleep(0.01)
        except TimeoutError:
            _log.warning("%s stops without a successor.", self._raft.state.me.id)

    async def close(self) -> None:
        self.driver.stop()
        for task in self._duty_tasks:
            task.cancel()
        await asyncio.gather(
            self.listener.close(), self._peers.close(), *self._duty_tasks, return_exceptions=True
        )
        await self.driver.close()

    def _after_turn(self) -> None:
        self.reception.after_turn()
        for reached, index in self._applying.items():
            if index <= self._raft.state.applied_index and not reached.done():
                reached.set_result(None)
        if self._raft.leadership is not self._leadership:
            self._leadership = self._raft.leadership
            for task in self._duty_tasks:
                task.cancel()
            self._duty_tasks = []

    def _after_tick(self) -> None:
        self._peers.tick()
        self.listener.tick()
        self.reception.tick()
        self._journal.tick()
        if self._leadership is not None:
            for duty in self._duties[len(self._duty_tasks) :]:
                self._duty_tasks.append(asyncio.create_task(_keep_doing(duty)))


async def _keep_doing(duty: Duty) -> None:
    while True:
        try:
            await duty()
        except Exception:
            _log.exception("A leader's duty failed, and starts again in a second.")
            await asyncio.sleep(1)
        else:
            return
