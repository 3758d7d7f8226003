"""uvicorn, with bounds on what callers can hold before they have shown any token."""

import asyncio
import contextlib
import resource
import socket
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_CONNECTIONS = 4096
MAX_HEADER_BYTES = 64 * 1024
MAX_PIPELINED = 1024
PATIENCE_SECONDS = 65.0  # Proxies commonly keep an idle connection for 60 s.
_HANDSHAKE_SECONDS = 10.0
_ACCEPTS_PER_TURN = 64


class HttpServer(uvicorn.Server):
    """Accepts for itself: uvicorn takes any number of sockets, and counts none until after TLS."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        self._greetings: set[asyncio.Task[None]] = set()
        # The other half of the descriptors is for the Raft log and the peers.
        self._room = min(MAX_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)

    def capture_signals(self) -> contextlib.nullcontext[None]:  # type: ignore[override]
        """Whoever runs the node decides when it stops."""
        return contextlib.nullcontext()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        self._listener.setblocking(False)
        self._loop.add_reader(self._listener, self._accept)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._loop.remove_reader(self._listener)
        for greeting in self._greetings:
            greeting.cancel()
        await asyncio.gather(*self._greetings, return_exceptions=True)
        await super().shutdown([self._listener])

    def _accept(self) -> None:
        with contextlib.suppress(OSError):  # Nobody else is waiting, or one has left again.
            for _ in range(_ACCEPTS_PER_TURN):
                connection, _ = self._listener.accept()
                if len(self._greetings) + len(self.server_state.connections) >= self._room:
                    connection.close()
                else:
                    greeting = self._loop.create_task(self._greet(connection))
                    self._greetings.add(greeting)
                    greeting.add_done_callback(self._greetings.discard)

    async def _greet(self, connection: socket.socket) -> None:
        tls = self.config.ssl
        with contextlib.suppress(OSError):
            await self._loop.connect_accepted_socket(
                lambda: _Protocol(self.config, self.server_state, {}),
                connection,
                ssl=tls,
                ssl_handshake_timeout=_HANDSHAKE_SECONDS if tls else None,
            )


class _Protocol(HttpToolsProtocol):
    """By itself it would keep headers of any size, and wait for ever for a request or its end."""

    _header_bytes: int | None = 0  # None inside a body.
    _has_moved = _is_last_request = False
    _unsent_bytes = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._watch = self.loop.call_later(PATIENCE_SECONDS, self._drop_if_stalled)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._header_bytes is None:
            self._has_moved |= not self.cycle.response_complete
        elif self._header_bytes > MAX_HEADER_BYTES:
            return self.send_400_response("The headers are too large.")
        else:
            self._header_bytes += len(data)
        if len(self.pipeline) > MAX_PIPELINED:
            return self.transport.abort()
        return super().data_received(data)

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._header_bytes, self._has_moved = None, True
        # Closing after an early refusal would reset a caller who is still sending, and lose it.
        self._is_last_request, self.cycle.keep_alive = not self.cycle.keep_alive, True

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        if self._is_last_request:
            self.shutdown()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        """Spare each request uvicorn's own timer, since ours is running anyway."""
        self._has_moved = True
        if self.pipeline:
            super().on_response_complete()
        elif self.flow.read_paused and not self.transport.is_closing():
            self.flow.resume_reading()

    def _drop_if_stalled(self) -> None:
        cycle, unsent_bytes = self.cycle, self.transport.get_write_buffer_size()
        is_our_turn = cycle and not (cycle.more_body or cycle.response_complete or unsent_bytes)
        if is_our_turn or self._has_moved or unsent_bytes != self._unsent_bytes:
            self._has_moved, self._unsent_bytes = False, unsent_bytes
            self._watch = self.loop.call_later(PATIENCE_SECONDS, self._drop_if_stalled)
        else:
            self.transport.abort()
