"""The five properties of the paper's Figure 3, checked after every step of a server."""

from collections.abc import Sequence

from pared.raft.core import Configuration, Entry, Log, Message, Raft, State
from pared.raft.sim._ledger import Ledger, Promises, could_win
from pared.raft.sim._world import Violation


class Inspector:
    """Checks one server, from a start to the next crash, after each of its steps."""

    def __init__(self, ledger: Ledger, raft: Raft) -> None:
        self._ledger = ledger
        self._raft = raft
        self._id = raft.state.me.id
        self._entries: list[Entry] = []
        self._commit_index = 0
        self._snapshot_index = 0
        self._led_term = 0
        self._promises = ledger.promises.setdefault(raft.state.me, Promises())
        self._promises.check_kept(raft.state)
        ledger.logs[raft.state.me] = raft.state.log

    def check(self, sent: Sequence[Message]) -> None:
        state = self._raft.state
        for message in sent:
            self._promises.note(message)
        if state.log.entries != self._entries:
            self._check_removed_entries(state)
            self._check_log_matching(state.log)
            self._entries = state.log.entries[:]
        if state.commit_index != self._commit_index:
            self._check_state_machine_safety(state)
        if state.snapshot.index != self._snapshot_index:
            self._check_snapshot(state)
        if self._raft.leadership is not None:
            self._check_election_safety(state)
            self._check_leader_completeness(state)

    def _check_election_safety(self, state: State) -> None:
        if state.term == self._led_term:
            return
        if other := self._ledger.leaders.get(state.term):
            raise Violation("election safety", f"{other.id} and {self._id} won term {state.term}")
        self._ledger.leaders[state.term], self._led_term = state.me, state.term
        self._ledger.world.announce("elections", self._id)

    def _check_removed_entries(self, state: State) -> None:
        # By log matching, the last entry is still there only if all before it are.
        if not self._entries or state.log.matches(self._entries[-1].index, self._entries[-1].term):
            return
        if state.term == self._led_term:
            raise Violation("leader append-only", f"{self._id} removed entries while it led")
        self._ledger.world.counts["logs cut back"] += 1

    def _check_log_matching(self, log: Log) -> None:
        """Equal entries after equal terms make, by induction, equal logs."""
        known, previous_term = self._ledger.entries, log.start_term
        for entry in log.entries:
            placed = entry, previous_term
            if (entry.index, entry.term) not in known:
                known[entry.index, entry.term] = placed
                if isinstance(entry.data, Configuration) and entry.index > 1:
                    self._ledger.world.announce("configurations appended", self._id)
            elif known[entry.index, entry.term] != placed:
                found = f"{self._id} differs from another log at or before entry {entry.index}"
                raise Violation("log matching", found)
            previous_term = entry.term

    def _check_leader_completeness(self, state: State) -> None:
        for entry, commit_term in reversed(self._ledger.committed):
            if commit_term <= state.term:
                if state.log.matches(entry.index, entry.term):
                    return
                found = f"{self._id} leads term {state.term} without committed entry {entry.index}"
                raise Violation("leader completeness", found)

    def _check_state_machine_safety(self, state: State) -> None:
        log, committed = state.log, self._ledger.committed
        first = max(self._commit_index - log.start_index, 0)
        for entry in log.entries[first : state.commit_index - log.start_index]:
            if entry.index > len(committed):
                committed.append((entry, state.term))
                self._check_no_rival(entry, log.configuration)
                self._announce_commit(entry)
            elif entry != committed[entry.index - 1][0]:
                found = f"{self._id} commits another entry {entry.index} than a server before it"
                raise Violation("state machine safety", found)
        self._commit_index = state.commit_index

    def _check_no_rival(self, entry: Entry, configuration: Configuration) -> None:
        """Do not wait for the rare election that would overwrite an entry committed too soon."""
        logs = self._ledger.logs
        for peer, log in logs.items():
            if not log.matches(entry.index, entry.term) and could_win(peer, configuration, logs):
                found = f"{peer.id} could be elected without the committed entry {entry.index}"
                raise Violation("leader completeness", found)

    def _announce_commit(self, entry: Entry) -> None:
        world = self._ledger.world
        world.announce("entries committed", self._id)
        if isinstance(entry.data, Configuration) and entry.index > 1:
            world.announce("joint phases" if entry.data.is_joint else "changes", self._id)

    def _check_snapshot(self, state: State) -> None:
        snapshot, ledger = state.snapshot, self._ledger
        self._snapshot_index = snapshot.index
        if (
            snapshot.index > len(ledger.committed)
            or snapshot.term != ledger.committed[snapshot.index - 1][0].term
            or snapshot.configuration != ledger.configuration_at(snapshot.index)
        ):
            found = f"the snapshot of {self._id} at {snapshot.index} is not of the committed log"
            raise Violation("state machine safety", found)
