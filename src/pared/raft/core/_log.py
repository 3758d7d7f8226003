"""The log in memory (§5.3), the configurations in it (§6), and how much of it is on disk."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from pared.raft.core._configuration import Configuration
from pared.raft.core._errors import SafetyError
from pared.raft.core._records import Entry

# Counted for every entry, so that limits in bytes also bound the number of entries.
ENTRY_OVERHEAD_BYTES = 32

# Below this, the fixed cost of handling entries dominates, so those that nobody awaits gather.
SMALL_BATCH_BYTES = 4096


class Log:
    """The entries after `start_index`. All before them are committed, and in a snapshot.

    Attributes
    ----------
    configuration
        The latest, which is in force whether or not it is committed.
    """

    def __init__(self, start_index: int, start_term: int, configuration: Configuration) -> None:
        self.restart(start_index, start_term, configuration)

    def restart(self, index: int, term: int, configuration: Configuration) -> None:
        """Drop every entry, and go on after a snapshot that is already durable."""
        self.start_index, self.start_term = index, term
        self.entries: list[Entry] = []
        self.last_index = index
        self.written_index = index  # Handed to the disk.
        self.synced_index = index
        self._running_bytes = [0]  # One total for the start, and one for each entry.
        self._configurations = [(index, configuration)]
        self.configuration = configuration

    @property
    def last(self) -> tuple[int, int]:
        """The last term and index, which order logs by how up to date they are (§5.4.1)."""
        return self.term_at(self.last_index), self.last_index

    @property
    def configuration_index(self) -> int:
        return self._configurations[-1][0]

    def configuration_at(self, index: int) -> Configuration:
        return next(found for at, found in reversed(self._configurations) if at <= index)

    def term_at(self, index: int) -> int:
        assert index >= self.start_index, "compacted entries have no term"
        if index == self.start_index:
            return self.start_term
        return self.entries[index - self.start_index - 1].term

    def matches(self, index: int, term: int) -> bool:
        """Return whether this log holds a leader's entry. Every leader has the compacted ones."""
        if index < self.start_index:
            return True
        return index <= self.last_index and self.term_at(index) == term

    def last_possible_match(self, index: int, term: int) -> int:
        """Return the last index that can match a log which has `term` at `index`."""
        if index < self.start_index or term < self.start_term:
            return min(index, self.start_index - 1)
        return min(index, self.start_index + bisect_right(self.entries, term, key=_term))

    def bytes_between(self, after: int, through: int) -> int:
        """Return the size of those entries in a range that are still in memory."""
        totals, start = self._running_bytes, self.start_index
        before = totals[after - start if after > start else 0]
        return totals[through - start if through > start else 0] - before

    def entries_after(self, after: int, through: int, max_bytes: int) -> list[Entry]:
        """Return the entries of a range that fit in `max_bytes`, and at least the first."""
        first = after - self.start_index
        fitting = bisect_right(self._running_bytes, self._running_bytes[first] + max_bytes) - 1
        return self.entries[first : min(max(fitting, first + 1), through - self.start_index)]

    def append(self, entry: Entry) -> None:
        assert entry.index == self.last_index + 1, "the log has no gaps"
        size_bytes = ENTRY_OVERHEAD_BYTES
        if isinstance(entry.data, bytes):
            size_bytes += len(entry.data)
        elif entry.data is not None:
            self._configurations.append((entry.index, entry.data))
            self.configuration = entry.data
        self.entries.append(entry)
        self._running_bytes.append(self._running_bytes[-1] + size_bytes)
        self.last_index = entry.index

    def merge(self, entries: Sequence[Entry], commit_index: int) -> None:
        """Add a leader's entries, removing only what conflicts with them (Figure 2)."""
        for entry in entries:
            if entry.index <= self.last_index:
                if self.matches(entry.index, entry.term):
                    continue
                if entry.index <= commit_index:
                    raise SafetyError(f"A leader contradicts the committed entry {entry.index}.")
                self._truncate(entry.index - 1)
            self.append(entry)

    def take_unwritten(self) -> list[Entry]:
        unwritten = self.entries[self.written_index - self.start_index :]
        self.written_index = self.last_index
        return unwritten

    def compact(self, snapshot_index: int, kept_bytes: int) -> None:
        """Forget what a snapshot covers, but for `kept_bytes` that a follower may yet need."""
        totals = self._running_bytes
        covered = min(snapshot_index, self.written_index) - self.start_index
        dropped = bisect_right(totals, totals[covered] - kept_bytes) - 1
        if dropped <= 0:
            return
        index = self.start_index + dropped
        later = [(at, found) for at, found in self._configurations if at > index]
        self._configurations = [(index, self.configuration_at(index)), *later]
        self.start_index, self.start_term = index, self.term_at(index)
        del self.entries[:dropped], totals[:dropped]

    def _truncate(self, last_index: int) -> None:
        kept = last_index - self.start_index
        del self.entries[kept:], self._running_bytes[kept + 1 :]
        while self.configuration_index > last_index:
            self._configurations.pop()
        self.configuration = self._configurations[-1][1]
        self.last_index = last_index
        # A write that is under way no longer vouches for what takes these places.
        self.written_index = min(self.written_index, last_index)
        self.synced_index = min(self.synced_index, last_index)


_term = attrgetter("term")
