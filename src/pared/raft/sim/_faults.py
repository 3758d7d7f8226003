"""Random faults. Each run draws its own mix, since some bugs hide behind faults of other kinds."""

from collections.abc import Callable

from pared.raft.replica import Replica
from pared.raft.sim._server import Server
from pared.raft.sim._simulation import Simulation

# After these, a fault is likelier to matter than at a random moment.
DELICATE_EVENTS = (
    "elections",
    "entries committed",
    "configurations appended",
    "joint phases",
    "changes",
    "snapshots taken",
    "snapshots installed",
)

# A server that pauses for longer loses what is sent to it, and wakes up unaware of a new leader.
_BUFFERED_TICKS = 12


class Faults:
    """Harms a simulation until `stop` is called."""

    def __init__(self, simulation: Simulation, *, may_lose_a_disk: bool) -> None:
        self._simulation = simulation
        self._world = world = simulation.world
        self._random = random = world.random
        self._servers = list(simulation.servers.values())
        self._is_active = True
        self._cuts = 0
        self._may_lose_a_disk = may_lose_a_disk
        self._mean_gap_ticks = random.choice([4, 8, 16])
        self._mean_outage_ticks = random.choice([1, 5, 12])
        self._ambush_rates = {event: random.choice([0, 0, 0.2, 0.6]) for event in DELICATE_EVENTS}
        self._ambush_rates["entries committed"] /= 5
        faults: list[Callable[[Server], None]] = [
            *(self._crash, self._crash_soon, self._crash_all, self._fail_sync, self._lose_disk),
            *(self._isolate, self._partition, self._cut_one_way, self._stall, self._hang_up),
        ]
        self._faults = random.choices(faults, k=6)
        self._spoil_network_and_servers()
        world.listeners.append(self._ambush)
        self._schedule_next()

    def stop(self) -> None:
        self._is_active = False

    def _spoil_network_and_servers(self) -> None:
        network, random = self._simulation.network, self._random
        network.drop_rate = random.choice([0, 0.01, 0.1])
        network.repeat_rate = random.choice([0, 0.02, 0.1])
        network.delay_rate = random.choice([0, 0.02, 0.1])
        network.jitter_ticks = random.choice([0, 0.2, 1])
        for server in self._servers:
            server.tick_length = random.uniform(0.8, 1.25)
            server.disk_jitter_ticks = random.choice([0.1, 0.5, 3])
            server.batching_rate = random.choice([0, 0.5, 1])
            server.on_crash = self._after_crash

    def _schedule_next(self) -> None:
        self._world.after(self._random.expovariate(1 / self._mean_gap_ticks), self._strike_anyone)

    def _strike_anyone(self) -> None:
        if self._is_active:
            leader = self._simulation.leader if self._world.chance(0.5) else None
            self._strike(leader or self._random.choice(self._servers))
            self._schedule_next()

    def _ambush(self, event: str, id: str) -> None:
        if self._world.chance(self._ambush_rates.get(event, 0)):
            delay_ticks = self._random.choice([0, 0, 0.2, 1]) * self._random.random()
            self._world.after(delay_ticks, self._strike, self._simulation[id])

    def _strike(self, server: Server) -> None:
        if self._is_active and server.replica is not None:
            self._random.choice(self._faults)(server)

    def _later(self, action: Callable[..., None], *arguments: object) -> None:
        self._world.after(self._random.expovariate(1 / self._mean_outage_ticks), action, *arguments)

    def _choose_loss(self, server: Server) -> None:
        server.survival_rate = self._random.choice([None, 0, 0.5, 0.5, 0.9])

    def _crash(self, server: Server) -> None:
        self._choose_loss(server)
        server.crash()

    def _crash_soon(self, server: Server) -> None:
        self._choose_loss(server)
        server.disk.changes_until_crash = self._random.randrange(self._random.choice([4, 30]))

    def _crash_all(self, _: Server) -> None:
        self._world.counts["whole clusters crashed"] += 1
        for server in self._servers:
            if server.replica is not None:
                self._crash(server)

    def _fail_sync(self, server: Server) -> None:
        self._choose_loss(server)
        server.disk.fails_next_sync = True

    def _lose_disk(self, server: Server) -> None:
        # The others must hold the cluster's beginning, or nothing tells it from a new one.
        if self._may_lose_a_disk and self._simulation.ledger.committed:
            self._may_lose_a_disk = False
            self._world.counts["disks lost"] += 1
            server.lose_disk()

    def _after_crash(self, server: Server) -> None:
        self._later(self._restart, server)
        if self._world.chance(0.5):
            self._hang_up(server)

    def _restart(self, server: Server) -> None:
        if self._is_active and server.replica is None:
            if self._world.chance(0.15):
                self._crash_soon(server)
            server.start()

    def _hang_up(self, server: Server) -> None:
        for other in self._servers:
            ticks = 0.1 + 0.2 * self._random.random()
            self._world.after(ticks, other.give, Replica.connection_closed, server.id)

    def _isolate(self, server: Server) -> None:
        self._replace_cuts("partitions")
        self._simulation.isolate([server.id])

    def _partition(self, server: Server) -> None:
        self._replace_cuts("partitions")
        self._simulation.isolate([server.id, *self._some_ids(0.35)])

    def _cut_one_way(self, server: Server) -> None:
        self._replace_cuts("one-way cuts")
        ends = [[server.id], self._some_ids(0.7)]
        self._random.shuffle(ends)
        self._simulation.network.cut(*ends)

    def _some_ids(self, share: float) -> list[str]:
        return [server.id for server in self._servers if self._world.chance(share)]

    def _replace_cuts(self, event: str) -> None:
        self._world.counts[event] += 1
        self._simulation.network.mend_links()
        self._cuts += 1
        self._world.after(self._random.uniform(4, 30), self._mend, self._cuts)

    def _mend(self, cut: int) -> None:
        if cut == self._cuts:
            self._simulation.network.mend_links()

    def _stall(self, server: Server) -> None:
        part = self._random.choice(["process", "process", "log", "snapshot"])
        ticks = self._random.uniform(1, 30)
        self._world.counts["pauses" if part == "process" else "disk stalls"] += 1
        server.stall(part)
        self._world.after(ticks, server.resume, part)
        if part == "process" and ticks > _BUFFERED_TICKS:
            self._simulation.isolate([server.id])
            self._cuts += 1
            self._world.after(ticks, self._mend, self._cuts)
