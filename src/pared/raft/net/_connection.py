"""Frames over a socket: four bytes of length, then MessagePack."""

import asyncio
import logging
import ssl
import struct
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import msgspec

from pared.raft.net._addresses import check_address, split_address
from pared.raft.net._errors import RefusedError
from pared.raft.net._wire import Hello, Welcome

MAX_GREETING_BYTES = 4096
MAX_FRAME_BYTES = 256 << 20

_LENGTH = struct.Struct(">I")
_encode = msgspec.msgpack.Encoder().encode
_log = logging.getLogger("pared.raft")

Frame = TypeVar("Frame")


class _Scratch(threading.local):
    """All of a loop's connections read into one buffer, so that a read allocates nothing."""

    def __init__(self) -> None:
        self.buffer = memoryview(bytearray(256 << 10))


_scratch = _Scratch()


class Connection(asyncio.BufferedProtocol):
    """Await `greeting`, and then `listen`. A frame that is malformed or too long closes it.

    Attributes
    ----------
    silent_ticks
        Set to 0 whenever bytes arrive. Its owner counts it up.
    after_frames
        Called when the frames of one read have all been delivered.
    holds_back
        Whether to stop reading while the other end is not reading what we write.
    """

    def __init__(self, greeting: type[Hello] | type[Welcome]) -> None:
        self.greeting: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self.silent_ticks = 0
        self.after_frames: Callable[[], None] | None = None
        self.holds_back = False
        self._decode: Callable[[memoryview], Any] = msgspec.msgpack.Decoder(greeting).decode
        self._on_frame: Callable[[Any], None] | None = self._on_greeting
        self._on_close: Callable[[], None] | None = None
        self._max_bytes = MAX_GREETING_BYTES
        self._unparsed = bytearray()
        self._is_lost = False

    @property
    def buffered_bytes(self) -> int:
        return 0 if self._is_lost else len(self._unparsed) + self._transport.get_write_buffer_size()

    @property
    def certificate(self) -> dict[str, Any] | None:
        return cast("dict[str, Any] | None", self._transport.get_extra_info("peercert"))

    def listen(
        self,
        decode: Callable[[memoryview], Frame],
        on_frame: Callable[[Frame], None],
        on_close: Callable[[], None],
        max_bytes: int = MAX_FRAME_BYTES,
    ) -> None:
        if self._is_lost:
            asyncio.get_running_loop().call_soon(on_close)
            return
        self._decode, self._max_bytes = decode, max_bytes
        self._on_frame, self._on_close = on_frame, on_close
        self._transport.resume_reading()
        self._parse_kept()

    def send(self, frame: msgspec.Struct) -> None:
        if not self._transport.is_closing():
            payload = _encode(frame)
            self._transport.write(_LENGTH.pack(len(payload)) + payload)

    def close(self) -> None:
        """Close at once. What the system has already taken is still sent."""
        self._on_frame = None
        self.greeting.cancel()
        if not self._is_lost:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._is_lost, self._on_frame = True, None
        if not self.greeting.done():
            self.greeting.set_result(None)
        if self._on_close is not None:
            on_close, self._on_close = self._on_close, None
            on_close()

    def pause_writing(self) -> None:
        if self.holds_back:
            self._transport.pause_reading()

    def resume_writing(self) -> None:
        if self.holds_back:
            self._transport.resume_reading()

    def get_buffer(self, sizehint: int) -> memoryview:
        return _scratch.buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.silent_ticks = 0
        received = _scratch.buffer[:nbytes]
        if self._unparsed:
            self._unparsed += received
            self._parse_kept()
        elif (end := self._parse(received)) < nbytes:
            self._unparsed += received[end:]

    def _on_greeting(self, greeting: object) -> None:
        self._on_frame = None
        self._transport.pause_reading()
        if not self.greeting.done():
            self.greeting.set_result(greeting)

    def _parse_kept(self) -> None:
        if end := self._parse(memoryview(self._unparsed)):
            self._unparsed = self._unparsed[end:]

    def _parse(self, data: memoryview) -> int:
        """Deliver the whole frames in `data`, and return where they end."""
        start = 0
        while self._on_frame is not None and len(data) - start >= _LENGTH.size:
            [size] = _LENGTH.unpack_from(data, start)
            end = start + _LENGTH.size + size
            if size > self._max_bytes:
                self._refuse(f"a frame of {size:,} bytes, over the limit of {self._max_bytes:,}")
            elif end > len(data):
                break
            else:
                try:
                    frame = self._decode(data[start + _LENGTH.size : end])
                except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                    self._refuse(f"a malformed frame ({str(error)[:200]!r})")
                else:
                    self._on_frame(frame)
                    start = end
        if start and self.after_frames is not None:
            self.after_frames()
        return start

    def _refuse(self, found: str) -> None:
        # Whatever scans ports sends garbage, so only those who greeted us are worth a warning.
        level = logging.WARNING if self.greeting.done() else logging.DEBUG
        _log.log(level, "%s sent %s.", self._transport.get_extra_info("peername"), found)
        self._on_frame = None
        self._transport.abort()


async def dial(
    address: str, tls: ssl.SSLContext | None, hello: Hello
) -> tuple[Connection, Welcome]:
    """Connect and greet, or raise `RefusedError` or `OSError`."""
    check_address(address, has_tls=tls is not None)
    try:
        _, connection = await asyncio.get_running_loop().create_connection(
            lambda: Connection(Welcome), *split_address(address), ssl=tls
        )
    except ssl.SSLCertVerificationError as error:
        raise RefusedError(
            f"{address} has no node's certificate from our authority: {error.verify_message}."
        ) from error
    try:
        connection.send(hello)
        welcome: Welcome | None = await connection.greeting
        if welcome is None:
            raise ConnectionError("it hung up, so it is no pared node or needs other --certs")
        if welcome.refusal is not None:
            raise RefusedError(f"{address} refused: {welcome.refusal}")
    except BaseException:
        connection.close()
        raise
    return connection, welcome


def trouble_with(address: str, error: OSError | RefusedError) -> str:
    """Return why dialling failed, as the end of a sentence."""
    if isinstance(error, RefusedError):
        return str(error).removesuffix(".")
    if isinstance(error, ConnectionRefusedError):
        return f"nothing listens at {address}"
    if isinstance(error, TimeoutError):
        return f"{address} does not answer"
    return f"{address}: {str(error) or 'it hung up, so it may not use TLS'}"
