"""A node's options, and the replica that they and its data directory make."""

import math
import random
import ssl
from dataclasses import dataclass, replace

from pared._errors import InputError
from pared.raft._machine import StateMachine
from pared.raft.backup import holds_backup, unpack_backup
from pared.raft.core import Settings
from pared.raft.net import _tls
from pared.raft.net._addresses import (
    check_address,
    check_id,
    check_members,
    is_wildcard,
    split_address,
)
from pared.raft.net._driver import OnReply
from pared.raft.net._identity import Identity, check_kind
from pared.raft.net._lanes import Pacer
from pared.raft.replica import Replica
from pared.raft.storage import FileDisk, Storage


@dataclass(frozen=True)
class Setup:
    id: str
    listen: str
    data: str
    peers: dict[str, str]
    joins: bool
    certs: _tls.Certs
    settings: Settings

    def __post_init__(self) -> None:
        has_tls = self.certs is not None
        check_id(self.id)
        check_address(self.listen, has_tls)
        check_members(self.peers, has_tls)
        if self.peers and self.joins:
            raise InputError("Give --peers to found a cluster or --join to be added, not both.")
        if self.peers and self.id not in self.peers:
            raise InputError(
                f"--peers names {', '.join(self.peers)}, but this server's --id is {self.id!r}. "
                "List every founder, this one too."
            )

    def tls(self, *, accepts: bool) -> ssl.SSLContext | None:
        return _tls.context(self.certs, "node", accepts=accepts)

    def recover(
        self, disk: FileDisk, machine: StateMachine, address: str, pacer: Pacer
    ) -> tuple[Replica[OnReply], Identity]:
        """Read the directory, which blocks, and found a cluster if it holds none."""
        if holds_backup(disk):
            unpack_backup(disk, machine.kind, self._founders(address), self.settings)
        chance = random.SystemRandom()
        # Servers log the same bytes, and a majority should not stop to begin a new file at once.
        segment_bytes = math.ceil(self.settings.segment_bytes * chance.uniform(0.9, 1))
        staggered = replace(self.settings, segment_bytes=segment_bytes)
        storage = Storage(disk, self.id, None, staggered, chance, pacer)
        check_kind(storage, machine.kind, self.data)
        replica: Replica[OnReply] = Replica(storage, machine, self.settings, random.Random())
        founders = self._founders(address) if replica.status().last_index == 0 else {}
        identity = Identity(storage, machine.kind, founders, address)
        if identity.was_founded_by(founders):
            replica.found(founders)
        return replica, identity

    def _founders(self, address: str) -> dict[str, str]:
        if self.peers or self.joins:
            return self.peers
        if is_wildcard(split_address(address)[0]):
            raise InputError(
                f"Nobody can reach a server at {address}. "
                f"Say where they can, with --peers {self.id}=HOST:PORT."
            )
        return {self.id: address}
