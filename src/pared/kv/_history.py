"""The latest changes, for watches. Each change has a revision of its own."""

import operator
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pared.kv._answers import Changes
from pared.kv._requests import Follow

SPAN_BYTES = 2 << 20
SPANS = 16
_RECENT_SPANS = 3
CHANGE_OVERHEAD_BYTES = 184  # With a record's header, 200.


class Span(NamedTuple):
    """Consecutive changes, from the one that follows revision `after`."""

    after: int
    keys: Sequence[str]
    records: Sequence[bytes]

    @property
    def end(self) -> int:
        return self.after + len(self.keys)


class History:
    def __init__(self, revision: int = 0) -> None:
        self.revision = revision
        self._closed: deque[Span] = deque()
        self._open_span()
        # For each span, the slice of its keys that was last asked about, and those keys sorted.
        self._sorted: dict[int, tuple[int, int, tuple[str, ...]]] = {}

    def add(self, key: str, record: bytes) -> None:
        self.revision += 1
        self._keys.append(key)
        self._records.append(record)
        self._room_bytes -= len(key) + len(record) + CHANGE_OVERHEAD_BYTES
        if self._room_bytes <= 0:
            self._close_span()

    def freeze(self) -> list[Span]:
        return [*self._closed, self._frozen_span()]

    def is_recent(self, revision: int) -> bool:
        return len(self._closed) < _RECENT_SPANS or revision >= self._closed[-_RECENT_SPANS].after

    def changes(self, follow: Follow, after: int) -> Changes:
        """Return the changes that `follow` wants, from the first span after `after` with any."""
        if self._open.after <= after <= self.revision:
            spans = [self._open]
        else:
            spans = [span for span in (*self._closed, self._open) if span.end > after]
            if not spans or spans[0].after > after:
                return Changes(self.revision, None)
        for span in spans:
            start = max(after - span.after, 0)
            if self._may_have(span, start, follow) and (wanted := _select(span, start, follow)):
                return Changes(span.end, wanted)
        return Changes(self.revision, [])

    def _may_have(self, span: Span, start: int, follow: Follow) -> bool:
        # Waiting watchers all ask about the same changes, so one sort spares each of them a scan.
        first, stop, keys = self._sorted.get(span.after, (0, 0, ()))
        if first > start or stop != len(span.keys):
            keys = tuple(sorted(span.keys[start:]))
            self._sorted[span.after] = start, len(span.keys), keys
        place = bisect_left(keys, follow.prefix)
        return place < len(keys) and _matcher(follow)(keys[place], follow.prefix)

    def _close_span(self) -> None:
        self._closed.append(self._frozen_span())
        if len(self._closed) > SPANS:
            self._sorted.pop(self._closed.popleft().after, None)
        self._open_span()

    def _open_span(self) -> None:
        self._keys: list[str] = []
        self._records: list[bytes] = []
        self._open = Span(self.revision, self._keys, self._records)
        self._room_bytes = SPAN_BYTES

    def _frozen_span(self) -> Span:
        # The cyclic collector walks a tuple of strings once, but a list every time.
        return Span(self._open.after, tuple(self._keys), tuple(self._records))


def _matcher(follow: Follow) -> Callable[[str, str], bool]:
    return operator.eq if follow.is_whole_key else str.startswith


def _select(span: Span, start: int, follow: Follow) -> list[tuple[str, int, bytes]]:
    matches = _matcher(follow)
    return [
        (key, span.after + place + 1, span.records[place])
        for place, key in enumerate(span.keys[start:], start)
        if matches(key, follow.prefix)
    ]
