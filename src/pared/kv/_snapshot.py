"""The state as pieces, each a fraction of a millisecond's work. They are a stored format."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from pared._errors import InputError
from pared.kv._history import History, Run
from pared.kv._leases import Leases
from pared.kv._state import State
from pared.kv._tree import Leaf

VERSION = 1
PIECE_BYTES = 256 << 10


class _Version(Struct, array_like=True):
    version: int


class _Head(_Version, array_like=True):
    history_after: int
    leases_granted: int


class _Leaf(Struct, array_like=True, tag="leaf"):
    tree: str
    records: Leaf


_encode = msgspec.msgpack.encode
_decode = msgspec.msgpack.Decoder(_Leaf | Run).decode


def freeze(state: State) -> Iterator[bytes]:
    head = _Head(VERSION, state.history.oldest_revision, state.leases.granted)
    trees = {name: tree.freeze() for name, tree in state.trees.items()}
    return _pieces(head, state.history.freeze(), trees)


def load(pieces: Iterator[bytes]) -> State:
    head = _read_head(next(pieces))
    state = State(leases=Leases(head.leases_granted), history=History(head.history_after))
    trees = state.trees
    for piece in map(_decode, pieces):
        if isinstance(piece, _Leaf):
            trees[piece.tree].append(piece.records)
        else:
            for key, record in zip(piece.keys, piece.records, strict=True):
                state.history.add(key, record)
    return state


def _read_head(piece: bytes) -> _Head:
    version = msgspec.msgpack.decode(piece, type=_Version).version
    if version != VERSION:
        raise InputError(
            f"The store's snapshot has format {version}, and this pared reads {VERSION}. "
            "Upgrade pared."
        )
    return msgspec.msgpack.decode(piece, type=_Head)


def _pieces(head: _Head, runs: list[bytes], trees: dict[str, Iterator[Leaf]]) -> Iterator[bytes]:
    yield _encode(head)
    while runs:  # These go first and are let go, since the live history is dropping them too.
        yield runs.pop(0)
    for name, leaves in trees.items():
        for leaf in filter(None, leaves):
            yield from (_encode(_Leaf(name, part)) for part in _small_parts(leaf))


def _small_parts(leaf: Leaf) -> Iterator[Leaf]:
    if sum(map(len, leaf.values())) <= PIECE_BYTES:
        yield leaf
        return
    part: Leaf = {}
    size_bytes = 0
    for key in sorted(leaf):  # Each part comes back as a leaf, so it must be a range.
        if size_bytes >= PIECE_BYTES:
            yield part
            part, size_bytes = {}, 0
        part[key] = leaf[key]
        size_bytes += len(leaf[key])
    yield part
