"""What the simulated clients ask, and of which state machine."""

import zlib
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from pared.raft._machine import StateMachine


class Workload(NamedTuple):
    """A maker of empty state machines, and makers of random commands and queries for them."""

    machine: Callable[[], StateMachine]
    command: Callable[[Random], bytes]
    query: Callable[[Random], bytes]


class Digest(StateMachine):
    """A checksum of all commands so far: one lost, repeated or moved changes every later answer."""

    def __init__(self) -> None:
        self._digest = bytes(4)

    def apply(self, command: bytes) -> bytes:
        self._digest = zlib.crc32(self._digest + command).to_bytes(4)
        return self._digest

    def query(self, query: bytes) -> bytes:
        return self._digest

    def snapshot(self) -> list[bytes]:
        return [self._digest]

    def restore(self, pieces: Iterator[bytes]) -> None:
        self._digest = next(pieces)


DIGESTS = Workload(Digest, lambda random: random.randbytes(random.randrange(24)), lambda _: b"")
