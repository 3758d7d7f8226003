"""Backups of any state machine, and new clusters that start from them."""

from pared.raft.backup._file import Backup, save_backup
from pared.raft.backup._restore import holds_backup, restore_backup, unpack_backup

__all__ = ["Backup", "holds_backup", "restore_backup", "save_backup", "unpack_backup"]
