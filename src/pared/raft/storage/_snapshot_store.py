"""Snapshots on disk. Each is written under another name, and appears whole or not at all.

The content is a series of pieces, each after its length. It is stored in blocks with a checksum
each, so that any part can be verified before it is sent to a follower.
"""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator

import msgspec

from pared.raft.core import Configuration, InstallSnapshot, Snapshot
from pared.raft.storage import _files
from pared.raft.storage._disk import Disk
from pared.raft.storage._errors import DamagedError
from pared.raft.storage._files import CHECKSUM, CHECKSUM_BYTES, PARTIAL, PREAMBLE_BYTES

SUFFIX = ".snapshot"

_MAGIC = b"paredsnp"
_LENGTH = struct.Struct("<Q")
_TRAILER = struct.Struct("<QQ")  # The sizes of a block and of the description.

# One sync of a whole large file would hold up the log's syncs on the same device.
_MAX_UNSYNCED_BYTES = 1 << 20
# A megabyte in one call would keep a core from the log for milliseconds.
_WRITE_BYTES = 64 << 10

Pace = Callable[[Iterable[bytes], bool], Iterator[bytes]]


def at_full_speed(pieces: Iterable[bytes], is_awaited: bool) -> Iterator[bytes]:
    return iter(pieces)


class SnapshotStore:
    """Keeps the newest snapshot. Call from one thread at a time, which need not be the log's.

    Pieces pass through `pace` on their way in and out, so that a runtime can slow them down.
    """

    def __init__(self, disk: Disk, block_bytes: int, pace: Pace = at_full_speed) -> None:
        self._pace = pace
        self._disk = disk
        self._block_bytes = block_bytes
        self._incoming: _Writer | None = None

    def newest(self) -> Snapshot | None:
        indexes = _files.numbers(self._disk, SUFFIX)
        return _Reader(self._disk, indexes[-1]).snapshot if indexes else None

    def save(
        self, index: int, term: int, configuration: Configuration, pieces: Iterable[bytes]
    ) -> Snapshot:
        writer = _Writer(self._disk, "own" + PARTIAL, self._block_bytes)
        gathered = bytearray()
        for piece in self._pace(pieces, False):
            gathered += _LENGTH.pack(len(piece)) + piece
            if len(gathered) >= _WRITE_BYTES:
                writer.write(gathered)
                gathered = bytearray()
        writer.write(gathered)
        snapshot = Snapshot(index, term, configuration, writer.size_bytes, writer.checksum)
        writer.finish(snapshot)
        return snapshot

    def receive(self, chunk: InstallSnapshot) -> None:
        """Store the next chunk of a leader's snapshot. With the last, it becomes our newest."""
        if chunk.offset == 0:
            self._incoming = _Writer(self._disk, "incoming" + PARTIAL, self._block_bytes)
        writer = self._incoming
        assert writer is not None, "the core hands out chunks in order"
        writer.write(chunk.data)
        if chunk.is_last:
            self._incoming = None
            writer.finish(chunk.snapshot)

    def read_chunk(self, snapshot: Snapshot, offset: int) -> bytes:
        """Return the content from `offset` to the end of its block."""
        reader = _Reader(self._disk, snapshot.index)
        number, skipped = divmod(offset, reader.block_bytes)
        return reader.block(number)[skipped:]

    def pieces(self, snapshot: Snapshot) -> Iterator[bytes]:
        """Yield the pieces that were saved, holding little more than one in memory."""
        return self._pace(self._read_pieces(snapshot), True)

    def _read_pieces(self, snapshot: Snapshot) -> Iterator[bytes]:
        buffer = bytearray()
        for block in _Reader(self._disk, snapshot.index).blocks():
            buffer += block
            while len(buffer) >= _LENGTH.size:
                end = _LENGTH.size + _LENGTH.unpack_from(buffer)[0]
                if len(buffer) < end:
                    break
                yield bytes(buffer[_LENGTH.size : end])
                del buffer[:end]


class _Writer:
    def __init__(self, disk: Disk, name: str, block_bytes: int) -> None:
        self._disk = disk
        self._name = name
        self._block_bytes = block_bytes
        self._block_checksum = 0
        self._offset = self._synced_offset = 0
        self.size_bytes = 0
        self.checksum = 0
        self._append(_files.preamble(_MAGIC))

    def write(self, data: bytes | bytearray) -> None:
        self.checksum = zlib.crc32(data, self.checksum)
        rest = memoryview(data)
        while part := bytes(rest[: self._block_bytes - self.size_bytes % self._block_bytes]):
            rest = rest[len(part) :]
            self._append(part)
            self.size_bytes += len(part)
            self._block_checksum = zlib.crc32(part, self._block_checksum)
            if self.size_bytes % self._block_bytes == 0:
                self._end_block()

    def finish(self, snapshot: Snapshot) -> None:
        """Publish the file, and remove the snapshots that it replaces."""
        disk = self._disk
        if self.checksum != snapshot.checksum:
            raise DamagedError(disk.path(self._name), 0, "the snapshot fails its leader's checksum")
        if self.size_bytes % self._block_bytes:
            self._end_block()
        description = msgspec.msgpack.encode(snapshot)
        trailer = _TRAILER.pack(self._block_bytes, len(description))
        self._append(_files.checksummed(description) + _files.checksummed(trailer))
        disk.truncate(self._name, self._offset)  # An abandoned transfer may have been longer.
        _files.publish(disk, self._name, _files.numbered_name(snapshot.index, SUFFIX))
        for index in _files.numbers(disk, SUFFIX)[:-1]:
            disk.remove(_files.numbered_name(index, SUFFIX))

    def _end_block(self) -> None:
        self._append(CHECKSUM.pack(self._block_checksum))
        self._block_checksum = 0

    def _append(self, data: bytes) -> None:
        self._disk.write(self._name, self._offset, data)
        self._offset += len(data)
        if self._offset - self._synced_offset >= _MAX_UNSYNCED_BYTES:
            self._disk.sync(self._name)
            self._synced_offset = self._offset


class _Reader:
    def __init__(self, disk: Disk, index: int) -> None:
        self._disk = disk
        self._name = _files.numbered_name(index, SUFFIX)
        _files.check_preamble(disk, self._name, _MAGIC)
        trailer_offset = max(disk.size(self._name) - _TRAILER.size - CHECKSUM_BYTES, 0)
        sizes: tuple[int, ...] = _TRAILER.unpack(self._read(trailer_offset, _TRAILER.size))
        self.block_bytes, description_bytes = sizes
        offset = max(trailer_offset - CHECKSUM_BYTES - description_bytes, 0)
        self.snapshot = msgspec.msgpack.decode(self._read(offset, description_bytes), type=Snapshot)

    def block(self, number: int) -> bytes:
        size = min(self.block_bytes, self.snapshot.size_bytes - number * self.block_bytes)
        return self._read(PREAMBLE_BYTES + number * (self.block_bytes + CHECKSUM_BYTES), size)

    def blocks(self) -> Iterator[bytes]:
        checksum = 0
        for start in range(0, self.snapshot.size_bytes, self.block_bytes):
            block = self.block(start // self.block_bytes)
            checksum = zlib.crc32(block, checksum)
            is_last = start + len(block) == self.snapshot.size_bytes
            if is_last and checksum != self.snapshot.checksum:
                found = "the blocks are not those of this snapshot"
                raise DamagedError(self._disk.path(self._name), PREAMBLE_BYTES, found)
            yield block

    def _read(self, offset: int, size: int) -> bytes:
        return _files.read_checksummed(self._disk, self._name, offset, size)
