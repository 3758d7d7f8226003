"""The stored format: commands in the log, and pieces of snapshots and backups.

Each is a MessagePack array of its tag and its fields in order. docs/serve.md describes them.
"""

from typing import TypeAlias

import msgspec
from msgspec import Struct

FORMAT = 1


class _Record(Struct, frozen=True, array_like=True, gc=False):
    pass


class Once(_Record, frozen=True):
    """The digests of an idempotency key, and of the request that came with it."""

    key: bytes
    request: bytes


class Part(_Record, frozen=True, tag="part"):
    """Some bytes of the model file whose SHA-256 is `digest`."""

    digest: str
    offset: int
    data: bytes


class Abandon(_Record, frozen=True, tag="abandon"):
    digest: str


class Publish(_Record, frozen=True, tag="publish"):
    """Make an uploaded file the newest version. Its sender found that the examples fit it."""

    model: str
    digest: str
    size_bytes: int
    published_at: str
    at_start: bool
    checked_revision: int


class RollBack(_Record, frozen=True, tag="roll-back"):
    model: str
    version: int
    checked_revision: int


class Remove(_Record, frozen=True, tag="remove"):
    model: str
    with_examples: bool


class Write(_Record, frozen=True, tag="write"):
    """Put and delete examples. Its sender found that they fit the file `checked_digest`."""

    model: str
    checked_digest: str
    put: dict[bytes, bytes]  # The id in UTF-8, and the JSON of the row and the label.
    delete: list[bytes]
    insists: bool = False  # It has waited long enough for a publisher.


Action: TypeAlias = Part | Abandon | Publish | RollBack | Remove | Write


class Command(_Record, frozen=True):
    format: int
    action: Action
    once: Once | None


class Header(_Record, frozen=True):
    """The first piece of a snapshot."""

    format: int
    revision: int


class Version(_Record, frozen=True):
    number: int
    digest: str
    size_bytes: int
    published_at: str


class ModelPiece(_Record, frozen=True, tag="model"):
    name: str
    versions: tuple[Version, ...]
    current: int
    started_with: tuple[str, ...]
    revision: int
    is_held: bool


class ExamplesPiece(_Record, frozen=True, tag="examples"):
    model: str
    examples: dict[bytes, bytes]


class KeysPiece(_Record, frozen=True, tag="keys"):
    is_older: bool
    answers: dict[bytes, bytes]  # By `Once.key`: `Once.request`, and then the answer.


Piece: TypeAlias = Part | ModelPiece | ExamplesPiece | KeysPiece


class _Stamp(_Record, frozen=True):
    format: int


encode = msgspec.msgpack.encode
decode_piece = msgspec.msgpack.Decoder(Piece).decode


def encode_command(action: Action, once: Once | None = None) -> bytes:
    return encode(Command(FORMAT, action, once))


def decode_command(data: bytes) -> Command:
    _require_known_format(data)
    return msgspec.msgpack.decode(data, type=Command)


def decode_header(data: bytes) -> Header:
    _require_known_format(data)
    return msgspec.msgpack.decode(data, type=Header)


def _require_known_format(data: bytes) -> None:
    if (found := msgspec.msgpack.decode(data, type=_Stamp).format) > FORMAT:
        # An OSError stops the node. Any other would skip a command that newer nodes apply.
        raise OSError(
            f"The models were stored by a newer pared, in format {found}, and this one reads up "
            f"to format {FORMAT}. Upgrade pared"
        )
