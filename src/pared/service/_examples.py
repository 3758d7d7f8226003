"""A model's added examples: bytes by id, with frozen views that cost almost nothing."""

import itertools
import operator
import zlib
from collections.abc import Iterable, Iterator
from typing import TypeAlias

_N_BUCKETS = 4096

# Python's cyclic collector does not look into dicts that hold nothing but bytes.
View: TypeAlias = tuple[dict[bytes, bytes], ...]
NO_EXAMPLES: View = ({},) * _N_BUCKETS


class Examples:
    """A hash table whose buckets are shared with views, and copied when first written."""

    def __init__(self) -> None:
        self._buckets = list(NO_EXAMPLES)
        self._view = NO_EXAMPLES
        self._is_ahead_of_view = False
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def get(self, id: bytes) -> bytes | None:
        return self._buckets[_place(id)].get(id)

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
        if self._is_ahead_of_view:
            self._view, self._is_ahead_of_view = tuple(self._buckets), False
        return self._view

    def _writable_bucket(self, id: bytes) -> dict[bytes, bytes]:
        place = _place(id)
        if self._buckets[place] is self._view[place]:
            self._buckets[place] = self._view[place].copy()
            self._is_ahead_of_view = True
        return self._buckets[place]


def _place(id: bytes) -> int:
    return zlib.crc32(id) % _N_BUCKETS


def look_up(view: View, id: bytes) -> bytes:
    return view[_place(id)][id]


def every_example(view: View) -> Iterable[tuple[bytes, bytes]]:
    return itertools.chain.from_iterable(bucket.items() for bucket in filter(None, view))


def differences(old: View, new: View) -> Iterator[tuple[bytes, bytes]]:
    """Yield each id that changed with its new example, which is empty if it was deleted."""
    for place in itertools.compress(itertools.count(), map(operator.is_not, old, new)):
        before, after = old[place], new[place]
        yield from [(id, b"") for id in before if id not in after]
        yield from [(id, example) for id, example in after.items() if before.get(id) != example]
