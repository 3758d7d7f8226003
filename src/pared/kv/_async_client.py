"""The store's client for asyncio. `Client` runs these same methods in a thread."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any, Self

import msgspec
from msgspec.msgpack import decode

from pared import raft
from pared._errors import InputError
from pared.kv import _requests
from pared.kv._answers import Entry, Listed, Outcome, Page, Transacted, entry_of, value_of
from pared.kv._errors import LeaseLostError, LimitError, NotANumberError
from pared.kv._holding import Lease, OnLost, hold_lease
from pared.kv._lock import Lock, hold_lock
from pared.kv._node import StoreNode
from pared.kv._requests import Condition, Delete, Get, Increment, Operation, Put, ValueIs, encode
from pared.kv._watch import AsyncWatch, Feed
from pared.raft.net import DEFAULT_ADDRESS

_FAILURES = {error.__name__: error for error in (LeaseLostError, LimitError, NotANumberError)}
_decode_listed = msgspec.msgpack.Decoder(Listed).decode


class AsyncClient:
    """Reads and writes a store. Every call is linearizable, and every write happens once.

    Calls that are made at the same time share batches, so make many at once for throughput.

    Parameters
    ----------
    addresses
        Of one or more servers, as a list or with commas. Or a `StoreNode` that runs on this
        event loop, which is then reached without a socket, with its own `certs` and `timeout`.
    certs
        A folder with `ca.pem` and `client.pem`. Only loopback can be reached without one.
    timeout
        Seconds until a call raises `pared.raft.ClusterTimeoutError`.

    Examples
    --------
    >>> async def main():
    ...     async with StoreNode("data", listen="127.0.0.1:0") as node, AsyncClient(node) as kv:
    ...         await kv.put("colour", b"green")
    ...         return await kv.get("colour")
    >>> asyncio.run(main())
    b'green'
    """

    def __init__(
        self,
        addresses: str | Iterable[str] | StoreNode = DEFAULT_ADDRESS,
        *,
        certs: str | os.PathLike[str] | None = None,
        timeout: float = 10.0,
    ) -> None:
        self._owns_connection = not isinstance(addresses, StoreNode)
        if isinstance(addresses, StoreNode):
            if addresses.driver.stopped.get_loop() is not asyncio.get_running_loop():
                raise InputError("The node runs on another event loop. Give its address instead.")
            self._raft = addresses.client
        else:
            self._raft = raft.AsyncClient(addresses, kind="kv", certs=certs, timeout=timeout)
        self._fetchers: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """End all watches, and hang up."""
        for task in self._fetchers:
            task.cancel()
        await asyncio.gather(*self._fetchers, return_exceptions=True)
        if self._owns_connection:
            await self._raft.close()

    async def get(self, key: str) -> bytes | None:
        """Return a key's value, or None."""
        return value_of(await self._raft.query(encode(Get(key))))

    async def entry(self, key: str) -> Entry | None:
        """Return a key's value with its revision and lease, or None."""
        record = await self._raft.query(encode(Get(key)))
        return entry_of(key, record) if record else None

    async def put(self, key: str, value: bytes, *, lease: int | None = None) -> int:
        """Set a key, and return its new revision. It is deleted when `lease` ends."""
        try:  # As `_execute` does, but without a second coroutine.
            revision: int = decode(await self._raft.execute(encode(Put(key, value, lease))))
        except raft.CommandError as error:
            raise _as_raised(error) from None
        return revision

    async def delete(self, key: str) -> bool:
        """Delete a key, and return whether it was there."""
        return bool(await self._execute(Delete(key)))

    async def increment(self, key: str, by: int = 1) -> int:
        """Add to a number, kept in decimal, and return the sum. An absent key counts as 0."""
        return int(await self._execute(Increment(key, by)))

    async def compare_and_swap(
        self, key: str, expected: bytes | None, new: bytes | None, *, lease: int | None = None
    ) -> bool:
        """Set a key if it holds `expected`, and return whether it did. None means absent."""
        change = Delete(key) if new is None else Put(key, new, lease)
        return (await self.transaction([change], when=[ValueIs(key, expected)])).succeeded

    async def transaction(
        self,
        then: Iterable[Operation],
        *,
        when: Iterable[Condition] = (),
        otherwise: Iterable[Operation] = (),
    ) -> Outcome:
        """Run `then` if all of `when` hold, or else `otherwise`, in order and as one step."""
        request = _requests.Transaction([*when], [*then], [*otherwise])
        answer = msgspec.convert(await self._execute(request), Transacted)
        steps = request.then if answer.succeeded else request.otherwise
        results = [
            entry_of(step.key, result) if isinstance(result, bytes) else result
            for step, result in zip(steps, answer.results, strict=True)
        ]
        return Outcome(answer.succeeded, results, answer.revision)

    async def page(
        self, prefix: str = "", *, after: str = "", limit: int = _requests.MAX_PAGE_ENTRIES
    ) -> Page:
        """Return the first keys that have a prefix and come after a key, as of one moment."""
        request = encode(_requests.List(prefix, after, limit))
        listed = _decode_listed(await self._raft.query(request))
        entries = [entry_of(key, record) for key, record in listed.records.items()]
        return Page(entries, listed.revision, listed.has_more)

    async def list(self, prefix: str = "") -> dict[str, bytes]:
        """Return all keys that have a prefix, in order, with their values. It reads by `page`."""
        return {each.key: each.value async for page in self._pages(prefix) for each in page.entries}

    def watch(self, key: str, *, prefix: bool = False, after: int | None = None) -> AsyncWatch:
        """Follow every change of a key, or of all keys that have it as a `prefix`.

        It starts after the revision `after`, or else from now.
        """
        return AsyncWatch(self._feed(key, prefix, after))

    async def grant(self, seconds: float) -> int:
        """Return a new lease, which ends unless it is renewed every so many seconds."""
        return int(await self._execute(_requests.Grant(seconds)))

    async def renew(self, lease: int) -> None:
        """Give a lease its full time again, or raise `LeaseLostError`."""
        await self._execute(_requests.Renew(lease))

    async def revoke(self, lease: int) -> bool:
        """End a lease and delete its keys. Return whether it was there."""
        return bool(await self._execute(_requests.Revoke(lease)))

    def lease(
        self, seconds: float = 10.0, *, on_lost: OnLost = None
    ) -> AbstractAsyncContextManager[Lease]:
        """Keep a lease alive through a block, and then revoke it.

        If it is lost, `on_lost()` is called on the client's event loop, and leaving the block
        raises `LeaseLostError`.
        """
        return hold_lease(self, seconds, on_lost)

    def lock(
        self, name: str, *, seconds: float = 10.0, wait: float | None = None, on_lost: OnLost = None
    ) -> AbstractAsyncContextManager[Lock]:
        """Hold a lock through a block, on a `lease` of so many seconds. First come, first served.

        Entering raises `LockTimeoutError` if the lock is not free within `wait` seconds.
        """
        return hold_lock(self, name, seconds, wait, on_lost)

    async def _execute(self, command: _requests.Command) -> Any:
        encoded = encode(command)
        _requests.check_transaction_size(len(encoded), "takes")
        try:
            return decode(await self._raft.execute(encoded))
        except raft.CommandError as error:
            raise _as_raised(error) from None

    async def _pages(self, prefix: str) -> AsyncIterator[Page]:
        page = await self.page(prefix)
        yield page
        while page.has_more:
            page = await self.page(prefix, after=page.entries[-1].key)
            yield page

    def _feed(self, key: str, is_prefix: bool, after: int | None) -> Feed:
        follow = _requests.Follow(key, not is_prefix, after or 0)
        if not is_prefix:
            encode(Get(key))  # An empty key is a mistake, though an empty prefix is none.
        feed = Feed(self._raft, follow, from_now=after is None)
        self._fetchers.add(feed.task)
        feed.task.add_done_callback(self._fetchers.discard)
        return feed


def _as_raised(error: raft.CommandError) -> Exception:
    return _FAILURES[error.kind](error.message) if error.kind in _FAILURES else error
