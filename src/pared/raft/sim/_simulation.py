"""A cluster in one process, for scripts to steer."""

import string
from collections.abc import Callable, Iterable

from pared.raft.core import Message, Settings
from pared.raft.replica import Answers, Queries, Reply, Request
from pared.raft.sim._client import Client
from pared.raft.sim._history import Call, History
from pared.raft.sim._ledger import Ledger
from pared.raft.sim._network import Network
from pared.raft.sim._server import Server
from pared.raft.sim._workload import DIGESTS, Workload
from pared.raft.sim._world import Violation, World

# Short timeouts and tiny files, so that little simulated work reaches every path.
SMALL = Settings(
    election_ticks=6, heartbeat_ticks=2, catch_up_ticks=30, segment_bytes=1_024, chunk_bytes=64
)

PATIENCE_TICKS = 600


class Simulation:
    """Servers "a", "b" and so on, whose every step is checked against Raft's safety properties.

    The first `nodes` found the cluster, and `spares` more wait to be added. A server's address
    is its id. Nothing goes wrong until a script makes it, and a seed replays a script exactly.

    Examples
    --------
    >>> cluster = Simulation(nodes=3, seed=1)
    >>> answer = cluster.commit(b"kept")
    >>> cluster.crash("a", "b", "c")
    >>> cluster.settle()
    >>> cluster.read() == answer
    True
    """

    def __init__(
        self,
        nodes: int = 3,
        *,
        spares: int = 0,
        seed: int = 0,
        workload: Workload = DIGESTS,
        settings: Settings = SMALL,
    ) -> None:
        if nodes < 1 or not 0 <= spares <= len(string.ascii_lowercase) - nodes:
            raise ValueError(f"A simulation has 1 to 26 servers, not {nodes} and {spares} spares.")
        self.workload = workload
        self.world = World(seed)
        self.network = Network(self.world, self.deliver)
        self.history = History(workload.machine)
        self.ledger = Ledger(self.world)
        ids = string.ascii_lowercase[: nodes + spares]
        self.founders = {id: id for id in ids[:nodes]}
        self.servers: dict[str, Server] = {}
        for id in ids:
            founders = self.founders if id in self.founders else {}
            self.servers[id] = Server(
                id, founders, settings, self.network, self.ledger, self.history
            )
        self.start(*ids)
        self._clients: list[Client] = []
        self._own_client = self.add_client()

    def __getitem__(self, id: str) -> Server:
        return self.servers[id]

    @property
    def leader(self) -> Server | None:
        """The running server that leads the highest term."""
        leaders = [server for server in self.servers.values() if server.is_leader]
        return max(leaders, key=lambda server: server.raft.state.term, default=None)

    def run(self, ticks: float) -> None:
        self.world.run(ticks)

    def run_until(self, condition: Callable[[], object], goal: str = "the awaited state") -> None:
        """Stop at the very event that makes `condition` true, or raise `Violation`."""
        if not self.world.run(PATIENCE_TICKS, condition):
            raise Violation("progress", f"{PATIENCE_TICKS} ticks passed without {goal}")

    def start(self, *ids: str) -> None:
        for id in ids:
            self.servers[id].start()

    def crash(self, *ids: str) -> None:
        for id in ids:
            self.servers[id].crash()

    def isolate(self, ids: Iterable[str]) -> None:
        """Cut every link between these servers and the rest."""
        inside = set(ids)
        self.network.cut(inside, self.servers.keys() - inside)
        self.network.cut(self.servers.keys() - inside, inside)

    def deliver(self, message: Message) -> None:
        self.servers[message.recipient.id].receive(message)

    def add_client(self) -> Client:
        self._clients.append(Client(self.world, self.network, self.servers, self.history))
        return self._clients[-1]

    def submit(self, id: str, request: Request) -> list[Reply]:
        """Give one server a request, once. The list that is returned receives its reply."""
        replies: list[Reply] = []
        self.servers[id].submit(replies.append, request)
        return replies

    def read_at(self, id: str, query: bytes = b"") -> Call:
        """Give one server a query, once. Any answer joins the history."""
        call = self.history.begin(query, is_read=True)

        def on_reply(reply: Reply) -> None:
            if isinstance(reply, Answers):
                self.history.end(call, reply.answers[0])

        self.servers[id].submit(on_reply, Queries([call.numbered]))
        return call

    def commit(self, command: bytes) -> bytes | None:
        """Run a command and return its answer, or None if the session expired meanwhile."""
        [call] = self._own_client.write(command)
        self.run_until(lambda: not self._own_client.unanswered, "an answer to a command")
        return call.answer

    def read(self, query: bytes = b"") -> bytes | None:
        call = self._own_client.read(query)
        self.run_until(lambda: not self._own_client.unanswered, "an answer to a query")
        return call.answer

    def heal(self) -> None:
        """End all faults, and start every server that is down."""
        self.network.heal()
        for server in self.servers.values():
            server.heal()

    def settle(self) -> None:
        """Heal, require progress, and check that the whole history is linearizable."""
        self.heal()
        self.run_until(
            lambda: not any(client.unanswered for client in self._clients), "answers to all clients"
        )
        self.read(self.workload.query(self.world.random))
        self.run_until(
            lambda: not any(server.unanswered for server in self.servers.values()),
            "one reply to every request",
        )
        self.run_until(self._has_converged, "every member catching up with one leader")
        self.history.check_linearizable()

    def _has_converged(self) -> bool:
        leader = self.leader
        if leader is None or leader.raft.state.log.configuration.is_joint:
            return False
        log = leader.raft.state.log
        members = [self.servers[id] for id in log.configuration.members]
        return all(
            server.raft.state.applied_index == log.last_index
            and server.witness.position == len(self.history.ran)
            for server in members
            if server.raft.state.me == log.configuration.peer(server.id)  # Not a lost disk.
        )
