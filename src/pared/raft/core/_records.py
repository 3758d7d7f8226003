"""What a server keeps on disk (Figure 2, "persistent state"). These layouts are stored formats."""

from msgspec import Struct

from pared.raft.core._configuration import Configuration, Peer


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """One place in the log: commands, a configuration, or None for a new leader's no-op."""

    index: int
    term: int
    data: bytes | Configuration | None


class HardState(Struct, frozen=True, array_like=True, gc=False):
    term: int = 0
    voted_for: Peer | None = None
    is_refounded: bool = False  # See `RefoundedError`.


class Snapshot(Struct, frozen=True, array_like=True):
    """The description of a snapshot. Its content stays on disk."""

    index: int
    term: int
    configuration: Configuration
    size_bytes: int
    checksum: int


class Write(Struct, frozen=True, array_like=True):
    """Everything that one sync makes durable.

    `entries` replace any stored entries from their first index on. With `discards_log`, all
    earlier entries go first. Entries up to `snapshot_index` are no longer needed.
    """

    hard_state: HardState
    snapshot_index: int
    discards_log: bool
    entries: list[Entry]


class Stored(Struct, frozen=True):
    """What a server starts from: its newest snapshot, and the entries that follow it."""

    hard_state: HardState = HardState()
    snapshot: Snapshot | None = None
    entries: list[Entry] = []
