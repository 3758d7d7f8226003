"""One server: its roles and terms (§5.1), and which part handles each input."""

import zlib
from collections.abc import Mapping
from random import Random

from pared.raft.core import _election
from pared.raft.core._configuration import UNKNOWN, Configuration, Peer
from pared.raft.core._election import Campaign, ElectionTimer
from pared.raft.core._errors import RefoundedError, SafetyError
from pared.raft.core._follower import Follower
from pared.raft.core._leader import Leader
from pared.raft.core._messages import (
    Append,
    AppendRefusal,
    FromFollower,
    FromLeader,
    InstallSnapshot,
    Message,
    VoteReply,
    VoteRequest,
)
from pared.raft.core._quorum import Outcome
from pared.raft.core._ready import Ready
from pared.raft.core._records import Stored
from pared.raft.core._settings import Settings
from pared.raft.core._snapshots import ChunkRequest, SnapshotReceiver
from pared.raft.core._state import State

# When the leader's connection closes, voters stand this far apart, so as not to split the vote.
_STAGGER_TICKS = 2


class Raft:
    """The protocol, without I/O. Give it any number of inputs, then call `ready`.

    With an empty log it waits to be added to a cluster, unless it is told to `found` one.
    """

    def __init__(self, me: Peer, settings: Settings, random: Random, stored: Stored) -> None:
        self.state = State(me, settings, stored)
        self.leadership: Leader | None = None
        self.campaign: Campaign | None = None
        # Set while a cluster knows our id by another data directory than the empty one we have.
        self.has_lost_data = False
        self._follower = Follower(self.state)
        self._receiver = SnapshotReceiver(self.state)
        self._timer = ElectionTimer(settings.election_ticks, random)
        configuration = self.state.log.configuration
        if {*configuration.voters, *configuration.outgoing} == {me.id}:  # Nobody to wait for.
            self.stand()

    def found(self, founders: Mapping[str, str]) -> None:
        """Begin a cluster of these ids and addresses, if the log is empty.

        Even a lone founder waits out an election timeout, in which a cluster that it has
        forgotten can make itself heard.
        """
        if self.state.log.last_index == 0:
            self.state.log.restart(0, 0, Configuration.founding(founders))

    @property
    def can_apply(self) -> bool:
        # A snapshot of what we apply must not reach the disk before the term that committed it.
        return self.state.is_vote_synced and not self._receiver.is_installing

    def tick(self) -> None:
        if self.leadership is not None:
            self.leadership.tick()
        elif self.state.is_vote_synced:  # Waiting for our own disk is nobody else's silence.
            self._timer.elapsed_ticks += 1
            if self._timer.has_expired:
                self.stand()

    def step(self, message: Message) -> None:
        state, body = self.state, message.body
        me, origin = state.me, state.log.configuration.origin
        is_foreign = message.origin != origin and UNKNOWN not in (message.origin, origin)
        if message.recipient != me and message.recipient != Peer(me.id, UNKNOWN):
            self._on_misdirected(message, is_foreign)
        elif is_foreign or state.is_refounded:
            return
        elif isinstance(body, FromLeader):
            self._on_leader_message(message, body)
        elif isinstance(body, FromFollower):
            self._on_follower_message(message, body)
        elif isinstance(body, VoteRequest):
            self._on_vote_request(message, body)
        else:
            self._on_vote_reply(message, body)

    def stand(self) -> None:
        """Give up on the leader and ask for pre-votes, as when the election timeout passes."""
        self._become_follower(self.state.term)
        self._timer.restart()
        is_barred = self.has_lost_data or self.state.is_refounded
        if not is_barred and _election.may_campaign(self.state):
            self.campaign = Campaign(self.state, is_pre_vote=True)
            self._count(self.state.me, granted=True)

    def connection_closed(self, peer: str) -> None:
        """Stop counting `peer` as a live leader. Pre-vote makes this harmless if it still is."""
        state = self.state
        if self.leadership is None and state.leader is not None and state.leader.id == peer:
            state.leader = None
            voters = state.log.configuration.voters
            place = sum(voter < state.me.id for voter in voters if voter != peer)
            self._timer.expire_in(place * _STAGGER_TICKS)
            if self._timer.has_expired:
                self.stand()

    def finish_write(self) -> None:
        self.state.finish_write()
        # Our own vote counts, like any other, only once it is durable.
        if self.campaign and not self.campaign.is_pre_vote and self.state.is_vote_synced:
            self._count(self.state.me, granted=True)

    def finish_chunk(self) -> None:
        if snapshot := self._receiver.finish_chunk():
            self.state.adopt(snapshot)
            self._follower.on_snapshot_covered(snapshot.index)
            self.campaign = None  # It counted the votes of an outdated configuration.

    def send_chunk(self, request: ChunkRequest, data: bytes) -> None:
        if self.leadership is not None:
            chunk = InstallSnapshot(request.snapshot, request.offset, data, zlib.crc32(data))
            self.state.send(request.peer, chunk)

    def ready(self) -> Ready:
        state, leadership, ready = self.state, self.leadership, Ready()
        if state.is_refounded and state.is_vote_synced:  # Only now would a restart remember.
            raise RefoundedError(state.me.id)
        if leadership is not None:
            ready.chunks_to_send = leadership.flush()
            ready.change_result = leadership.membership.take_result()
        if self.can_apply:
            ready.committed = state.take_committed()
            if leadership is not None:
                ready.reads = leadership.reads.take_answerable()
        ready.chunk_to_store = self._receiver.take_chunk()
        if leadership is None:
            self._follower.flush()  # What it commits waits for the next call, behind its reply.
        elif leadership.must_step_down:
            self._become_follower(state.term)
        ready.messages = state.take_messages()
        ready.write = state.take_write()
        return ready

    def _on_misdirected(self, message: Message, is_foreign: bool) -> None:
        """Learn from a message to an earlier data directory of ours that we had a past."""
        state = self.state
        if message.recipient.id != state.me.id or message.origin == UNKNOWN:
            return
        if state.log.last_index == 0:
            self.has_lost_data = True
        elif is_foreign and state.log.configuration.origin == state.me.incarnation:
            state.is_refounded = True
            self._become_follower(state.term)

    def _on_leader_message(self, message: Message, body: FromLeader) -> None:
        state = self.state
        if message.term < state.term:
            if isinstance(body, Append):  # Our term tells it that it is deposed.
                state.send(message.sender, AppendRefusal(0, 0, 0, 0))
            return
        if message.term == state.term and self.leadership is not None:
            raise SafetyError(f"{message.sender.id} also leads in term {state.term}.")
        self._become_follower(message.term)
        state.leader, self.has_lost_data = message.sender, False
        self._timer.restart()
        if isinstance(body, Append):
            self._follower.on_append(message.sender, body)
        elif not isinstance(body, InstallSnapshot):
            if _election.may_campaign(state):
                self._become_candidate(is_transfer=True)
        elif state.log.matches(body.snapshot.index, body.snapshot.term):
            self._follower.on_snapshot_covered(body.snapshot.index)
        else:
            self._receiver.on_chunk(message.sender, body)

    def _on_follower_message(self, message: Message, body: FromFollower) -> None:
        if self.leadership is None or not self.leadership.replication.is_follower(message.sender):
            return
        if message.term > self.state.term:
            self._become_follower(message.term)
        elif message.term == self.state.term:
            self.leadership.replication.on_reply(message.sender, body)

    def _on_vote_request(self, message: Message, request: VoteRequest) -> None:
        if self._has_live_leader() and not request.is_transfer:
            return  # A server that was removed, or cut off for a while, disturbs nothing (§6).
        if request.is_pre_vote:
            is_electing = self.campaign is not None and not self.campaign.is_pre_vote
            if not _election.answer_pre_vote(self.state, message, request) and not is_electing:
                self._timer.expire_in(1)  # A leader is needed, and our claim is the better one.
            return
        if message.term > self.state.term:
            self._become_follower(message.term)
        if _election.answer_vote(self.state, message, request):
            self._timer.restart()

    def _on_vote_reply(self, message: Message, reply: VoteReply) -> None:
        campaign = self.campaign
        if campaign is None:
            return
        if message.term > self.state.term and not (reply.is_pre_vote and reply.granted):
            self._become_follower(message.term)
        elif reply.is_pre_vote == campaign.is_pre_vote and message.term == campaign.term:
            self._count(message.sender, reply.granted)

    def _has_live_leader(self) -> bool:
        is_recent = self._timer.elapsed_ticks < self.state.settings.election_ticks
        return self.leadership is not None or (self.state.leader is not None and is_recent)

    def _count(self, voter: Peer, granted: bool) -> None:
        assert self.campaign is not None
        outcome = self.campaign.count(voter, granted)
        if outcome is Outcome.LOST:
            self.campaign = None
        elif outcome is Outcome.WON and self.campaign.is_pre_vote:
            self._become_candidate(is_transfer=False)
        elif outcome is Outcome.WON:
            self.leadership = Leader(self.state, self.campaign.supporters)
            self.state.leader, self.campaign = self.state.me, None

    def _become_follower(self, term: int) -> None:
        state = self.state
        if term > state.term:
            state.term, state.voted_for = term, None
            self._follower = Follower(state)
        if self.leadership is not None:
            self._timer.restart()
        state.leader = self.leadership = self.campaign = None

    def _become_candidate(self, *, is_transfer: bool) -> None:
        self._become_follower(self.state.term + 1)
        self.state.voted_for = self.state.me
        self._timer.restart()
        self.campaign = Campaign(self.state, is_pre_vote=False, is_transfer=is_transfer)
