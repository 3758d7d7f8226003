"""Which cluster a server belongs to, and whom it therefore lets in."""

import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec

from pared.raft.core import Peer
from pared.raft.net._addresses import is_wildcard, split_address
from pared.raft.net._tls import is_node
from pared.raft.net._wire import PROTOCOL_VERSION, Hello
from pared.raft.storage import Storage, StorageError


class Identity:
    """A cluster's name is the kind of its state machine and a digest of its founders.

    It is stamped on the data directory only with the first write, so that a mistake in the
    options of a first start leaves no trace.
    """

    def __init__(
        self, storage: Storage, kind: str, founders: Mapping[str, str], address: str
    ) -> None:
        self.me: Peer = storage.peer
        self.kind = kind
        self._storage = storage
        self._address = None if is_wildcard(split_address(address)[0]) else address
        self._cluster = storage.identity.cluster
        # A lone founder may have forgotten a cluster, and must hear it out.
        self._is_open = self._cluster is None and len(founders) <= 1
        if self._cluster is None and founders:
            self._cluster = _cluster_name(kind, founders)

    def was_founded_by(self, founders: Mapping[str, str]) -> bool:
        """A server that has voted, or heard from a leader, must not go on to found another."""
        return self._cluster == _cluster_name(self.kind, founders)

    def hello(self, recipient: str) -> Hello:
        return Hello(PROTOCOL_VERSION, self.kind, self._cluster, self.me, recipient, self._address)

    def settle(self) -> None:
        """Take no other name from now on."""
        self._is_open = False

    def stamp(self) -> None:
        assert self._cluster is not None, "only founders and those who were greeted write"
        self._storage.join(self._cluster)

    def admit(self, hello: Hello, certificate: dict[str, Any] | None) -> str | None:
        """Return why a greeting is refused, or None. A waiting server joins its first peer."""
        if hello.version != PROTOCOL_VERSION:
            return f"it speaks version {PROTOCOL_VERSION} of the protocol, not {hello.version}."
        if hello.kind not in (None, self.kind):
            return f"it holds a state machine of the kind {self.kind!r}, not {hello.kind!r}."
        if hello.sender is None:
            return None
        if certificate is not None and not is_node(certificate):
            return "a client's certificate cannot act as a peer."
        if hello.recipient != self.me.id:
            return f"it is the server {self.me.id!r}, not {hello.recipient!r}."
        if self._is_open and hello.cluster and _kind_of(hello.cluster) == self.kind:
            self._cluster, self._is_open = hello.cluster, False
        if hello.cluster is None or hello.cluster != self._cluster:
            return (
                f"it belongs to the cluster {self._cluster!r}, not {hello.cluster!r}. "
                "Founders need the same --peers, and a newcomer an empty directory and --join."
            )
        return None


def check_kind(storage: Storage, kind: str, directory: str) -> None:
    cluster = storage.identity.cluster
    if cluster is not None and _kind_of(cluster) != kind:
        raise StorageError(
            f"{directory} holds a state machine of the kind {_kind_of(cluster)!r}, not {kind!r}. "
            f"Use another directory or, if the class was renamed, set kind = {_kind_of(cluster)!r}."
        )


def _cluster_name(kind: str, founders: Mapping[str, str]) -> str:
    digest = hashlib.sha256(msgspec.json.encode(sorted(founders.items())))
    return f"{kind}:{digest.hexdigest()[:16]}"


def _kind_of(cluster: str) -> str:
    return cluster.rpartition(":")[0]
