"""Random use of a cluster: clients that write and read, and an operator who changes it."""

from pared.raft.core import Change
from pared.raft.replica import Done, Refused, Replica, Reply, Transfer
from pared.raft.sim._client import Client
from pared.raft.sim._server import OnReply, Server
from pared.raft.sim._simulation import Simulation

_CLIENTS = 3
_MAX_UNANSWERED = 8


class Load:
    """Keeps a simulation busy until `stop` is called. No change leaves under `min_voters`."""

    def __init__(self, simulation: Simulation, min_voters: int) -> None:
        self._simulation = simulation
        self._world = simulation.world
        self._random = random = self._world.random
        self._min_voters = min_voters
        self._is_active = True
        self._call_gap_ticks = random.choice([3, 6, 12])
        self._order_gap_ticks = random.choice([4, 10, 100])
        for _ in range(_CLIENTS):
            self._call(simulation.add_client())
        self._probe()
        self._order()
        self._world.listeners.append(self._greet_leader)

    def stop(self) -> None:
        self._is_active = False

    def _call(self, client: Client) -> None:
        if not self._is_active:
            return
        random, workload = self._random, self._simulation.workload
        self._world.after(random.random() ** 2 * self._call_gap_ticks * 2, self._call, client)
        if client.unanswered >= _MAX_UNANSWERED:
            if self._world.chance(0.3):
                client.give_up()
        elif self._world.chance(0.25):
            client.read(workload.query(random))
        else:
            client.write(*[workload.command(random) for _ in range(random.randint(1, 3))])

    def _probe(self) -> None:
        """Read from all who think that they lead. Clients seldom stay with a deposed leader."""
        if self._is_active:
            self._world.after(self._random.random() * 6, self._probe)
            for leader in self._leaders():
                self._read_at(leader.id)

    def _greet_leader(self, event: str, id: str) -> None:
        if event == "elections" and self._is_active:
            self._world.after(0, self._read_at, id)

    def _read_at(self, id: str) -> None:
        self._simulation.read_at(id, self._simulation.workload.query(self._random))

    def _order(self) -> None:
        if not self._is_active:
            return
        self._world.after(self._random.expovariate(1 / self._order_gap_ticks), self._order)
        for leader in self._leaders():
            if self._world.chance(0.25):
                successor = self._random.choice([None, *self._simulation.servers])
                leader.submit(self._on_transferred, Transfer(successor))
            else:
                leader.give(self._change, leader)

    def _change(self, replica: Replica[OnReply], leader: Server) -> None:
        """Aim at any set of voters, however little it shares with the present one."""
        random, ids = self._random, list(self._simulation.servers)
        voters = random.sample(ids, random.randint(self._min_voters, min(len(ids), 5)))
        others = [id for id in ids if id not in voters]
        learners = [id for id in others if self._world.chance(0.2)]
        present = replica.status().voters
        change = Change(
            voters={id: id for id in voters if id not in present},
            learners={id: id for id in learners},
            remove=tuple(id for id in others if id not in learners),
        )
        leader.take_request(replica, self._on_changed, change)

    def _leaders(self) -> list[Server]:
        return [server for server in self._simulation.servers.values() if server.is_leader]

    def _on_transferred(self, reply: Reply) -> None:
        self._world.counts["transfers"] += isinstance(reply, Done)

    def _on_changed(self, reply: Reply) -> None:
        self._world.counts["changes given up"] += isinstance(reply, Refused)
