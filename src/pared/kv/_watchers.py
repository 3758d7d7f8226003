"""Watches, on the leader's side. Idle ones rest under their prefixes, and cost a write nothing."""

from msgspec.msgpack import encode

from pared.kv._history import History
from pared.kv._requests import Follow


class Watcher:
    """A call looks for changes. If there are none, it rests until `Watchers.due` returns it."""

    def __init__(self, watchers: "Watchers", follow: Follow) -> None:
        self._watchers = watchers
        self.follow = follow
        self.cursor = follow.revision  # Nothing that it wants has changed up to here.

    def __call__(self) -> bytes | None:
        history = self._watchers.history
        found = history.changes(self.follow, self.cursor)
        self.cursor = found.revision
        is_idle = found.changes == [] and self.cursor == history.revision
        # An idle watcher is told how far it has come, lest it ask the next leader too far back.
        if not is_idle or self.follow.revision < history.recent_revision:
            return encode(found)
        self._watchers.rest(self)
        return None


class Watchers:
    def __init__(self, history: History) -> None:
        self.history = history
        self._resting: dict[str, set[Watcher]] = {}  # By key or prefix.
        self._prefix_lengths: set[int] = set()
        self._seen_revision = 0  # No change up to here concerns those who rest.
        self._first_rest_revision = 0

    def rest(self, watcher: Watcher) -> None:
        if not self._resting:
            self._seen_revision = self._first_rest_revision = watcher.cursor
            self._prefix_lengths.clear()
        self._resting.setdefault(watcher.follow.prefix, set()).add(watcher)
        if not watcher.follow.is_whole_key:
            self._prefix_lengths.add(len(watcher.follow.prefix))

    def drop(self, watcher: Watcher) -> None:
        if company := self._resting.get(watcher.follow.prefix):
            company.discard(watcher)
            if not company:
                del self._resting[watcher.follow.prefix]

    def due(self) -> list[Watcher]:
        """Wake those whose keys may have changed or, if some have rested for too long, all."""
        history, seen = self.history, self._seen_revision
        self._seen_revision = history.revision
        if history.recent_revision <= self._first_rest_revision:
            keys = history.keys_after(seen)
            prefixes = self._resting.keys() & keys
            for length in self._prefix_lengths:
                prefixes |= self._resting.keys() & [key[:length] for key in keys]
        else:
            prefixes = set(self._resting)
        woken = [watcher for prefix in prefixes for watcher in self._resting.pop(prefix)]
        for watcher in woken:
            watcher.cursor = max(watcher.cursor, seen)
        return woken
