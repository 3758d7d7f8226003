"""A leader's part in a change of members: catching up (thesis §4.2.1), joint consensus (§6)."""

from msgspec import Struct

from pared.raft.core._configuration import Change, Configuration
from pared.raft.core._replication import Replication
from pared.raft.core._state import State

# A newcomer that is still an election timeout behind after this many passes is too slow.
# Each fresh start of a snapshot's transfer counts as a pass.
MAX_CATCH_UP_PASSES = 10


class ChangeResult(Struct, frozen=True):
    """C_new is committed, unless `error` says why the cluster was left as it was."""

    error: str | None = None


class CatchUp:
    """The wait before C_old,new is appended.

    Newcomers are learners that only this leader knows of, so a failure leaves nothing to undo.
    The wait also lasts until a quorum of C_old,new has answered: without one, appending it would
    stop the cluster.
    """

    def __init__(self, state: State, replication: Replication, change: Change) -> None:
        self.joint = state.log.configuration.enter_joint(change)
        self._state = state
        self._replication = replication
        # Servers that are demoted need not be up.
        joining = change.voters.keys() | (change.learners.keys() - set(self.joint.outgoing))
        self._joining = sorted(joining - {state.me.id})
        self._round = replication.request_round()
        self._goal_index = state.log.last_index
        self._passes = 1
        self._earlier_restarts = {
            name: each.snapshot_sender.restarts for name, each in replication.followers.items()
        }
        self._pass_ticks = 0
        self._idle_ticks = 0
        self._positions: list[tuple[int, int]] = []

    def tick(self) -> None:
        followers = [self._replication.followers[name] for name in self._lagging()]
        positions = [(each.match_index, each.snapshot_sender.offset) for each in followers]
        self._idle_ticks = self._idle_ticks + 1 if positions == self._positions else 0
        self._positions = positions
        self._pass_ticks += 1

    def advance(self) -> bool:
        """Return whether the change can go ahead."""
        if self._lagging() or self._replication.confirmed_round(self.joint) < self._round:
            return False
        if self._pass_ticks <= self._state.settings.election_ticks:
            return True
        self._goal_index, self._pass_ticks = self._state.log.last_index, 0
        self._round = self._replication.request_round()
        self._passes += 1
        return False

    def failure(self) -> str | None:
        if self._passes + self._restarts() > MAX_CATCH_UP_PASSES:
            return "The new servers cannot keep up with the log. Try again under less load."
        if self._idle_ticks < self._state.settings.catch_up_ticks:
            return None
        if lagging := self._lagging():
            return (
                f"{', '.join(lagging)} did not catch up. Check that each is running at its "
                "address. A member that lost its data must be removed before it is added again, "
                "and a server that holds another cluster's data cannot be added."
            )
        return "Too few servers answer to make a majority after the change. Start them first."

    def _restarts(self) -> int:
        followers, earlier = self._replication.followers, self._earlier_restarts
        counts = (
            followers[it].snapshot_sender.restarts - earlier.get(it, 0) for it in self._joining
        )
        return max(counts, default=0)

    def _lagging(self) -> list[str]:
        followers = self._replication.followers
        return [
            name
            for name in self._joining
            if followers[name].match_index < self._goal_index or followers[name].round < self._round
        ]


class Membership:
    def __init__(self, state: State, replication: Replication) -> None:
        self._state = state
        self._replication = replication
        self._catch_up: CatchUp | None = None
        self._is_unfinished = True  # A predecessor may have left a change half made.
        self._owes_result = False
        self._result: ChangeResult | None = None
        self._track()

    @property
    def is_settled(self) -> bool:
        return not self._is_unfinished and self._catch_up is None

    @property
    def configurations(self) -> list[Configuration]:
        """Those whose members get our entries, so that servers hear of their own removal."""
        planned = [self._catch_up.joint] if self._catch_up else []
        return self._state.configurations_in_play + planned

    def start(self, change: Change) -> None:
        assert self.is_settled, "one change at a time"
        self._catch_up = CatchUp(self._state, self._replication, change)
        self._track()

    def tick(self) -> None:
        if self._catch_up is None:
            return
        self._catch_up.tick()
        if error := self._catch_up.failure():
            self._catch_up, self._result = None, ChangeResult(error)
            self._track()

    def advance(self) -> None:
        """Take the next step. Call only once an entry of this term is committed."""
        log = self._state.log
        if self._catch_up is not None and self._catch_up.advance():
            peers = [follower.peer for follower in self._replication.followers.values()]
            joint, self._catch_up = self._catch_up.joint.recording(peers), None
            self._is_unfinished = self._owes_result = True
            self._append(joint)
        elif self._is_unfinished and log.configuration_index <= self._state.commit_index:
            if log.configuration.is_joint:
                self._append(log.configuration.leave_joint())
            else:
                self._finish()

    def take_result(self) -> ChangeResult | None:
        result, self._result = self._result, None
        return result

    def _finish(self) -> None:
        if self._owes_result:
            self._result = ChangeResult()
        self._is_unfinished = self._owes_result = False
        # A last heartbeat tells those who leave that C_new is committed.
        self._replication.request_round()
        self._replication.start_due_round()
        self._track()

    def _append(self, configuration: Configuration) -> None:
        self._state.append(configuration)
        self._replication.spare_nobody()  # One that leaves would be dropped before it had heard.
        self._track()

    def _track(self) -> None:
        self._replication.track(self.configurations)
