"""Handing leadership to another server (thesis §3.10)."""

from pared.raft.core._errors import ChangeError
from pared.raft.core._messages import TimeoutNow
from pared.raft.core._progress import Progress
from pared.raft.core._replication import Replication
from pared.raft.core._state import State

# A disk that blocks commands for this many election timeouts, finishing nothing, counts as hung.
HUNG_DISK_TIMEOUTS = 50


class Handover:
    """Lasts an election timeout at most. The leader takes no commands meanwhile."""

    def __init__(self, state: State, successor: Progress) -> None:
        self._state = state
        self._successor = successor
        self.remaining_ticks = state.settings.election_ticks
        self._asked_at_ticks: int | None = None

    def advance(self) -> None:
        """Once the successor has our whole log, ask it to stand, and again at every tick."""
        self._successor.is_spare = False
        is_ready = self._successor.match_index == self._state.log.last_index
        if is_ready and self._asked_at_ticks != self.remaining_ticks:
            self._asked_at_ticks = self.remaining_ticks
            self._state.send(self._successor.peer, TimeoutNow())


class DiskWatch:
    """Tells a leader's hung disk from a slow one. Its heartbeats would hide either for ever."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._awaited: tuple[str, int] | None = None
        self._blocked_ticks = 0

    def tick(self) -> bool:
        """Return whether one and the same write has kept commands out for too long."""
        awaited = self._blocking_write()
        self._blocked_ticks = self._blocked_ticks + 1 if awaited and awaited == self._awaited else 0
        self._awaited = awaited
        return self._blocked_ticks >= HUNG_DISK_TIMEOUTS * self._state.settings.election_ticks

    def _blocking_write(self) -> tuple[str, int] | None:
        state, log = self._state, self._state.log
        if log.bytes_between(log.synced_index, log.last_index) >= state.settings.max_backlog_bytes:
            return "log", log.synced_index
        return ("snapshot", state.snapshot.index) if state.is_log_full else None


def choose_successor(state: State, replication: Replication, name: str | None) -> Progress:
    """Return the named voter or, without a name, the live one that is furthest along."""
    others = [voter for voter in state.log.configuration.voters if voter != state.me.id]
    if not others:
        raise ChangeError("There is no other voter to take over. Add one first.")
    if name is None:
        followers = [replication.followers[voter] for voter in others]
        return max(followers, key=lambda each: (replication.is_live(each), each.match_index))
    if name not in others:
        raise ChangeError(f"{name!r} is not a voter. Choose one of {', '.join(others)}.")
    return replication.followers[name]
