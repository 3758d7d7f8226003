"""One file of the log: a frame for each sync, and a seal behind the last.

A frame is written only when all before it are synced, and a seal only when the frame before it
is. So a bad frame with any sound header behind it had been synced, and is damage. One with
nothing behind it is a torn write, on which nothing can have depended.
"""

import struct
import zlib

from pared.raft.storage._disk import Disk
from pared.raft.storage._errors import DamagedError
from pared.raft.storage._files import (
    PREAMBLE_BYTES,
    check_preamble,
    numbered_name,
    preamble,
    write_whole,
)

SUFFIX = ".log"

_MAGIC = b"paredlog"
_MARK = b"\xf7frm"
_HEADER = struct.Struct("<4sIII")  # The mark, the payload's size and checksum, its own checksum.
_PLACED = struct.Struct("<QQQII")  # What the header's checksum covers.


class Segment:
    """Call `create` or `read` first."""

    def __init__(self, disk: Disk, incarnation: int, number: int) -> None:
        self._disk = disk
        self._incarnation = incarnation
        self.number = number
        self.name = numbered_name(number, SUFFIX)
        self.end = PREAMBLE_BYTES  # Of the last frame.
        self._allocated_bytes = 0
        self._unsealed: bytes | None = None

    def create(self, payload: bytes) -> None:
        frame = self._frame(self.end, payload)
        self.end += len(frame)
        write_whole(self._disk, self.name, preamble(_MAGIC) + frame + self._frame(self.end, b""))

    def append(self, payload: bytes, spare_bytes: int) -> None:
        """Write a frame over the seal, sync it, and seal it."""
        frame = self._frame(self.end, payload)
        end = self.end + len(frame)
        self._disk.write(self.name, self.end, frame)
        if end + _HEADER.size > self._allocated_bytes:
            # A sync is faster when it need not also record that the file has grown.
            self._disk.write(self.name, end, bytes(spare_bytes))
            self._allocated_bytes = end + spare_bytes
        self._disk.sync(self.name)
        self.end = end
        self._write_seal(end)

    def close(self) -> None:
        """Make the frames and their seal durable, and cut off whatever follows."""
        if self._unsealed is not None:
            # After a failed sync, the system can show data that it will never write by itself.
            frame_offset = self.end - _HEADER.size - len(self._unsealed)
            self._disk.write(self.name, frame_offset, self._frame(frame_offset, self._unsealed))
            self._disk.sync(self.name)
        self._write_seal(self.end)
        self._disk.truncate(self.name, self.end + _HEADER.size)
        self._disk.sync(self.name)

    def mark_continued(self) -> None:
        """Add a second seal, so that the loss of the next segment does not go unnoticed."""
        self._write_seal(self.end + _HEADER.size)
        self._disk.sync(self.name)

    def read(self, *, is_last: bool) -> list[tuple[int, bytes]]:
        """Return the offset and payload of each frame, leaving out a torn one at the log's end."""
        check_preamble(self._disk, self.name, _MAGIC)
        data = self._disk.read(self.name, 0, self._disk.size(self.name))
        frames = []
        while payload := self._payload_at(data, self.end):
            frames.append((self.end, payload))
            self.end += _HEADER.size + len(payload)
        is_sealed = payload is not None
        is_followed = is_last and self._has_header_after(data, self.end)
        if not frames or (not is_sealed and (is_followed or not is_last)):
            raise self.damage(self.end, "a record that had been synced fails its checksum")
        if not is_last and len(data) > self.end + 2 * _HEADER.size:
            raise self.damage(self.end, "an old seal stands where a record had been synced")
        if is_followed:
            raise self.damage(self.end, "the log went on from here, in a file that is missing")
        self._unsealed = None if is_sealed else frames[-1][1]
        return frames

    def damage(self, offset: int, found: str) -> DamagedError:
        return DamagedError(self._disk.path(self.name), offset, found)

    def _write_seal(self, offset: int) -> None:
        self._disk.write(self.name, offset, self._frame(offset, b""))

    def _frame(self, offset: int, payload: bytes) -> bytes:
        return self._header(offset, len(payload), zlib.crc32(payload)) + payload

    def _header(self, offset: int, size: int, checksum: int) -> bytes:
        # A header is sound in its own place only, so a copy of one inside a command is not.
        placed = _PLACED.pack(self._incarnation, self.number, offset, size, checksum)
        return _HEADER.pack(_MARK, size, checksum, zlib.crc32(placed))

    def _header_at(self, data: bytes, offset: int) -> tuple[int, int] | None:
        if offset + _HEADER.size > len(data):
            return None
        _, size, checksum, _ = _HEADER.unpack_from(data, offset)
        is_sound = data.startswith(self._header(offset, size, checksum), offset)
        return (size, checksum) if is_sound else None

    def _payload_at(self, data: bytes, offset: int) -> bytes | None:
        header = self._header_at(data, offset)
        if header is None:
            return None
        start = offset + _HEADER.size
        payload = data[start : start + header[0]]
        return payload if (len(payload), zlib.crc32(payload)) == header else None

    def _has_header_after(self, data: bytes, offset: int) -> bool:
        while (offset := data.find(_MARK, offset + 1)) != -1:
            if self._header_at(data, offset) is not None:
                return True
        return False
