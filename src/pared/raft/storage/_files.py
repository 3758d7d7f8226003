"""What all stored files share: a preamble with the version, and appearing whole or not at all."""

import struct
import zlib

from pared.raft.storage._disk import Disk
from pared.raft.storage._errors import DamagedError, StorageError

VERSION = 1
PARTIAL = ".raft-partial"

CHECKSUM = struct.Struct("<I")
_PREAMBLE = struct.Struct("<8sI")
CHECKSUM_BYTES = CHECKSUM.size
PREAMBLE_BYTES = _PREAMBLE.size + CHECKSUM_BYTES


def checksummed(data: bytes) -> bytes:
    return data + CHECKSUM.pack(zlib.crc32(data))


def read_checksummed(disk: Disk, name: str, offset: int, size: int) -> bytes:
    """Return `size` bytes, having compared them with the checksum that follows."""
    stored = disk.read(name, offset, size + CHECKSUM_BYTES)
    data = stored[:size]
    if stored[size:] != CHECKSUM.pack(zlib.crc32(data)):
        raise DamagedError(disk.path(name), offset, "the data there fails its checksum")
    return data


def preamble(magic: bytes) -> bytes:
    return checksummed(_PREAMBLE.pack(magic, VERSION))


def check_preamble(disk: Disk, name: str, magic: bytes) -> None:
    found, version = _PREAMBLE.unpack(read_checksummed(disk, name, 0, _PREAMBLE.size))
    if found != magic:
        raise DamagedError(disk.path(name), 0, "the file is not of the kind that its name says")
    if version != VERSION:
        raise StorageError(
            f"{disk.path(name)} has format version {version}, and this release of pared reads "
            f"version {VERSION}. Upgrade pared."
        )


def publish(disk: Disk, partial: str, name: str) -> None:
    """Give a finished file its name, durably."""
    disk.sync(partial)
    disk.rename(partial, name)
    disk.sync_directory()


def write_whole(disk: Disk, name: str, data: bytes) -> None:
    disk.write(name + PARTIAL, 0, data)
    publish(disk, name + PARTIAL, name)


def numbered_name(number: int, suffix: str) -> str:
    return f"{number:020d}{suffix}"


def numbers(disk: Disk, suffix: str) -> list[int]:
    """Return, in order, the numbers of the files that `numbered_name` named."""
    stems = [name.removesuffix(suffix) for name in disk.names() if name.endswith(suffix)]
    return [int(stem) for stem in stems if len(stem) == 20 and stem.isdecimal()]
