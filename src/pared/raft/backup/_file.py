"""The backup file: a state machine's pieces between a header and a digest."""

import hashlib
import os
import struct
from collections.abc import AsyncIterable, Iterator
from pathlib import Path
from typing import BinaryIO

from pared._atomic import replacing
from pared._errors import InputError

VERSION = 1

_MAGIC = b"paredbak"
_HEADER = struct.Struct("<8sI")
_SIZE = struct.Struct("<Q")
_DIGEST_BYTES = hashlib.sha256().digest_size
_BLOCK_BYTES = 1 << 20


async def save_backup(
    path: str | os.PathLike[str], kind: str, pieces: AsyncIterable[bytes], *, replace: bool = False
) -> None:
    """Write what `AsyncClient.backup` returns to a file, which appears whole or not at all."""
    digest = hashlib.sha256()
    with replacing(path) as file:

        def write(data: bytes) -> None:
            digest.update(data)
            file.write(data)

        os.fchmod(file.fileno(), 0o600)  # As private as the data directory.
        write(_HEADER.pack(_MAGIC, VERSION) + _sized(kind.encode()))
        async for piece in pieces:
            write(_sized(piece))
        file.write(digest.digest())
        if not replace and Path(path).exists():
            raise InputError(f"{path} exists. Choose another name.")


class Backup:
    """A backup file that has been checked from end to end. `kind` is its state machine's."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._end = self.path.stat().st_size - _DIGEST_BYTES
        with self.path.open("rb") as file:
            self._check(file)
            file.seek(_HEADER.size)
            self.kind = self._read_piece(file).decode(errors="replace")
            self._start = file.tell()

    def pieces(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(self._start)
            while file.tell() < self._end:
                yield self._read_piece(file)

    def _check(self, file: BinaryIO) -> None:
        header = file.read(_HEADER.size)
        if not header.startswith(_MAGIC):
            raise InputError(f"{self.path} is not a file that `pared cluster backup` wrote.")
        digest = hashlib.sha256(header)
        for start in range(_HEADER.size, self._end, _BLOCK_BYTES):
            digest.update(file.read(min(_BLOCK_BYTES, self._end - start)))
        if file.read() != digest.digest():
            raise self._damage()
        # Every version ends in this digest, so damage is never taken for a later version.
        if (version := _HEADER.unpack(header)[1]) != VERSION:
            raise InputError(
                f"{self.path} has format version {version}, and this release of pared reads "
                f"version {VERSION}. Upgrade pared."
            )

    def _read_piece(self, file: BinaryIO) -> bytes:
        (size,) = _SIZE.unpack(file.read(_SIZE.size))
        if size > self._end - file.tell():
            raise self._damage()
        return file.read(size)

    def _damage(self) -> InputError:
        return InputError(f"{self.path} is damaged or cut short. Restore from another copy.")


def _sized(piece: bytes) -> bytes:
    return _SIZE.pack(len(piece)) + piece
