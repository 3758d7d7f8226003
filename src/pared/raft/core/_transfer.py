"""Handing leadership to another server (thesis §3.10)."""

from pared.raft.core._errors import ChangeError
from pared.raft.core._messages import TimeoutNow
from pared.raft.core._progress import Progress
from pared.raft.core._replication import Replication
from pared.raft.core._state import State


class Handover:
    """Lasts an election timeout at most. The leader takes no commands meanwhile."""

    def __init__(self, state: State, successor: Progress) -> None:
        self._state = state
        self._successor = successor
        self.remaining_ticks = state.settings.election_ticks
        self._asked_at_ticks: int | None = None

    def advance(self) -> None:
        """Once the successor has our whole log, ask it to stand, and again at every tick."""
        is_ready = self._successor.match_index == self._state.log.last_index
        if is_ready and self._asked_at_ticks != self.remaining_ticks:
            self._asked_at_ticks = self.remaining_ticks
            self._state.send(self._successor.peer, TimeoutNow())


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
