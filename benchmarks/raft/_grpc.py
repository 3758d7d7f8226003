"""Just enough HTTP/2 and protobuf to call etcd. A stock Python client would be the bottleneck."""

import asyncio
import struct
from collections import deque

_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
_END_STREAM = _ACK = 1
_END_HEADERS = 4
_FRAME = struct.Struct(">IBI")  # Size and type, flags, stream.
_MESSAGE = struct.Struct(">xI")
_FIRST_WINDOW, _MAX_WINDOW = 65_535, 2**31 - 1
_FIRST_DYNAMIC_INDEX = 62


def encode(*fields):
    """Return a protobuf message whose fields 1, 2, ... are these strings of under 128 bytes."""
    return b"".join(bytes([n << 3 | 2, len(data)]) + data for n, data in enumerate(fields, 1))


def decode(message):
    """Return the last value of each field of a protobuf message of integers and strings."""
    fields, position = {}, 0
    while position < len(message):
        tag, position = _varint(message, position)
        value, position = _varint(message, position)
        if tag & 7 == 2:
            value, position = message[position : position + value], position + value
        fields[tag >> 3] = value
    return fields


def _varint(data, position):
    value = shift = 0
    while data[position] & 128:
        value, shift, position = value | (data[position] & 127) << shift, shift + 7, position + 1
    return value | data[position] << shift, position + 1


def _frame(kind, flags, stream, payload):
    return _FRAME.pack(len(payload) << 8 | kind, flags, stream) + payload


class Channel(asyncio.Protocol):
    """Calls of one method. A callback gets the reply, or None if the call failed."""

    def __init__(self, method):
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":path": f"/etcdserverpb.{method}",
            ":authority": "127.0.0.1",
            "content-type": "application/grpc",
            "te": "trailers",
        }
        # As in a stock client, the first call spells the headers out and later ones refer to it.
        self._headers = b"".join(
            b"\x40%c%b%c%b" % (len(name), name.encode(), len(value), value.encode())
            for name, value in headers.items()
        )
        self._indexed = bytes(128 | _FIRST_DYNAMIC_INDEX + n for n in reversed(range(len(headers))))
        self._callbacks, self._replies = {}, {}
        self._unsent = deque()
        self._stream, self._window = -1, _FIRST_WINDOW
        self._unread = b""
        self._is_reading = False
        self._output = [
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
            _frame(_SETTINGS, 0, 0, b""),
            _frame(_WINDOW_UPDATE, 0, 0, (_MAX_WINDOW - _FIRST_WINDOW).to_bytes(4)),
        ]

    def connection_made(self, transport):
        self.transport = transport

    def call(self, request, callback):
        self._unsent.append((_MESSAGE.pack(len(request)) + request, callback))
        if not self._is_reading:  # Calls that replies give rise to leave in one write.
            self._flush()

    async def ask(self, request):
        reply = asyncio.get_running_loop().create_future()
        self.call(request, lambda answer: reply.done() or reply.set_result(answer))
        return await reply

    def data_received(self, data):
        data, start = self._unread + data, 0
        self._is_reading = True
        while start + _FRAME.size <= len(data):
            size_and_kind, flags, stream = _FRAME.unpack_from(data, start)
            end = start + _FRAME.size + (size_and_kind >> 8)
            if end > len(data):
                break
            self._on_frame(size_and_kind & 255, flags, stream, data[start + _FRAME.size : end])
            start = end
        self._unread, self._is_reading = data[start:], False
        self._flush()

    def _on_frame(self, kind, flags, stream, payload):
        if kind == _DATA:
            self._replies[stream] = payload[_MESSAGE.size :]  # Small replies fill one frame.
        elif kind == _RESET or (kind == _HEADERS and flags & _END_STREAM):
            if callback := self._callbacks.pop(stream, None):
                callback(self._replies.pop(stream, None))
        elif kind in (_SETTINGS, _PING) and not flags & _ACK:
            self._output.append(_frame(kind, _ACK, 0, payload if kind == _PING else b""))
        elif kind == _WINDOW_UPDATE and stream == 0:
            self._window += int.from_bytes(payload)

    def _flush(self):
        while self._unsent and len(self._unsent[0][0]) <= self._window:
            message, callback = self._unsent.popleft()
            self._window -= len(message)
            self._stream += 2
            self._callbacks[self._stream] = callback
            self._output.append(_frame(_HEADERS, _END_HEADERS, self._stream, self._headers))
            self._output.append(_frame(_DATA, _END_STREAM, self._stream, message))
            self._headers = self._indexed
        if self._output:
            self.transport.write(b"".join(self._output))
            self._output.clear()
