"""A real directory, on Linux or macOS."""

import contextlib
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, Self, TypeVar

from pared._atomic import sync_folder
from pared.callables import noncopyable
from pared.raft.storage._errors import StorageError

_LOCK = "lock"

# Freeing a snapshot and its log in one go keeps a core and the file system's journal from the log.
_FREED_BYTES = 2 << 20
_FREEING_PAUSE_SECONDS = 0.003

Result = TypeVar("Result")


@noncopyable  # Closing a copy would unlock the directory under the original.
class FileDisk:
    """A `Disk` on a directory, which it creates if need be and keeps locked until it is closed."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        import filelock  # It would be a tenth of the time of a client's command.

        self._directory = Path(directory).absolute()
        self._descriptors: dict[str, int] = {}
        self._freeing = ThreadPoolExecutor(1, "pared-freeing")
        _create_durably(self._directory)
        self._lock = filelock.FileLock(self._directory / _LOCK, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise StorageError(
                f"{directory} is in use by another server. Stop it, or choose another directory."
            ) from None

    def close(self) -> None:
        for name in list(self._descriptors):
            self._forget(name)
        self._freeing.shutdown()
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def path(self, name: str) -> str:
        return str(self._directory / name)

    def names(self) -> list[str]:
        return sorted(path.name for path in self._directory.iterdir() if path.name != _LOCK)

    def size(self, name: str) -> int:
        return (self._directory / name).stat().st_size

    def read(self, name: str, offset: int, size: int) -> bytes:
        with (self._directory / name).open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def write(self, name: str, offset: int, data: bytes) -> None:
        written = self._call(os.pwrite, name, data, offset)
        while written < len(data):
            written += self._call(os.pwrite, name, data[written:], offset + written)

    def truncate(self, name: str, size: int) -> None:
        self._call(os.ftruncate, name, size)

    def sync(self, name: str) -> None:
        self._call(_sync_data, name)

    def rename(self, name: str, new_name: str) -> None:
        (self._directory / name).replace(self._directory / new_name)
        self._forget(name)
        self._forget(new_name)

    def remove(self, name: str) -> None:
        """Remove the name now, and free the space gradually, in a thread that nothing waits for."""
        self._forget(name)
        with contextlib.ExitStack() as on_error:
            file = on_error.enter_context((self._directory / name).open("r+b", buffering=0))
            (self._directory / name).unlink()
            self._freeing.submit(_free_gradually, file)
            on_error.pop_all()

    def sync_directory(self) -> None:
        sync_folder(self._directory)

    def _call(self, function: Callable[..., Result], name: str, *arguments: object) -> Result:
        if name not in self._descriptors:
            self._descriptors[name] = os.open(self.path(name), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            return function(self._descriptors[name], *arguments)
        except OSError as error:
            error.filename = self.path(name)  # Calls on a descriptor leave it out.
            raise

    def _forget(self, name: str) -> None:
        if name in self._descriptors:
            os.close(self._descriptors.pop(name))


def _free_gradually(file: BinaryIO) -> None:
    with file:
        found = os.fstat(file.fileno())
        if found.st_nlink == 0:  # Or it is somebody else's too.
            for size in range(found.st_size - _FREED_BYTES, 0, -_FREED_BYTES):
                file.truncate(size)
                time.sleep(_FREEING_PAUSE_SECONDS)


def _create_durably(directory: Path) -> None:
    if not directory.is_dir():
        _create_durably(directory.parent)
        directory.mkdir(exist_ok=True)
        sync_folder(directory.parent)


def _sync_data(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # Its fsync stops at the drive's cache.
    else:
        os.fdatasync(descriptor)
