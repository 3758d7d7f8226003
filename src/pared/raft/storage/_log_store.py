"""The log on disk: a series of segments that are only ever added to, or removed whole."""

from collections import deque

import msgspec

from pared.callables import noncopyable
from pared.raft.core import Entry, HardState, Snapshot, Stored, Write
from pared.raft.storage._disk import Disk
from pared.raft.storage._errors import DamagedError
from pared.raft.storage._files import PREAMBLE_BYTES, numbered_name, numbers
from pared.raft.storage._segment import SUFFIX, Segment

# Removing a file takes milliseconds, and the next write waits for it.
MAX_REMOVALS_PER_WRITE = 2

# A segment is filled with zeros ahead of its frames, this share of its full size at a time.
_SPARE_SHARE = 16
_MAX_SPARE_BYTES = 256 << 10  # A megabyte holds up a write for milliseconds.


class _Opening(msgspec.Struct, frozen=True, array_like=True):
    """A segment's first frame. `last_index` says how far the log reached before it."""

    write: Write
    last_index: int


_encode = msgspec.msgpack.encode
_decode_opening = msgspec.msgpack.Decoder(_Opening).decode
_decode = msgspec.msgpack.Decoder(Write).decode


@noncopyable  # A copy would go on appending from its own idea of where the log ends.
class LogStore:
    """Call `recover` first, and then `write` from one thread at a time."""

    def __init__(self, disk: Disk, incarnation: int, segment_bytes: int) -> None:
        self._disk = disk
        self._incarnation = incarnation
        self._segment_bytes = segment_bytes
        self._spare_bytes = min(segment_bytes // _SPARE_SHARE, _MAX_SPARE_BYTES)
        self._segments: deque[Segment] = deque()
        self._highest_index: dict[int, int] = {}  # Ever written, by segment number.
        self._last_index = 0

    def create(self) -> None:
        """Write the segment of a new directory, which stays empty."""
        opening = _Opening(Write(HardState(), 0, False, []), last_index=0)
        Segment(self._disk, self._incarnation, 0).create(_encode(opening))

    def recover(self, snapshot: Snapshot | None) -> Stored:
        """Read the log, join it to the newest snapshot, and start a new segment."""
        last, entries = self._replay()
        index, term = (snapshot.index, snapshot.term) if snapshot else (0, 0)
        if last.snapshot_index > index:
            found = f"the log needs the snapshot at index {last.snapshot_index}, which is missing"
            raise self._segments[-1].damage(0, found)
        if entries and entries[0].index > index + 1:
            found = f"the entries between {index} and {entries[0].index} are missing"
            raise self._segments[0].damage(0, found)
        if not entries and self._last_index > index:
            found = f"the entries from {index + 1} to {self._last_index} are missing"
            raise self._segments[0].damage(0, found)
        following = _entries_following(entries, index, term)
        self._start_segment(Write(last.hard_state, index, not following, []))
        self._remove_covered(index, len(self._segments))
        return Stored(last.hard_state, snapshot, following)

    def write(self, write: Write) -> None:
        """Make `write` durable, with one sync. After an error, the store must not be used."""
        segment = self._segments[-1]
        segment.append(_encode(write), self._spare_bytes)
        self._note(segment, write)
        if segment.end >= self._segment_bytes:
            self._start_segment(Write(write.hard_state, write.snapshot_index, False, []))
        self._remove_covered(write.snapshot_index, MAX_REMOVALS_PER_WRITE)

    def _replay(self) -> tuple[Write, list[Entry]]:
        present = numbers(self._disk, SUFFIX)
        first = min(present, default=0)
        entries: list[Entry] = []
        for number in range(first, max(present, default=0) + 1):
            if number not in present:
                path = self._disk.path(numbered_name(number, SUFFIX))
                raise DamagedError(path, 0, "this part of the log is missing")
            segment = Segment(self._disk, self._incarnation, number)
            self._segments.append(segment)
            for offset, payload in segment.read(is_last=number == present[-1]):
                try:
                    write = self._open(payload) if offset == PREAMBLE_BYTES else _decode(payload)
                    _redo(write, entries)
                except ValueError as error:
                    raise segment.damage(offset, f"the record makes no sense ({error})") from None
                self._note(segment, write)
        return write, entries

    def _open(self, payload: bytes) -> Write:
        opening = _decode_opening(payload)
        self._last_index = opening.last_index
        return opening.write

    def _note(self, segment: Segment, write: Write) -> None:
        index = write.entries[-1].index if write.entries else 0
        if write.entries or write.discards_log:
            self._last_index = index
        self._highest_index[segment.number] = max(self._highest_index.get(segment.number, 0), index)

    def _start_segment(self, first: Write) -> None:
        """Open with the term and the vote, so that no older segment is needed for them."""
        previous = self._segments[-1]
        previous.close()
        segment = Segment(self._disk, self._incarnation, previous.number + 1)
        segment.create(_encode(_Opening(first, self._last_index)))
        previous.mark_continued()
        self._segments.append(segment)
        self._note(segment, first)

    def _remove_covered(self, snapshot_index: int, limit: int) -> None:
        for _ in range(min(limit, len(self._segments) - 1)):
            if self._highest_index[self._segments[0].number] > snapshot_index:
                return
            oldest = self._segments.popleft()
            del self._highest_index[oldest.number]
            self._disk.remove(oldest.name)
            self._disk.sync_directory()  # One at a time, so that a crash leaves no gap.


def _redo(write: Write, entries: list[Entry]) -> None:
    if write.discards_log:
        entries.clear()
    if entries and write.entries:
        kept = write.entries[0].index - entries[0].index
        if kept > len(entries):
            raise ValueError(f"entry {write.entries[0].index} follows entry {entries[-1].index}")
        del entries[max(kept, 0) :]
    entries += write.entries


def _entries_following(entries: list[Entry], index: int, term: int) -> list[Entry]:
    """Return what continues a snapshot. A crash can leave a log that conflicts with it."""
    if not entries or entries[0].index > index:
        return entries
    position = index - entries[0].index
    is_continued = position < len(entries) and entries[position].term == term
    return entries[position + 1 :] if is_continued else []
