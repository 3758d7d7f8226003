"""From a backup to a new cluster of one, in two steps.

Restoring copies the backup into an empty data directory. The first node to start there unpacks
it, because only then are the node's id and address known.
"""

import itertools
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from random import SystemRandom

from pared._errors import InputError
from pared.raft.backup._file import Backup
from pared.raft.core import Configuration, HardState, Settings, Write
from pared.raft.replica import NO_SESSIONS
from pared.raft.storage import Disk, FileDisk, Storage

_COPY = "backup.raft-restored"
# The root of a file system is as good as empty.
_IGNORED = {"lost+found"}


def restore_backup(path: str | os.PathLike[str], data: str | os.PathLike[str]) -> Backup:
    """Make the empty directory `data` one from which a node starts with the backup's state."""
    backup, directory = Backup(path), Path(data)
    is_new = not directory.exists()
    if not is_new and {entry.name for entry in directory.iterdir()} - _IGNORED:
        raise InputError(f"{data} is not empty, and a restore replaces nothing. Choose another.")
    with FileDisk(directory) as disk:
        try:
            # Under its final name, so that no node takes a killed restore for an empty directory.
            disk.truncate(_COPY, 0)
            shutil.copyfile(backup.path, disk.path(_COPY))
            disk.sync(_COPY)
            disk.sync_directory()
        except BaseException:
            for name in (_COPY, "lock"):
                (directory / name).unlink(missing_ok=True)
            if is_new:
                directory.rmdir()
            raise
    return backup


def holds_backup(disk: Disk) -> bool:
    return _COPY in disk.names()


def unpack_backup(disk: Disk, kind: str, founders: Mapping[str, str], settings: Settings) -> None:
    """Turn a restored directory into that of a new cluster, with a name and origin of its own."""
    backup = Backup(disk.path(_COPY))
    if len(founders) != 1:
        raise InputError(
            f"{backup.path.parent} was restored from a backup, so it starts a cluster of one. "
            "Leave out --join and other --peers, and add the other nodes with empty directories."
        )
    if backup.kind != kind:
        raise InputError(
            f"{backup.path.parent} was restored from a backup of {backup.kind!r}, not of {kind!r}. "
            "Start it with the program that the backup came from."
        )
    for name in disk.names():
        if name == "identity" or name.endswith((".log", ".snapshot")):
            disk.remove(name)  # Of an attempt that was interrupted, and so never served.
    [node], random = founders, SystemRandom()
    storage = Storage(disk, node, f"{kind}:{random.randbytes(8).hex()}", settings, random)
    storage.recover()
    me = storage.peer
    configuration = Configuration.founding(founders).founded_by(me, [me])
    pieces = itertools.chain([NO_SESSIONS], backup.pieces())
    snapshot = storage.snapshots.save(1, 1, configuration, pieces)
    storage.log.write(Write(HardState(snapshot.term), snapshot.index, True, []))
    disk.remove(_COPY)
    disk.sync_directory()
