"""The latest changes, for watches. Each change has a revision of its own.

All but the newest are packed into bytes. As separate objects they would cost the cyclic collector
20 ms, and each snapshot would have to encode them again.
"""

import operator
from bisect import bisect_right
from typing import NamedTuple

import msgspec
from msgspec import Struct

from pared.kv._answers import Changes
from pared.kv._requests import Follow

HISTORY_BYTES = 32 << 20
SPAN_BYTES = 256 << 10
CHANGE_OVERHEAD_BYTES = 184  # With a record's header, 200.
ANSWER_BYTES = 2 << 20


class Run(Struct, array_like=True, tag="changes"):
    """Consecutive changes. Packed, they are a piece of a snapshot."""

    keys: list[str]
    records: list[bytes]


class _Span(NamedTuple):
    after: int  # The revision before its first change.
    offset_bytes: int  # The size of all changes before it.
    key_text: str
    packed: bytes


_unpack = msgspec.msgpack.Decoder(Run).decode
_AFTER, _OFFSET = operator.attrgetter("after"), operator.attrgetter("offset_bytes")


class History:
    def __init__(self, revision: int = 0) -> None:
        self.revision = revision
        self.recent_revision = revision  # A quarter of the history back.
        self._spans: list[_Span] = []
        self._offset_bytes = 0
        self._key_text, self._key_text_revision = "", revision
        self._open_run()

    @property
    def oldest_revision(self) -> int:
        """A watch can start after this one."""
        return self._spans[0].after if self._spans else self._run_after

    def add(self, key: str, record: bytes) -> None:
        self.revision += 1
        run = self._run
        run.keys.append(key)
        run.records.append(record)
        self._run_bytes += len(key) + len(record) + CHANGE_OVERHEAD_BYTES
        if self._run_bytes >= SPAN_BYTES:
            self._pack_run()

    def freeze(self) -> list[bytes]:
        return [span.packed for span in self._spans] + [msgspec.msgpack.encode(self._run)]

    def changes(self, follow: Follow, after: int) -> Changes:
        """Return the first changes since a revision that `follow` wants, and how far it looked."""
        if not self.oldest_revision <= after <= self.revision:
            return Changes(self.revision, None)
        # One search of a text spares most watchers a loop over the keys. It may find too much.
        sought = f"\0{follow.prefix}\0" if follow.is_whole_key else f"\0{follow.prefix}"
        wanted: list[tuple[str, int, bytes]] = []
        room_bytes = ANSWER_BYTES
        for span in self._spans_after(after):
            if room_bytes <= 0:
                return Changes(span.after, wanted)
            if sought in span.key_text:
                wanted += _select(_unpack(span.packed), span.after, follow, after)
                room_bytes -= max(len(span.packed), SPAN_BYTES)
        if sought in self._run_key_text():
            wanted += _select(self._run, self._run_after, follow, after)
        return Changes(self.revision, wanted)

    def keys_after(self, revision: int) -> list[str]:
        """Return the keys of the changes since a revision that the history still reaches."""
        keys: list[str] = []
        for span in self._spans_after(revision):
            keys += _unpack(span.packed).keys[max(revision - span.after, 0) :]
        return keys + self._run.keys[max(revision - self._run_after, 0) :]

    def _spans_after(self, revision: int) -> list[_Span]:
        if revision >= self._run_after:
            return []
        return self._spans[bisect_right(self._spans, revision, key=_AFTER) - 1 :]

    def _run_key_text(self) -> str:
        if self._key_text_revision != self.revision:
            self._key_text = "\0".join(["", *self._run.keys, ""])
            self._key_text_revision = self.revision
        return self._key_text

    def _open_run(self) -> None:
        self._run = Run([], [])
        self._run_after = self.revision
        self._run_bytes = 0

    def _pack_run(self) -> None:
        spans, packed = self._spans, msgspec.msgpack.encode(self._run)
        spans.append(_Span(self._run_after, self._offset_bytes, self._run_key_text(), packed))
        self._offset_bytes += self._run_bytes
        del spans[: self._span_covering(HISTORY_BYTES)]
        self.recent_revision = spans[self._span_covering(HISTORY_BYTES // 4)].after
        self._open_run()

    def _span_covering(self, last_bytes: int) -> int:
        return max(bisect_right(self._spans, self._offset_bytes - last_bytes, key=_OFFSET) - 1, 0)


def _select(run: Run, run_after: int, follow: Follow, after: int) -> list[tuple[str, int, bytes]]:
    matches = operator.eq if follow.is_whole_key else str.startswith
    start = max(after - run_after, 0)
    return [
        (key, run_after + place + 1, run.records[place])
        for place, key in enumerate(run.keys[start:], start)
        if matches(key, follow.prefix)
    ]
