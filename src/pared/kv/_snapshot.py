"""The state as pieces, each a fraction of a millisecond's work. They are a stored format."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct

from pared._errors import InputError
from pared.kv._history import History, Span
from pared.kv._leases import Leases
from pared.kv._state import State
from pared.kv._tree import Leaf

VERSION = 1
PIECE_BYTES = 256 << 10
_PIECE_CHANGES = 512


class _Version(Struct, array_like=True):
    version: int


class _Head(_Version, array_like=True):
    history_after: int
    leases_granted: int


class _Leaf(Struct, array_like=True, tag="leaf"):
    tree: str
    records: Leaf


class _Changes(Struct, array_like=True, tag="changes"):
    keys: Sequence[str]
    records: Sequence[bytes]


_decode = msgspec.msgpack.Decoder(_Leaf | _Changes).decode


def freeze(state: State) -> Iterator[bytes]:
    spans = state.history.freeze()
    head = _Head(VERSION, spans[0].after, state.leases.granted)
    trees = {name: tree.freeze() for name, tree in state.trees.items()}
    return map(msgspec.msgpack.encode, _pieces(head, trees, spans))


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


def _pieces(head: _Head, trees: dict[str, Iterator[Leaf]], spans: list[Span]) -> Iterator[Struct]:
    yield head
    while spans:  # These go first, since the live history is dropping them meanwhile.
        yield from _pieces_of_span(spans.pop(0))
    for name, leaves in trees.items():
        for leaf in filter(None, leaves):
            yield from (_Leaf(name, part) for part in _small_parts(leaf))


def _pieces_of_span(span: Span) -> Iterator[_Changes]:
    for start in range(0, len(span.keys), _PIECE_CHANGES):
        keys = span.keys[start : start + _PIECE_CHANGES]
        records = span.records[start : start + _PIECE_CHANGES]
        yield from (_Changes(keys[part], records[part]) for part in _small_slices(records))


def _small_parts(leaf: Leaf) -> Iterable[Leaf]:
    if sum(map(len, leaf.values())) <= PIECE_BYTES:
        return [leaf]
    items = sorted(leaf.items())  # Each part comes back as a leaf, so it must be a range.
    return (dict(items[part]) for part in _small_slices([record for _, record in items]))


def _small_slices(records: Sequence[bytes]) -> Iterator[slice]:
    start = size_bytes = 0
    for place, record in enumerate(records):
        if size_bytes >= PIECE_BYTES:
            yield slice(start, place)
            start, size_bytes = place, 0
        size_bytes += len(record)
    yield slice(start, None)
