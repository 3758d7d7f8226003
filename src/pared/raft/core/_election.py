"""Elections (§5.2, §5.4.1), with pre-vote (thesis §9.6)."""

from random import Random

from pared.raft.core._configuration import Peer
from pared.raft.core._messages import Message, VoteReply, VoteRequest
from pared.raft.core._quorum import Outcome, tally
from pared.raft.core._state import State


class ElectionTimer:
    def __init__(self, election_ticks: int, random: Random) -> None:
        self._election_ticks = election_ticks
        self._random = random
        self.restart()

    def restart(self) -> None:
        self.elapsed_ticks = 0
        self.timeout_ticks = self._election_ticks + int(
            self._random.random() * self._election_ticks
        )

    def expire_in(self, ticks: int) -> None:
        self.timeout_ticks = min(self.timeout_ticks, self.elapsed_ticks + ticks)

    @property
    def has_expired(self) -> bool:
        return self.elapsed_ticks >= self.timeout_ticks


class Campaign:
    """One round of asking for votes, or for pre-votes."""

    def __init__(self, state: State, *, is_pre_vote: bool, is_transfer: bool = False) -> None:
        self.is_pre_vote = is_pre_vote
        self.term = state.term + 1 if is_pre_vote else state.term
        self.supporters: list[Peer] = []
        self._configuration = configuration = state.log.configuration
        self._votes: dict[str, bool] = {}
        request = VoteRequest(*state.log.last, is_pre_vote, is_transfer)
        for voter in sorted({*configuration.voters, *configuration.outgoing} - {state.me.id}):
            state.send(configuration.peer(voter), request, self.term)

    def count(self, voter: Peer, granted: bool) -> Outcome:
        if self._configuration.has_vote(voter):
            self._votes[voter.id] = granted
            if granted and voter not in self.supporters:
                self.supporters.append(voter)
        return tally(self._voter_sets(), self._votes)

    def _voter_sets(self) -> tuple[tuple[str, ...], ...]:
        # Until incarnations are recorded, a founder that lost its disk looks like a new one.
        # Only the consent of every founder shows that the cluster has no past.
        if self._configuration.is_founding:
            return tuple((voter,) for voter in self._configuration.voters)
        return self._configuration.voter_sets


def may_campaign(state: State) -> bool:
    """A server on its way out may be the only one whose log can win (thesis §4.2.2)."""
    configuration = state.log.configuration
    if configuration.is_founding and len(configuration.voters) == 1:
        # A term that a lone founder did not begin shows that a cluster exists already.
        return configuration.has_vote(state.me) and (state.term == 0 or state.voted_for == state.me)
    return any(found.has_vote(state.me) for found in state.configurations_in_play)


def answer_pre_vote(state: State, message: Message, request: VoteRequest) -> bool:
    granted = message.term > state.term and _is_up_to_date(state, request)
    # A refusal carries our term, which a server that has fallen behind has no other way to learn.
    term = message.term if granted else state.term
    state.send(message.sender, VoteReply(is_pre_vote=True, granted=granted), term)
    return granted


def answer_vote(state: State, message: Message, request: VoteRequest) -> bool:
    """Vote without asking whether we are a voter: the candidate may know of our promotion first."""
    is_free = message.term == state.term and state.voted_for in (None, message.sender)
    granted = is_free and _is_up_to_date(state, request)
    if granted:
        state.voted_for = message.sender
    state.send(message.sender, VoteReply(is_pre_vote=False, granted=granted))
    return granted


def _is_up_to_date(state: State, request: VoteRequest) -> bool:
    return (request.last_term, request.last_index) >= state.log.last
