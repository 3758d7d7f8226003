"""What goes over a connection: a greeting each way, then peers' messages or clients' requests."""

from collections.abc import Callable

import msgspec
from msgspec import Struct

from pared.raft.core import Peer
from pared.raft.replica import Failure, Reply, Request, Status

PROTOCOL_VERSION = 1

MAX_COMMAND_BYTES = (16 << 20) - 1024


class Hello(Struct, frozen=True, tag="pared"):
    """From whoever connects. Only a peer names its cluster, itself, and whom it wants."""

    version: int
    kind: str | None
    cluster: str | None = None
    sender: Peer | None = None
    recipient: str | None = None
    address: str | None = None  # Where it listens now, which its cluster may not have on record.


class Welcome(Struct, frozen=True, tag="pared"):
    server: Peer
    refusal: str | None = None


class _Tagged(Struct, frozen=True, array_like=True, tag=True):
    pass


class Probe(_Tagged, frozen=True):
    """Asks who leads. During an election the reply waits a little for its outcome."""


class Leading(_Tagged, frozen=True):
    """`origin` tells this cluster from one founded again or restored, whose sessions are others."""

    id: str
    origin: int
    addresses: list[str]


class Elsewhere(_Tagged, frozen=True):
    """From a server that does not lead. Even one that was removed knows who took its place."""

    leader_address: str | None
    addresses: list[str]
    origin: int = 0  # Until it has heard from a leader.


class Report(_Tagged, frozen=True):
    """Asks a server for its own status."""

    must_lead: bool


class Reported(_Tagged, frozen=True):
    status: Status


class ReadIndex(_Tagged, frozen=True):
    """Asks how far a server must have applied to hold every acknowledged write (thesis §6.4)."""


class Index(_Tagged, frozen=True):
    index: int


class Watch(_Tagged, frozen=True):
    """Held until the state machine has an answer."""

    query: bytes


class Seen(_Tagged, frozen=True):
    answer: bytes | Failure


class Forget(_Tagged, frozen=True):
    """Withdraws the watch that was asked under the same id. It has no reply."""


class Backup(_Tagged, frozen=True):
    """Freezes a view under a client's own `number` or, after that, asks for its next pieces."""

    is_first: bool
    number: int = 0


class Pieces(_Tagged, frozen=True):
    """None are left when `pieces` is empty."""

    kind: str
    pieces: list[bytes]


AnyRequest = Request | Probe | Report | ReadIndex | Watch | Forget | Backup
AnyReply = Reply | Leading | Elsewhere | Reported | Index | Seen | Pieces
Respond = Callable[[AnyReply], None]


class Ask(Struct, frozen=True, array_like=True, gc=False):
    id: int
    request: AnyRequest


class Tell(Struct, frozen=True, array_like=True, gc=False):
    id: int
    reply: AnyReply


decode_ask = msgspec.msgpack.Decoder(Ask).decode
decode_tell = msgspec.msgpack.Decoder(Tell).decode
