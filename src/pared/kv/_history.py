"""The latest changes, for watches. Each change has a revision of its own."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from pared.kv._answers import Changes
from pared.kv._requests import Follow

SPAN_BYTES = 2 << 20
SPANS = 16
CHANGE_OVERHEAD_BYTES = 184  # With a record's header, 200.


class Span(NamedTuple):
    """Consecutive changes, from the one that follows revision `after`."""

    after: int
    keys: Sequence[str]
    records: Sequence[bytes]


class History:
    def __init__(self, revision: int = 0) -> None:
        self.revision = revision
        self._closed: deque[Span] = deque(maxlen=SPANS)
        self._open_span()
        self._sorted_range = (0, 0)
        self._sorted_keys: list[str] = []

    def add(self, key: str, record: bytes) -> None:
        self.revision += 1
        self._keys.append(key)
        self._records.append(record)
        self._room_bytes -= len(key) + len(record) + CHANGE_OVERHEAD_BYTES
        if self._room_bytes <= 0:
            self._closed.append(self._frozen_span())
            self._open_span()

    def freeze(self) -> list[Span]:
        return [*self._closed, self._frozen_span()]

    def is_recent(self, revision: int) -> bool:
        return revision >= self._open.after

    def changes(self, follow: Follow, after: int) -> Changes:
        """Return what `follow` wants of the changes from `after` to the end of their span."""
        if after >= self.revision:
            return Changes(after, [])
        span = self._open if self.is_recent(after) else self._closed_span_at(after)
        if span is None:
            return Changes(self.revision, None)
        end = span.after + len(span.keys)
        if not self._may_have_prefix(span, after, end, follow.prefix):
            return Changes(end, [])
        is_wanted = str.__eq__ if follow.is_whole_key else str.startswith
        start = after - span.after
        wanted = [
            (key, span.after + place + 1, span.records[place])
            for place, key in enumerate(span.keys[start:], start)
            if is_wanted(key, follow.prefix)
        ]
        return Changes(end, wanted)

    def _closed_span_at(self, revision: int) -> Span | None:
        return next((span for span in reversed(self._closed) if span.after <= revision), None)

    def _may_have_prefix(self, span: Span, after: int, end: int, prefix: str) -> bool:
        # Waiting watchers all ask about the same changes, so one sort spares each of them a scan.
        sorted_after, sorted_end = self._sorted_range
        if sorted_end != end or sorted_after > after:
            self._sorted_range = after, end
            self._sorted_keys = sorted(span.keys[after - span.after :])
        place = bisect_left(self._sorted_keys, prefix)
        return place < len(self._sorted_keys) and self._sorted_keys[place].startswith(prefix)

    def _open_span(self) -> None:
        self._keys: list[str] = []
        self._records: list[bytes] = []
        self._open = Span(self.revision, self._keys, self._records)
        self._room_bytes = SPAN_BYTES

    def _frozen_span(self) -> Span:
        # The cyclic collector walks a tuple of strings once, but a list every time.
        return Span(self._open.after, tuple(self._keys), tuple(self._records))
