"""Opening a data directory: whose it is, and what it holds."""

from random import Random

import msgspec

from pared.callables import noncopyable
from pared.raft.core import Peer, Settings, Stored
from pared.raft.storage import _files, _segment, _snapshot_store
from pared.raft.storage._disk import Disk
from pared.raft.storage._errors import DamagedError, StorageError
from pared.raft.storage._log_store import LogStore
from pared.raft.storage._snapshot_store import Pace, SnapshotStore, at_full_speed

_IDENTITY = "identity"
_MAGIC = b"paredidn"


class Identity(msgspec.Struct, frozen=True):
    """The stamp of a data directory. `cluster` is None until a waiting server is added to one."""

    cluster: str | None
    node: str
    incarnation: int


@noncopyable
class Storage:
    """The data directory of `node`, which is created on an empty disk.

    `random` draws the incarnation of a new directory: outside a simulation it must not be seeded.
    A `cluster` of None accepts whichever the directory belongs to. Call `recover` before all else.
    """

    def __init__(
        self,
        disk: Disk,
        node: str,
        cluster: str | None,
        settings: Settings,
        random: Random,
        pace: Pace = at_full_speed,
    ) -> None:
        self._disk = disk
        disk.sync_directory()  # A killed process can leave names that are not yet durable.
        for name in disk.names():
            if name.endswith(_files.PARTIAL):
                disk.remove(name)
        if _IDENTITY not in disk.names():
            self._create(Identity(cluster, node, random.randrange(1, 1 << 63)), settings)
        self.identity = self._read_identity()
        if self.identity.node != node:
            raise StorageError(
                f"{disk.path(_IDENTITY)}: this directory belongs to the server "
                f"{self.identity.node!r}, not {node!r}. Use that id, or another directory."
            )
        if cluster is not None:
            self.join(cluster)
        self.log = LogStore(disk, self.identity.incarnation, settings.segment_bytes)
        self.snapshots = SnapshotStore(disk, settings.chunk_bytes, pace)

    @property
    def peer(self) -> Peer:
        return Peer(self.identity.node, self.identity.incarnation)

    def recover(self) -> Stored:
        """Cut off a torn write and return all that is durable, or raise `DamagedError`."""
        return self.log.recover(self.snapshots.newest())

    def join(self, cluster: str) -> None:
        """Stamp the directory with its cluster, or raise `StorageError` if it has another."""
        if self.identity.cluster is None:
            self._stamp(msgspec.structs.replace(self.identity, cluster=cluster))
        elif self.identity.cluster != cluster:
            raise StorageError(
                f"{self._disk.path(_IDENTITY)}: this directory belongs to the cluster "
                f"{self.identity.cluster!r}, not {cluster!r}. Start it with the options of that "
                "cluster, or use another directory."
            )

    def _create(self, identity: Identity, settings: Settings) -> None:
        # Segment 0 is written before the stamp and holds nothing, so it alone shows no use.
        has_log = any(_files.numbers(self._disk, _segment.SUFFIX))
        if has_log or _files.numbers(self._disk, _snapshot_store.SUFFIX):
            raise DamagedError(self._disk.path(_IDENTITY), 0, "the file is missing")
        LogStore(self._disk, identity.incarnation, settings.segment_bytes).create()
        self._stamp(identity)

    def _stamp(self, identity: Identity) -> None:
        stamp = _files.checksummed(msgspec.json.encode(identity))
        _files.write_whole(self._disk, _IDENTITY, _files.preamble(_MAGIC) + stamp)
        self.identity = identity

    def _read_identity(self) -> Identity:
        _files.check_preamble(self._disk, _IDENTITY, _MAGIC)
        size = max(self._disk.size(_IDENTITY) - _files.PREAMBLE_BYTES - _files.CHECKSUM_BYTES, 0)
        stamp = _files.read_checksummed(self._disk, _IDENTITY, _files.PREAMBLE_BYTES, size)
        return msgspec.json.decode(stamp, type=Identity)
