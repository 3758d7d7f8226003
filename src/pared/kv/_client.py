"""The store's client for code that blocks: `AsyncClient`, run in a thread."""

import asyncio
import contextlib
import functools
import os
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from pared.kv._async_client import AsyncClient
from pared.kv._node import StoreNode
from pared.kv._watch import Feed, Watch
from pared.raft.net import DEFAULT_ADDRESS, LoopThread

Given = ParamSpec("Given")
Result = TypeVar("Result")


def _blocking(
    method: Callable[Concatenate[AsyncClient, Given], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate["Client", Given], Result]:
    @functools.wraps(method)
    def call(self: "Client", /, *arguments: Given.args, **named: Given.kwargs) -> Result:
        return self._thread.run(method(self._async, *arguments, **named))

    return call


def _blocking_context(
    method: Callable[Concatenate[AsyncClient, Given], AbstractAsyncContextManager[Result]],
) -> Callable[Concatenate["Client", Given], AbstractContextManager[Result]]:
    @contextlib.contextmanager
    @functools.wraps(method)
    def enter(self: "Client", /, *arguments: Given.args, **named: Given.kwargs) -> Iterator[Result]:
        # After Ctrl-C, leaving waits for the entry to be undone, or undoes one that got through.
        entered, in_turn = contextlib.AsyncExitStack(), asyncio.Lock()

        async def arrive() -> Result:
            async with in_turn:
                return await entered.enter_async_context(method(self._async, *arguments, **named))

        async def leave(*error: Any) -> bool | None:
            async with in_turn:
                return await entered.__aexit__(*error)

        with contextlib.ExitStack() as stack:
            stack.push(lambda *error: self._thread.run(leave(*error)))
            yield self._thread.run(arrive())

    return enter


class Client:
    """The methods of `AsyncClient`, blocking. Threads may share one, and then share its batches.

    Examples
    --------
    >>> with StoreNode("data", listen="127.0.0.1:0") as node, Client(node) as kv:
    ...     kv.compare_and_swap("owner", None, b"me"), kv.get("owner")
    (True, b'me')
    """

    def __init__(
        self,
        addresses: str | Iterable[str] | StoreNode = DEFAULT_ADDRESS,
        *,
        certs: str | os.PathLike[str] | None = None,
        timeout: float = 10.0,
    ) -> None:
        if isinstance(addresses, StoreNode):  # Its own client belongs to its own event loop.
            addresses = addresses.address
        self._async = AsyncClient(addresses, certs=certs, timeout=timeout)
        self._thread = LoopThread()
        self._closing = contextlib.ExitStack()
        self._closing.callback(self._thread.close)
        self._closing.callback(lambda: self._thread.run(self._async.close()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End all watches, and hang up."""
        self._closing.close()

    get = _blocking(AsyncClient.get)
    entry = _blocking(AsyncClient.entry)
    put = _blocking(AsyncClient.put)
    delete = _blocking(AsyncClient.delete)
    increment = _blocking(AsyncClient.increment)
    compare_and_swap = _blocking(AsyncClient.compare_and_swap)
    transaction = _blocking(AsyncClient.transaction)
    page = _blocking(AsyncClient.page)
    list = _blocking(AsyncClient.list)
    grant = _blocking(AsyncClient.grant)
    renew = _blocking(AsyncClient.renew)
    revoke = _blocking(AsyncClient.revoke)
    lease = _blocking_context(AsyncClient.lease)
    lock = _blocking_context(AsyncClient.lock)

    def watch(self, key: str, *, prefix: bool = False, after: int | None = None) -> Watch:
        """As `AsyncClient.watch`. The watch is in place when this returns."""

        async def start() -> Feed:
            feed = self._async._feed(key, prefix, after)
            await feed.started()
            return feed

        return Watch(self._thread.run(start()), self._thread)
