"""What the store keeps for a key and what it answers, and both as users see them.

A *record* is the revision and the lease (or 0), each in 8 big-endian bytes, and then the value.
That is one object for each key, which the cyclic collector ignores and a read sends as it is.
An empty record stands for an absent key.
"""

import struct

from msgspec import Struct

_HEADER = struct.Struct(">QQ")
HEADER_BYTES = _HEADER.size
ABSENT = b""

pack_header = _HEADER.pack


def value_of(record: bytes) -> bytes | None:
    return record[HEADER_BYTES:] if record else None


def revision_of(record: bytes) -> int:
    return int.from_bytes(record[:8])


def lease_of(record: bytes) -> int:
    return int.from_bytes(record[8:HEADER_BYTES])


class Listed(Struct, array_like=True, gc=False):
    revision: int
    records: dict[str, bytes]
    has_more: bool


class Transacted(Struct, array_like=True, gc=False):
    succeeded: bool
    revision: int
    results: list[bytes | bool | int | None]


class Changes(Struct, array_like=True, gc=False):
    """Each change is its key, revision and record. None: the history does not reach there."""

    revision: int
    changes: list[tuple[str, int, bytes]] | None


class Entry(Struct, frozen=True, gc=False):
    """A key, its value, the revision that wrote it, and the lease that it ends with."""

    key: str
    value: bytes
    revision: int
    lease: int | None


def entry_of(key: str, record: bytes) -> Entry:
    revision, lease = _HEADER.unpack_from(record)
    return Entry(key, record[HEADER_BYTES:], revision, lease or None)


class Event(Struct, frozen=True, gc=False):
    """One change. `value` is None if the key was deleted."""

    key: str
    value: bytes | None
    revision: int


class Page(Struct, frozen=True):
    """Entries in the order of their keys, as they all were at the store's `revision`."""

    entries: list[Entry]
    revision: int
    has_more: bool


class Outcome(Struct, frozen=True):
    """Whether a transaction's conditions held, what each step gave, and the revision after it.

    It is true if they held.
    """

    succeeded: bool
    results: list[Entry | bool | int | None]
    revision: int

    def __bool__(self) -> bool:
        return self.succeeded
