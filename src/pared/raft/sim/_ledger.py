"""What the simulator remembers across servers and crashes, to hold each server to it."""

from collections.abc import Mapping

from pared.raft.core import (
    AppendReply,
    Configuration,
    Entry,
    Log,
    Message,
    Peer,
    State,
    VoteReply,
    VoteRequest,
)
from pared.raft.sim._world import Violation, World


class Ledger:
    """What has been true anywhere in the cluster, at any time."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.leaders: dict[int, Peer] = {}
        self.entries: dict[tuple[int, int], tuple[Entry, int]] = {}  # With the term before.
        self.committed: list[tuple[Entry, int]] = []  # With the term in which it was committed.
        self.logs: dict[Peer, Log] = {}  # Of a server that is down, as it last was.
        self.promises: dict[Peer, Promises] = {}

    def configuration_at(self, index: int) -> Configuration | None:
        entries = (entry.data for entry, _ in reversed(self.committed[:index]))
        return next((data for data in entries if isinstance(data, Configuration)), None)


class Promises:
    """What one data directory's messages have said is durable."""

    def __init__(self) -> None:
        self._term = 0
        self._vote: Peer | None = None
        self._synced_index = 0

    def note(self, message: Message) -> None:
        body = message.body
        if isinstance(body, VoteRequest | VoteReply) and body.is_pre_vote:
            return
        if message.term > self._term:
            self._term, self._vote, self._synced_index = message.term, None, 0
        if isinstance(body, AppendReply):
            self._synced_index = max(self._synced_index, body.synced_index)
        elif isinstance(body, VoteRequest):
            self._vote = message.sender
        elif isinstance(body, VoteReply) and body.granted:
            self._vote = message.recipient

    def check_kept(self, state: State) -> None:
        if state.term > self._term:
            return
        if state.term < self._term or self._vote not in (None, state.voted_for):
            raise Violation("durability", f"{state.me.id} forgot term {self._term} or its vote")
        if state.log.last_index < self._synced_index:
            found = f"{state.me.id} lost entry {self._synced_index}, which it had reported synced"
            raise Violation("durability", found)


def could_win(candidate: Peer, configuration: Configuration, logs: Mapping[Peer, Log]) -> bool:
    """Return whether the owners of `logs` could elect a voter. It shares no code with the core."""
    last = logs[candidate].last
    willing = {
        peer.id
        for peer, log in logs.items()
        if peer.id in configuration.members and peer == configuration.peer(peer.id)
        if log.last <= last
    }
    voter_sets = [voters for voters in (configuration.voters, configuration.outgoing) if voters]
    is_voter = any(candidate.id in voters for voters in voter_sets)
    return (
        is_voter
        and candidate == configuration.peer(candidate.id)
        and all(2 * len(willing.intersection(voters)) > len(voters) for voters in voter_sets)
    )
