"""Linearizable reads that add nothing to the log and trust no clock (§8, thesis §6.4)."""

from collections import deque

from pared.raft.core._replication import Replication
from pared.raft.core._state import State


class Reads:
    """Reads wait first for a round of heartbeats, and then for the state machine."""

    def __init__(self, state: State, replication: Replication) -> None:
        self._state = state
        self._replication = replication
        self._unconfirmed: deque[tuple[int, int]] = deque()  # Round and token.
        self._confirmed: deque[tuple[int, int]] = deque()  # Index and token.

    def add(self, token: int) -> None:
        # Only a round that starts after the read shows that we still led when it arrived.
        self._unconfirmed.append((self._replication.request_round(), token))

    def confirm(self) -> None:
        """Call only once an entry of this term is committed: until then the index may lag."""
        if not self._unconfirmed:
            return
        confirmed_round = self._replication.confirmed_round(self._state.log.configuration)
        while self._unconfirmed and self._unconfirmed[0][0] <= confirmed_round:
            self._confirmed.append((self._state.commit_index, self._unconfirmed.popleft()[1]))

    def take_answerable(self) -> list[int]:
        tokens = []
        while self._confirmed and self._confirmed[0][0] <= self._state.applied_index:
            tokens.append(self._confirmed.popleft()[1])
        return tokens
