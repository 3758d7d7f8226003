"""An ordered map from text to bytes that can be frozen at once, whatever its size.

Keys lie in small dicts, each for one range. So no step resizes, copies or frees more than a leaf,
and the cyclic collector, which skips a dict of strings and bytes, has nothing to walk.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from pared.kv._answers import ABSENT

MAX_LEAF_KEYS = 256

Leaf = dict[str, bytes]


class Tree:
    def __init__(self) -> None:
        self._leaves: list[Leaf] = [{}]
        self._bounds: list[str] = []  # Leaf i + 1 begins at bound i.
        self._is_frozen = [False]  # Such a leaf is copied before it is changed.

    def count(self) -> int:
        return sum(map(len, self._leaves))

    def get(self, key: str) -> bytes:
        return self._leaves[bisect_right(self._bounds, key)].get(key, ABSENT)

    def put(self, key: str, record: bytes) -> bytes:
        """Return the record that is replaced."""
        place = bisect_right(self._bounds, key)
        leaf = self._thaw(place) if self._is_frozen[place] else self._leaves[place]
        old = leaf.get(key, ABSENT)
        leaf[key] = record
        if not old and len(leaf) > MAX_LEAF_KEYS:
            self._split(place)
        return old

    def pop(self, key: str) -> bytes:
        place = bisect_right(self._bounds, key)
        leaf = self._thaw(place) if self._is_frozen[place] else self._leaves[place]
        old = leaf.pop(key)
        if len(leaf) <= MAX_LEAF_KEYS // 8 and self._bounds:  # A dict never shrinks by itself.
            self._merge_with_next(max(place - 1, 0))
        return old

    def scan(self, prefix: str, after: str = "") -> Iterator[tuple[str, bytes]]:
        """Yield in order the keys above `after` that have a prefix. Change nothing meanwhile."""
        first = max(prefix, after + "\0")
        for place in range(bisect_right(self._bounds, first), len(self._leaves)):
            leaf = self._leaves[place]
            keys = sorted(leaf)
            for key in keys[bisect_left(keys, first) :]:
                if not key.startswith(prefix):
                    return
                yield key, leaf[key]

    def freeze(self) -> Iterator[Leaf]:
        """Return the leaves as they are now, in order, to be read from any thread."""
        self._is_frozen = [True] * len(self._leaves)
        return _drain(self._leaves[::-1])

    def append(self, leaf: Leaf) -> None:
        """Add keys that are all above those in the tree."""
        if self._leaves[0]:
            self._insert(len(self._leaves), min(leaf), leaf)
        else:
            self._leaves[0] = leaf

    def discard(self) -> None:
        """Free the leaves one by one, so that other threads run in between."""
        while self._leaves:
            self._leaves.pop()

    def _thaw(self, place: int) -> Leaf:
        leaf = self._leaves[place] = self._leaves[place].copy()
        self._is_frozen[place] = False
        return leaf

    def _insert(self, place: int, bound: str, leaf: Leaf) -> None:
        self._leaves.insert(place, leaf)
        self._is_frozen.insert(place, False)
        self._bounds.insert(place - 1, bound)

    def _split(self, place: int) -> None:
        leaf = self._leaves[place]
        keys = sorted(leaf)
        middle = len(keys) // 2
        self._leaves[place] = {key: leaf[key] for key in keys[:middle]}
        self._insert(place + 1, keys[middle], {key: leaf[key] for key in keys[middle:]})

    def _merge_with_next(self, place: int) -> None:
        self._leaves[place] = {**self._leaves[place], **self._leaves.pop(place + 1)}
        self._is_frozen[place : place + 2] = [False]
        del self._bounds[place]
        if len(self._leaves[place]) > MAX_LEAF_KEYS:
            self._split(place)


def _drain(leaves: list[Leaf]) -> Iterator[Leaf]:
    # Each is let go when it has been read, so those since replaced are not all freed at the end.
    while leaves:
        yield leaves.pop()
