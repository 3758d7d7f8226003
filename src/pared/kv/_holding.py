"""A lease that a client keeps alive, and knows when to stop trusting."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import TYPE_CHECKING, Any

from pared.kv._errors import LeaseLostError

if TYPE_CHECKING:
    from pared.kv._async_client import AsyncClient

# Both count from when the last confirmed renewal was sent. The leader's deadline is later, since
# it counts from when that was applied, so a holder has the last quarter in which to stop.
RENEW_AT_SHARE = 0.25
TRUSTED_SHARE = 0.75
_MAX_GRANTS = 3

OnLost = Callable[[], object] | None


class Lease:
    """A lease that is being renewed. Give its `id` to `put`. Any thread may read it."""

    def __init__(self, id: int, seconds: float, asked_at: float) -> None:
        self.id = id
        self.seconds = seconds
        self._asked_at = asked_at
        self._why_lost: str | None = None
        self._on_lost: OnLost = None

    @property
    def is_lost(self) -> bool:
        """Whether it has ended or may be about to. It reads the clock, so a pause is noticed."""
        return self._why_lost is not None or self._seconds_until(TRUSTED_SHARE) <= 0

    def check(self) -> None:
        """Raise `LeaseLostError` if `is_lost`."""
        if self.is_lost:
            late = f"Lease {self.id} could not be renewed for {TRUSTED_SHARE * self.seconds:g} s."
            raise LeaseLostError(self._why_lost or late)

    def _seconds_until(self, share: float) -> float:
        return self._asked_at + share * self.seconds - time.monotonic()

    def _lose(self, reason: str) -> None:
        self._why_lost = self._why_lost or reason
        if self._on_lost is not None:
            asyncio.get_running_loop().call_soon(self._on_lost)
            self._on_lost = None


@contextlib.asynccontextmanager
async def hold_lease(kv: "AsyncClient", seconds: float, on_lost: OnLost) -> AsyncIterator[Lease]:
    lease = await _grant(kv, seconds)
    lease._on_lost = on_lost
    try:
        async with in_background(_keep_alive(kv, lease)):
            yield lease
            lease.check()
    finally:
        was_there = await _release(kv, lease)
    if not was_there:
        raise LeaseLostError(f"Lease {lease.id} ended before its holder let it go.")


@contextlib.asynccontextmanager
async def in_background(work: Coroutine[Any, Any, object]) -> AsyncIterator[asyncio.Task[object]]:
    """Unlike a task group, this can be entered in one task and left in another."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()


async def _grant(kv: "AsyncClient", seconds: float) -> Lease:
    for _ in range(_MAX_GRANTS):  # One that had to wait for an election is too old to trust.
        asked_at = time.monotonic()
        lease = Lease(await kv.grant(seconds), seconds, asked_at)
        if lease._seconds_until(2 * RENEW_AT_SHARE) > 0:
            return lease
    raise LeaseLostError(f"The cluster answers too slowly for a lease of {seconds:g} s.")


async def _keep_alive(kv: "AsyncClient", lease: Lease) -> None:
    try:
        while True:
            await asyncio.sleep(lease._seconds_until(RENEW_AT_SHARE))
            lease.check()
            asked_at = time.monotonic()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(lease._seconds_until(TRUSTED_SHARE)):
                    await kv.renew(lease.id)
                lease.check()  # What a holder may have seen lost stays lost.
                lease._asked_at = asked_at
    except Exception as error:
        lease._lose(str(error))


async def _release(kv: "AsyncClient", lease: Lease) -> bool:
    """Return False if the lease is known to have ended already."""
    lease._on_lost = None
    lease._lose(f"Lease {lease.id} was released.")
    # If the cluster is out of reach or the client closed, the lease ends by itself.
    with contextlib.suppress(TimeoutError, RuntimeError):
        async with asyncio.timeout(RENEW_AT_SHARE * lease.seconds):
            return await kv.revoke(lease.id)
    return True
