"""A model's added examples: bytes by id, with frozen views that cost almost nothing."""

import itertools
import operator
import zlib
from collections.abc import Iterator, Sequence
from typing import TypeAlias, TypeVar

Part = TypeVar("Part")

# Two levels keep both the buckets and the lists that a write must copy short.
_FAN_OUT = 256

_Bucket: TypeAlias = dict[bytes, bytes]  # The cyclic collector has nothing to follow in one.
View: TypeAlias = tuple[list[_Bucket], ...]
NO_EXAMPLES: View = ([_Bucket()] * _FAN_OUT,) * _FAN_OUT


class Examples:
    """A hash table whose parts are shared with views, and copied when first written."""

    def __init__(self) -> None:
        self._groups = list(NO_EXAMPLES)
        self._view = NO_EXAMPLES
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def get(self, id: bytes) -> bytes | None:
        group, place = _place(id)
        return self._groups[group][place].get(id)

    def put(self, id: bytes, example: bytes) -> None:
        bucket = self._writable_bucket(id)
        self._count += id not in bucket
        bucket[id] = example

    def delete(self, id: bytes) -> None:
        if self.get(id) is not None:
            del self._writable_bucket(id)[id]
            self._count -= 1

    def freeze(self) -> View:
        """Return the examples as they are now. Any thread may read the view, for ever."""
        self._view = tuple(self._groups)
        return self._view

    def _writable_bucket(self, id: bytes) -> _Bucket:
        group, place = _place(id)
        own, shared = self._groups[group], self._view[group]
        if own is shared:
            own = self._groups[group] = shared.copy()
        if own[place] is shared[place]:
            own[place] = shared[place].copy()
        return own[place]


def _place(id: bytes) -> tuple[int, int]:
    return divmod(zlib.crc32(id) % _FAN_OUT**2, _FAN_OUT)


def look_up(view: View, id: bytes) -> bytes:
    group, place = _place(id)
    return view[group][place][id]


def every_example(view: View) -> Iterator[tuple[bytes, bytes]]:
    for _, bucket in changed_buckets(NO_EXAMPLES, view):
        yield from bucket.items()


def differences(old: View, new: View) -> Iterator[tuple[bytes, bytes]]:
    """Yield each id that changed with its new example, which is empty if it was deleted."""
    for before, after in changed_buckets(old, new):
        yield from [(id, b"") for id in before if id not in after]
        yield from [(id, example) for id, example in after.items() if before.get(id) != example]


def changed_buckets(old: View, new: View) -> Iterator[tuple[_Bucket, _Bucket]]:
    for groups in _unshared(old, new):
        yield from _unshared(*groups)


def _unshared(old: Sequence[Part], new: Sequence[Part]) -> Iterator[tuple[Part, Part]]:
    return itertools.compress(zip(old, new, strict=True), map(operator.is_not, old, new))
