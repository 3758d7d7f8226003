"""A leader's followers taken together: heartbeat rounds, and what a majority has reached."""

from collections.abc import Iterable

from pared.raft.core._configuration import UNKNOWN, Configuration, Peer
from pared.raft.core._messages import AppendReply, FromFollower, SnapshotReply
from pared.raft.core._progress import Progress
from pared.raft.core._quorum import agreed
from pared.raft.core._snapshots import ChunkRequest
from pared.raft.core._state import State


class Replication:
    def __init__(self, state: State) -> None:
        self._state = state
        self.followers: dict[str, Progress] = {}
        self.round = 0
        self.highest_match_index = 0
        self._is_round_due = False
        self._round_ticks = 0
        self._check_ticks = 0
        self._checked_round = 0
        self._live_round = 0  # A follower that has answered a later round counts as live.

    def track(self, configurations: Iterable[Configuration]) -> None:
        """Replicate to the members of `configurations`, and to nobody else."""
        peers = {name: found.peer(name) for found in configurations for name in found.members}
        peers.pop(self._state.me.id, None)
        for name in peers.keys() - self.followers.keys():
            self.followers[name] = Progress(self._state, peers[name], self.request_round())
        self.followers = {name: self.followers[name] for name in peers}

    def request_round(self) -> int:
        """Return the number of a round of heartbeats that has not started yet, and soon will."""
        self._is_round_due = True
        return self.round + 1

    def confirmed_round(self, configuration: Configuration) -> int:
        """Return the latest round that a quorum has answered."""
        rounds = {name: follower.round for name, follower in self.followers.items()}
        rounds[self._state.me.id] = self.round
        return agreed(configuration.voter_sets, rounds)

    def replicated_index(self) -> int:
        """Return the last index that a quorum has synced. We count only if we are a voter."""
        matches = {name: follower.match_index for name, follower in self.followers.items()}
        matches[self._state.me.id] = self._state.log.synced_index
        return agreed(self._state.log.configuration.voter_sets, matches)

    def spare_those_below(self, committed_index: int) -> None:
        for follower in self.followers.values():
            follower.is_spare = follower.match_index < committed_index

    def spare_nobody(self) -> None:
        for follower in self.followers.values():
            follower.is_spare = False

    def is_live(self, follower: Progress) -> bool:
        return follower.round > self._live_round

    def can_spare_us(self) -> bool:
        """Return whether the live followers are a quorum by themselves."""
        rounds = {name: follower.round for name, follower in self.followers.items()}
        rounds[self._state.me.id] = 0
        return agreed(self._state.log.configuration.voter_sets, rounds) > self._live_round

    def is_follower(self, sender: Peer) -> bool:
        follower = self.followers.get(sender.id)
        return follower is not None and follower.peer.incarnation in (UNKNOWN, sender.incarnation)

    def on_reply(self, sender: Peer, reply: FromFollower) -> None:
        follower = self.followers[sender.id]
        if isinstance(reply, SnapshotReply):
            follower.snapshot_sender.on_reply(reply)
            return
        if reply.round < follower.first_round:
            return  # It was sent by an earlier member of the same name.
        follower.peer = sender
        if isinstance(reply, AppendReply):
            follower.on_reply(reply)
            self.highest_match_index = max(self.highest_match_index, follower.match_index)
        else:
            follower.on_refusal(reply, self.round)

    def tick(self) -> bool:
        """Return False once an election timeout passes without word of a quorum (thesis §6.2)."""
        settings = self._state.settings
        self.spare_nobody()
        for follower in self.followers.values():
            follower.snapshot_sender.tick()
        self._round_ticks += 1
        self._is_round_due |= self._round_ticks >= settings.heartbeat_ticks
        self._check_ticks += 1
        if self._check_ticks < settings.election_ticks:
            return True
        self._check_ticks = 0
        self._live_round, self._checked_round = self._checked_round, self.round
        return self.confirmed_round(self._state.log.configuration) > self._live_round

    def start_due_round(self) -> None:
        if self._is_round_due:
            self._is_round_due, self._round_ticks = False, 0
            self.round += 1
            self.spare_nobody()  # Any of them may be waiting to serve a read.
            for follower in self.followers.values():
                follower.send_heartbeat(self.round)

    def send_entries(self) -> list[ChunkRequest]:
        """Send each follower what it lacks, and return the chunks that must be read for that."""
        requests, last_index = [], self._state.log.last_index
        for follower in self.followers.values():
            if follower.next_index > last_index:
                continue
            if not follower.needs_snapshot:
                follower.send_entries(self.round)
            elif self.is_live(follower) and (request := follower.next_chunk()):
                requests.append(request)
        return requests
