"""All that the store replicates, and the one way in which a key changes."""

from dataclasses import dataclass, field

from pared.kv._answers import ABSENT, HEADER_BYTES, lease_of, pack_header
from pared.kv._history import History
from pared.kv._leases import Leases
from pared.kv._tree import Tree

_NO_LEASE = bytes(8)


@dataclass(slots=True)
class State:
    keys: Tree = field(default_factory=Tree)
    leases: Leases = field(default_factory=Leases)
    history: History = field(default_factory=History)

    @property
    def trees(self) -> dict[str, Tree]:
        return {"keys": self.keys, "leases": self.leases.terms, "attached": self.leases.attached}

    def put(self, key: str, value: bytes, lease: int) -> None:
        """The lease must be 0, or have room."""
        record = pack_header(self.history.revision + 1, lease) + value
        old = self.keys.put(key, record)
        self.history.add(key, record)
        if old and old[8:HEADER_BYTES] != _NO_LEASE:  # Quicker than `lease_of`.
            self.leases.detach(lease_of(old), key)
        if lease:
            self.leases.attach(lease, key)

    def delete(self, key: str) -> None:
        """The key must be there."""
        if lease := lease_of(self.keys.pop(key)):
            self.leases.detach(lease, key)
        self.history.add(key, ABSENT)

    def revoke(self, lease: int) -> None:
        for key in self.leases.keys(lease):
            self.delete(key)
        self.leases.remove(lease)
