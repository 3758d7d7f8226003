"""The leader's half of leases: deadlines by its own clock, which no other server hears of."""

import asyncio
from functools import partial

from pared.kv._machine import Store
from pared.kv._requests import Expire, encode
from pared.raft import Node

_LEASES_PER_TURN = 500
_RETRY_SECONDS = 0.1


def keep_time(node: Node[Store]) -> None:
    """Make a node end leases whenever it leads."""
    node.while_leading(partial(_expire_leases, node))


async def _expire_leases(node: Node[Store]) -> None:
    """Run for one term of leadership. Every lease starts it with its full time."""
    deadlines = _Deadlines(node)
    node.machine.on_lease = deadlines.restart
    try:
        for count, lease in enumerate(node.machine.leases.ids(), start=1):
            deadlines.restart(lease)
            if count % _LEASES_PER_TURN == 0:
                await asyncio.sleep(0)
        await asyncio.Future()
    finally:
        if node.machine.on_lease == deadlines.restart:  # A later term may have begun.
            node.machine.on_lease = None
        deadlines.cancel()


class _Deadlines:
    def __init__(self, node: Node[Store]) -> None:
        self._node = node
        self._loop = asyncio.get_running_loop()
        # For each lease, a timer or the proposal that followed it.
        self._pending: dict[int, asyncio.TimerHandle | asyncio.Future[bytes]] = {}

    def restart(self, lease: int) -> None:
        if pending := self._pending.pop(lease, None):
            pending.cancel()
        if terms := self._node.machine.leases.get(lease):
            self._propose_in(terms.seconds, Expire(lease, terms.renewals))

    def cancel(self) -> None:
        while self._pending:
            self._pending.popitem()[1].cancel()

    def _propose_in(self, seconds: float, expire: Expire) -> None:
        self._pending[expire.lease] = self._loop.call_later(seconds, self._propose, expire)

    def _propose(self, expire: Expire) -> None:
        proposal = self._pending[expire.lease] = self._node.client.execute(encode(expire))
        proposal.add_done_callback(partial(self._retry_on_failure, expire))

    def _retry_on_failure(self, expire: Expire, proposal: asyncio.Future[bytes]) -> None:
        has_failed = not proposal.cancelled() and proposal.exception()
        if has_failed and self._pending.get(expire.lease) is proposal:
            self._propose_in(_RETRY_SECONDS, expire)
