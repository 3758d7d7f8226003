"""A disk in memory that keeps only its promises."""

import errno
import itertools
from random import Random

# Far smaller than a real sector, so that the small records of a simulation are torn too.
SECTOR_BYTES = 32


class Crash(BaseException):
    """The process died inside a call to the disk. No handler of errors may catch this."""


class FailedSync(OSError):
    """Tells an error that was asked for from one that a fault in storage caused."""


class _File:
    def __init__(self) -> None:
        self.visible = bytearray()
        self.durable = bytearray()
        self.unsynced: list[tuple[int, bytes | None]] = []  # None truncates at the offset.


def _change(content: bytearray, offset: int, data: bytes | None) -> None:
    if offset > len(content):
        content.extend(bytes(offset - len(content)))
    if data is None:
        del content[offset:]
    else:
        content[offset : offset + len(data)] = data


class SimulatedDisk:
    """A `Disk` that can lose power, crash its process at any change, and fail a sync.

    Attributes
    ----------
    changes_until_crash
        If set, the call that would make one change more than this raises `Crash` instead.
    fails_next_sync
        If set, the next `sync` raises `OSError`. As on Linux, what it failed to write stays
        visible, and no later sync writes it.
    """

    def __init__(self, random: Random, label: str = "disk") -> None:
        self._random = random
        self._label = label
        self._files: dict[str, _File] = {}
        self._durable_files: dict[str, _File] = {}
        self._unsynced_names: list[dict[str, _File | None]] = []  # Each is one atomic step.
        self.disarm()

    def disarm(self) -> None:
        """Call off the faults that have been asked for."""
        self.changes_until_crash: int | None = None
        self.fails_next_sync = False
        self.has_failed_sync = False

    def lose_power(self, survival_rate: float) -> bool:
        """Keep each unsynced sector and name by chance. Return whether a write was torn."""
        for step in self._unsynced_names:
            if self._random.random() < survival_rate:
                names = self._durable_files | step
                self._durable_files = {name: file for name, file in names.items() if file}
        self._files, self._unsynced_names = dict(self._durable_files), []
        is_torn = False
        for file in self._files.values():
            is_torn |= self._write_some(file, survival_rate)
            file.visible = bytearray(file.durable)
        return is_torn

    def path(self, name: str) -> str:
        return f"{self._label}/{name}"

    def names(self) -> list[str]:
        return sorted(self._files)

    def size(self, name: str) -> int:
        return len(self._file(name).visible)

    def read(self, name: str, offset: int, size: int) -> bytes:
        return bytes(self._file(name).visible[offset : offset + size])

    def write(self, name: str, offset: int, data: bytes) -> None:
        self._change_file(name, offset, data)

    def truncate(self, name: str, size: int) -> None:
        self._change_file(name, size, None)

    def sync(self, name: str) -> None:
        self._count_change()
        file = self._file(name)
        if self.fails_next_sync:
            self.fails_next_sync, self.has_failed_sync = False, True
            self._write_some(file, survival_rate=0.5)
            raise FailedSync(errno.EIO, "Input/output error", self.path(name))
        for offset, data in file.unsynced:
            _change(file.durable, offset, data)
        file.unsynced.clear()

    def rename(self, name: str, new_name: str) -> None:
        self._count_change()
        self._files[new_name] = self._file(name)
        self._unsynced_names.append({name: None, new_name: self._files.pop(name)})

    def remove(self, name: str) -> None:
        self._count_change()
        self._file(name)
        del self._files[name]
        self._unsynced_names.append({name: None})

    def sync_directory(self) -> None:
        self._count_change()
        self._durable_files, self._unsynced_names = dict(self._files), []

    def _file(self, name: str) -> _File:
        if name not in self._files:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", self.path(name))
        return self._files[name]

    def _change_file(self, name: str, offset: int, data: bytes | None) -> None:
        self._count_change()
        if name not in self._files:
            self._files[name] = _File()
            self._unsynced_names.append({name: self._files[name]})
        file = self._files[name]
        _change(file.visible, offset, data)
        file.unsynced.append((offset, data))

    def _count_change(self) -> None:
        if self.changes_until_crash == 0:
            self.changes_until_crash = None
            raise Crash
        if self.changes_until_crash is not None:
            self.changes_until_crash -= 1

    def _write_some(self, file: _File, survival_rate: float) -> bool:
        is_torn = False
        for offset, data in file.unsynced:
            sectors = [(offset, None)] if data is None else _sectors(offset, data)
            kept = [sector for sector in sectors if self._random.random() < survival_rate]
            for start, part in kept:
                if start > len(file.durable):  # The file grew over blocks that were never written.
                    file.durable += self._random.randbytes(start - len(file.durable))
                _change(file.durable, start, part)
            is_torn |= 0 < len(kept) < len(sectors)
        file.unsynced.clear()
        return is_torn


def _sectors(offset: int, data: bytes) -> list[tuple[int, bytes | None]]:
    cuts = [0, *range(SECTOR_BYTES - offset % SECTOR_BYTES, len(data), SECTOR_BYTES), len(data)]
    return [(offset + start, data[start:end]) for start, end in itertools.pairwise(cuts)]
