"""A node's own client, which reaches that node without a socket and the others like anyone."""

import asyncio
from collections.abc import Callable

from pared.raft.net._client import AsyncClient
from pared.raft.net._line import Channel
from pared.raft.net._reception import Reception
from pared.raft.net._tls import Certs
from pared.raft.net._wire import Ask, Tell


class OwnClient(AsyncClient):
    _role = "node"

    def __init__(
        self, reception: Reception, address: str, kind: str, certs: Certs, timeout: float
    ) -> None:
        super().__init__([address], kind=kind, certs=certs, timeout=timeout)
        self._reception = reception
        self._own_address = address
        self._loop = asyncio.get_running_loop()

    async def _connect(
        self, address: str, on_tell: Callable[[Tell], None], on_close: Callable[[], None]
    ) -> Channel:
        if address == self._own_address:
            return _Shortcut(self._reception, on_tell)
        return await super()._connect(address, on_tell, on_close)


class _Shortcut:
    def __init__(self, reception: Reception, on_tell: Callable[[Tell], None]) -> None:
        self.silent_ticks = 0
        self._reception = reception
        self._caller = _Caller(self._hear)
        self._on_tell: Callable[[Tell], None] | None = on_tell

    def send(self, ask: Ask) -> None:
        self._reception.serve(self._caller, ask)

    def close(self) -> None:
        self._on_tell = None
        self._reception.forget(self._caller)

    def _hear(self, tell: Tell) -> None:
        self.silent_ticks = 0
        if self._on_tell is not None:
            self._on_tell(tell)


class _Caller:
    def __init__(self, hear: Callable[[Tell], None]) -> None:
        self._hear = hear
        self._loop = asyncio.get_running_loop()

    def send(self, tell: Tell) -> None:
        # As from a socket, a reply never arrives in the middle of the client's or server's work.
        self._loop.call_soon(self._hear, tell)
