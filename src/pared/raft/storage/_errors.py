"""What opening a data directory raises. A read, write or sync that fails raises `OSError`."""

from pared._errors import InputError


class StorageError(InputError):
    """A data directory cannot be used by this server."""


class DamagedError(StorageError):
    """Data that had been synced is no longer as it was written."""

    def __init__(self, path: str, offset: int, found: str) -> None:
        super().__init__(
            f"{path}, byte {offset}: {found}. Going on could lose acknowledged writes. Remove this "
            "server from its cluster and add it again with an empty directory. "
            "Never put back an old copy of this one."
        )
        self.path = path
        self.offset = offset
