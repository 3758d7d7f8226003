"""A fair lock. Each contender puts a key under its lease, and the oldest key holds the lock."""

import asyncio
import contextlib
import dataclasses
import reprlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from pared.kv._answers import Entry
from pared.kv._errors import LeaseLostError, LimitError, LockTimeoutError, WatchBehindError
from pared.kv._holding import Lease, OnLost, hold_lease, in_background
from pared.kv._requests import RevisionIs
from pared.raft import ClusterTimeoutError

if TYPE_CHECKING:
    from pared.kv._async_client import AsyncClient

LOCKS_PREFIX = ".locks/"
MAX_NAME_CHARACTERS = 256


@dataclasses.dataclass(frozen=True)
class Lock:
    """A lock that is held. Each holder's `fence` is above those of all before it."""

    fence: int
    key: str
    lease: Lease

    @property
    def guard(self) -> RevisionIs:
        """A transaction's condition, true only while this holder has the lock."""
        return RevisionIs(self.key, self.fence)

    @property
    def is_lost(self) -> bool:
        """Whether another may have the lock, now or soon."""
        return self.lease.is_lost

    def check(self) -> None:
        """Raise `LeaseLostError` if `is_lost`."""
        self.lease.check()


@contextlib.asynccontextmanager
async def hold_lock(
    kv: "AsyncClient", name: str, seconds: float, wait: float | None, on_lost: OnLost
) -> AsyncIterator[Lock]:
    queue = _queue_of(name)
    if wait is not None and not wait >= 0:
        raise LimitError(f"`wait` must be None or at least 0 seconds, not {wait!r}.")
    was_lost = asyncio.Event()
    async with hold_lease(kv, seconds, was_lost.set) as lease:
        key = f"{queue}{lease.id}"
        lock = Lock(await kv.put(key, b"", lease=lease.id), key, lease)
        async with in_background(_notice_removal(kv, lock)):
            if ahead := await _next_ahead(kv, queue, lock):
                async with (
                    in_background(_await_turn(kv, queue, lock, ahead)) as turn,
                    in_background(was_lost.wait()) as loss,
                ):
                    await asyncio.wait([turn, loss], timeout=wait, return_when="FIRST_COMPLETED")
                    if not turn.done():
                        lock.check()
                        raise LockTimeoutError(f"The lock {name!r} was not free in {wait:g} s.")
                    turn.result()
            lock.check()
            lease._on_lost = on_lost
            yield lock


def _queue_of(name: str) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise LimitError(
            f"A lock's name must be text of 1 to {MAX_NAME_CHARACTERS} characters, "
            f"not {reprlib.repr(name)}."
        )
    # The queue of "a" must not take in that of "a/b".
    escaped = name.replace("%", "%25").replace("/", "%2F")
    return f"{LOCKS_PREFIX}{escaped}/"


async def _next_ahead(kv: "AsyncClient", queue: str, lock: Lock) -> Entry | None:
    # Nobody can join ahead of us, so it does no harm that the pages are of different moments.
    line = [entry async for page in kv._pages(queue) for entry in page.entries]
    if not any(entry.revision == lock.fence for entry in line):
        raise LeaseLostError(_removal(lock))
    ahead = (entry for entry in line if entry.revision < lock.fence)
    return max(ahead, key=lambda entry: entry.revision, default=None)


async def _await_turn(kv: "AsyncClient", queue: str, lock: Lock, ahead: Entry | None) -> None:
    # Each watches only the one before it, so a release wakes one contender.
    while ahead is not None:
        await _await_change(kv, ahead.key, ahead.revision)
        ahead = await _next_ahead(kv, queue, lock)


async def _notice_removal(kv: "AsyncClient", lock: Lock) -> None:
    try:
        await _await_change(kv, lock.key, lock.fence)
    except Exception as error:
        lock.lease._lose(f"{lock.key!r} cannot be watched. {error}")
    else:
        lock.lease._lose(_removal(lock))


async def _await_change(kv: "AsyncClient", key: str, revision: int) -> None:
    while True:
        # Whether an outage has lasted too long is for the lease to say.
        with contextlib.suppress(ClusterTimeoutError, WatchBehindError):
            page = await kv.page(key, limit=1)
            if not page.entries or page.entries[0].revision != revision:
                return
            async with kv.watch(key, after=page.revision) as watch:
                await watch.get()


def _removal(lock: Lock) -> str:
    return f"The lock's key, {lock.key!r}, has expired or been removed."
