"""Sending the calls of a `Replicated` class to its cluster, from async or blocking code."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from pared.raft.net._addresses import DEFAULT_ADDRESS
from pared.raft.net._client import AsyncClient
from pared.raft.net._errors import CommandError
from pared.raft.net._loop_thread import LoopThread
from pared.raft.net._tls import Certs
from pared.raft.replicated import Call, Calls, Replicated, kind_of, stand_in

Instance = TypeVar("Instance", bound=Replicated)


class Remote:
    """The route of an instance's calls. They are awaited or, given a `thread`, they block."""

    def __init__(self, cls: type[Replicated], client: Callable[[], AsyncClient]) -> None:
        self._calls = Calls(cls)
        self._client = client
        self.thread: LoopThread | None = None

    def __call__(self, call: Call) -> Any:
        # Encoded now, so that a later change to an argument changes nothing.
        sending: Any = self._send(self._client(), self._calls.encode(call), call.is_command)
        sending.__qualname__ = call.method.__qualname__  # For "was never awaited".
        return sending if self.thread is None else self.thread.run(sending)

    async def _send(self, client: AsyncClient, encoded: bytes, is_command: bool) -> Any:
        answer = await (client.execute(encoded) if is_command else client.query(encoded))
        value, failure = self._calls.outcome(answer)
        if failure is None:
            return value
        # A coroutine cannot raise StopIteration.
        is_raisable = value is not None and not isinstance(value, StopIteration)
        raise value if is_raisable else CommandError(failure.kind, failure.message)


class Connected(Generic[Instance]):
    """What `connect` returns."""

    def __init__(self, cls: type[Instance], client: AsyncClient) -> None:
        self._client = client
        self._remote = Remote(cls, lambda: client)
        self._instance = stand_in(cls, self._remote)

    async def __aenter__(self) -> Instance:
        return self._instance

    async def __aexit__(self, *exception: object) -> None:
        await self._client.close()

    def __enter__(self) -> Instance:
        self._remote.thread = self._thread = LoopThread()
        return self._instance

    def __exit__(self, *exception: object) -> None:
        with contextlib.closing(self._thread):
            self._thread.run(self._client.close())


def connect(
    cls: type[Instance],
    addresses: str | Iterable[str] = DEFAULT_ADDRESS,
    *,
    certs: Certs = None,
    timeout: float = 10.0,
) -> Connected[Instance]:
    """Use a `Replicated` class from a program that is no member of its cluster.

    `with` or `async with` gives an object that has its commands and queries, but not its state.
    The other parameters are those of `AsyncClient`.
    """
    return Connected(cls, AsyncClient(addresses, kind=kind_of(cls), certs=certs, timeout=timeout))
