"""The little that storage asks of a disk."""

from typing import Protocol


class Disk(Protocol):
    """One directory of files.

    A crash may lose, tear or reorder whatever has not been synced: the bytes of a file until
    `sync`, and its creation, renaming or removal until `sync_directory`. Two threads may call
    at once, about different files.
    """

    def path(self, name: str) -> str:
        """Return what to call a file in a message."""

    def names(self) -> list[str]:
        """Return the names of all files, sorted."""

    def size(self, name: str) -> int: ...

    def read(self, name: str, offset: int, size: int) -> bytes:
        """Return `size` bytes, or fewer at the end of the file."""

    def write(self, name: str, offset: int, data: bytes) -> None:
        """Write all of `data`, creating the file if need be. Any gap reads as zeros."""

    def truncate(self, name: str, size: int) -> None: ...

    def sync(self, name: str) -> None: ...

    def rename(self, name: str, new_name: str) -> None:
        """Rename in one step, replacing any file called `new_name`."""

    def remove(self, name: str) -> None: ...

    def sync_directory(self) -> None: ...
