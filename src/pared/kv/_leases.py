"""The replicated half of leases: which exist and which keys they hold, but no deadlines."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from pared.kv._errors import LeaseLostError, LimitError
from pared.kv._requests import MAX_LEASE_KEYS, MAX_LEASES
from pared.kv._tree import Tree

_TERMS = struct.Struct(">dQQ")
_ID_DIGITS = 16


class Terms(NamedTuple):
    seconds: float
    renewals: int
    key_count: int


class Leases:
    """Both maps are trees, so that a snapshot is as cheap with many leases as with many keys."""

    def __init__(self, granted: int = 0) -> None:
        self.granted = granted
        self.terms = Tree()  # By id.
        self.attached = Tree()  # By id and key.

    def get(self, lease: int) -> Terms | None:
        packed = self.terms.get(_name(lease))
        return Terms(*_TERMS.unpack(packed)) if packed else None

    def ids(self) -> Iterator[int]:
        """Return those of this moment, however slowly they are read."""
        return (int(name, 16) for leaf in self.terms.freeze() for name in leaf)

    def keys(self, lease: int) -> list[str]:
        return [name[_ID_DIGITS:] for name, _ in self.attached.scan(_name(lease))]

    def grant(self, seconds: float) -> int:
        if self.terms.count() >= MAX_LEASES:
            raise LimitError(
                f"The store has {MAX_LEASES:,} leases, which is its limit. Let keys share one."
            )
        self.granted += 1
        self._set(self.granted, seconds, 0, 0)
        return self.granted

    def renew(self, lease: int) -> None:
        seconds, renewals, key_count = self._require(lease)
        self._set(lease, seconds, renewals + 1, key_count)

    def remove(self, lease: int) -> None:
        self.terms.pop(_name(lease))

    def require_room(self, lease: int, more_keys: int) -> None:
        if self._require(lease).key_count + more_keys > MAX_LEASE_KEYS:
            raise LimitError(
                f"Lease {lease} would hold more than {MAX_LEASE_KEYS:,} keys. Use another."
            )

    def attach(self, lease: int, key: str) -> None:
        self.attached.put(_name(lease) + key, b"\1")
        self._count(lease, 1)

    def detach(self, lease: int, key: str) -> None:
        self.attached.pop(_name(lease) + key)
        self._count(lease, -1)

    def _count(self, lease: int, more_keys: int) -> None:
        seconds, renewals, key_count = self._require(lease)
        self._set(lease, seconds, renewals, key_count + more_keys)

    def _require(self, lease: int) -> Terms:
        if terms := self.get(lease):
            return terms
        fate = "has expired or been revoked" if lease <= self.granted else "was never granted"
        raise LeaseLostError(f"Lease {lease} {fate}.")

    def _set(self, lease: int, seconds: float, renewals: int, key_count: int) -> None:
        self.terms.put(_name(lease), _TERMS.pack(seconds, renewals, key_count))


def _name(lease: int) -> str:
    return f"{lease:0{_ID_DIGITS}x}"
