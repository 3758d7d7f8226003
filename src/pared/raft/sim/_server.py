"""The simulator's runtime for one replica: its ticks, its jobs, and its deaths."""

from collections.abc import Callable, Mapping
from typing import Any

from pared.raft.core import Message, Raft, Settings
from pared.raft.replica import Job, Replica, Reply, Request, StoppedError
from pared.raft.sim._disk import Crash, FailedSync, SimulatedDisk
from pared.raft.sim._history import History
from pared.raft.sim._ledger import Ledger
from pared.raft.sim._network import Network
from pared.raft.sim._safety import Inspector
from pared.raft.storage import Storage

OnReply = Callable[[Reply], None]

_JOB_TICKS = 0.05
_TURN_TICKS = 0.05


class Server:
    """One machine.

    Attributes
    ----------
    tick_length
        How fast its clock runs, in true ticks.
    disk_jitter_ticks
        How much longer than usual a job can take.
    batching_rate
        The chance that an input waits a moment for others before the replica is flushed.
    survival_rate
        The chance of each unsynced sector in a crash. None stands for a killed process,
        whose writes stay with the system, still unsynced.
    on_crash
        Called after each crash.
    """

    def __init__(
        self,
        id: str,
        founders: Mapping[str, str],
        settings: Settings,
        network: Network,
        ledger: Ledger,
        history: History,
    ) -> None:
        self.id = id
        self._founders = founders
        self._settings = settings
        self._network = network
        self._ledger = ledger
        self._history = history
        self._world = ledger.world
        self.disk = SimulatedDisk(self._world.random, id)
        self.replica: Replica[OnReply] | None = None
        self.unanswered = 0
        self.tick_length = 1.0
        self.disk_jitter_ticks = self.batching_rate = 0.0
        self.survival_rate: float | None = 0.0
        self.on_crash: Callable[[Server], None] = lambda _: None
        self._stalled: dict[str, list[tuple[Callable[..., None], tuple[Any, ...]]]] = {}
        self._is_flush_due = False

    @property
    def raft(self) -> Raft:
        assert self.replica is not None, f"{self.id} is down"
        return self.replica.raft

    @property
    def is_leader(self) -> bool:
        return self.replica is not None and self.replica.raft.leadership is not None

    def start(self) -> None:
        """Start from the disk, unless it is running."""
        if self.replica is not None:
            return
        random, settings = self._world.random, self._settings
        self.witness = self._history.machine()
        try:
            storage = Storage(self.disk, self.id, "simulated", settings, random)
            self.replica = Replica(storage, self.witness, settings, random)
        except Crash:
            self._crash_inside("crashes in recovery")
            return
        self.replica.found(self._founders)
        self._inspector = Inspector(self._ledger, self.replica.raft)
        self._world.after(random.random(), self._tick, self.replica)
        self._flush(self.replica)

    def crash(self) -> None:
        self.replica, self._stalled, self._is_flush_due, self.unanswered = None, {}, False, 0
        self.disk.disarm()
        self._world.counts["crashes"] += 1
        if self.survival_rate is not None:
            self._world.counts["torn writes"] += self.disk.lose_power(self.survival_rate)
        self.on_crash(self)

    def lose_disk(self) -> None:
        self.crash()
        self.disk = SimulatedDisk(self._world.random, self.id)

    def stall(self, part: str) -> None:
        """Hold up the whole "process", or the jobs of the "log" or "snapshot" lane."""
        self._stalled.setdefault(part, [])

    def resume(self, part: str) -> None:
        waiting = self._stalled.pop(part, [])
        self._world.random.shuffle(waiting)  # A process reads its connections in any order.
        for action, arguments in waiting:
            action(*arguments)

    def heal(self) -> None:
        """End every fault, and start if need be."""
        if self.disk.has_failed_sync:  # It has yet to hear of that, and stop.
            self._crash_inside("failed syncs")
        self.disk.disarm()
        self.disk_jitter_ticks = 0.0
        for part in list(self._stalled):
            self.resume(part)
        self.start()

    def receive(self, message: Message) -> None:
        self.give(Replica.receive, message)

    def submit(self, on_reply: OnReply, request: Request) -> None:
        self.give(self.take_request, on_reply, request)

    def take_request(self, replica: Replica[OnReply], on_reply: OnReply, request: Request) -> None:
        self.unanswered += 1
        replica.submit(on_reply, request)

    def give(self, input: Callable[..., None], *arguments: Any) -> None:
        """Call `input` on the replica, if it is running, and do the work that follows."""
        replica = self.replica
        if replica is None or self._defers("process", self.give, (input, *arguments)):
            return
        input(replica, *arguments)
        if self._is_flush_due:
            return
        if self._world.chance(self.batching_rate):
            self._flush_soon(replica)
        else:
            self._flush(replica)

    def _defers(self, part: str, action: Callable[..., None], arguments: tuple[Any, ...]) -> bool:
        if part in self._stalled:
            self._stalled[part].append((action, arguments))
        return part in self._stalled

    def _tick(self, replica: Replica[OnReply]) -> None:
        if replica is self.replica:
            self._world.after(self.tick_length, self._tick, replica)
            if "process" not in self._stalled:
                self.give(Replica.tick)

    def _flush_soon(self, replica: Replica[OnReply]) -> None:
        self._is_flush_due = True
        self._world.after(_TURN_TICKS, self._flush, replica)

    def _flush(self, replica: Replica[OnReply]) -> None:
        if replica is not self.replica:
            return
        self._is_flush_due = False
        try:
            work = replica.flush()
        except StoppedError as stop:
            if not isinstance(stop.__cause__, FailedSync):
                raise
            self._crash_inside("failed syncs")
            return
        self._inspector.check(work.messages)
        if self._history.violation is not None:
            raise self._history.violation
        for message in work.messages:
            self._network.send(message)
        self.unanswered -= len(work.replies)
        for on_reply, reply in work.replies:
            on_reply(reply)
        for job in work.jobs:
            self._world.after(self._job_ticks(), self._run, replica, job)
        if work.has_more:
            self._flush_soon(replica)

    def _job_ticks(self) -> float:
        return _JOB_TICKS + self._world.random.random() ** 4 * self.disk_jitter_ticks

    def _run(self, replica: Replica[OnReply], job: Job[Any]) -> None:
        if replica is not self.replica or self._defers(job.lane, self._run, (replica, job)):
            return
        try:
            job.run()
        except Crash:
            self._crash_inside("crashes inside a write")
        else:
            self._world.after(self._job_ticks(), self._return, replica, job)

    def _return(self, replica: Replica[OnReply], job: Job[Any]) -> None:
        if replica is self.replica:
            self.give(self._finish, job)

    def _finish(self, replica: Replica[OnReply], job: Job[Any]) -> None:
        state = replica.raft.state
        snapshot, applied_index = state.snapshot, state.applied_index
        replica.finish(job)
        if state.snapshot is not snapshot:
            is_own = state.snapshot.index <= applied_index
            self._world.announce("snapshots taken" if is_own else "snapshots installed", self.id)

    def _crash_inside(self, event: str) -> None:
        self._world.counts[event] += 1
        self.crash()
