"""A server's durable state: a segmented, checksummed log and atomic snapshots, over a `Disk`."""

from pared.raft.storage._directory import Identity, Storage
from pared.raft.storage._disk import Disk
from pared.raft.storage._errors import DamagedError, StorageError
from pared.raft.storage._file_disk import FileDisk
from pared.raft.storage._snapshot_store import SnapshotStore

__all__ = [
    "DamagedError",
    "Disk",
    "FileDisk",
    "Identity",
    "SnapshotStore",
    "Storage",
    "StorageError",
]
