"""Progress with no server to spare. A deadlock of two is hidden once a third comes back."""

from pared.raft.sim._ledger import could_win
from pared.raft.sim._server import Server
from pared.raft.sim._simulation import PATIENCE_TICKS, Simulation
from pared.raft.sim._world import Violation

_RECHECK_TICKS = 20


def require_progress_of_a_bare_quorum(simulation: Simulation) -> None:
    """Heal, crash all that can be spared, the leader first, and require an answer from the rest."""
    simulation.heal()
    world = simulation.world
    running = list(simulation.servers.values())
    for server in sorted(running, key=lambda server: (not server.is_leader, world.random.random())):
        if _can_elect([other for other in running if other is not server]):
            running.remove(server)
            server.crash()

    call = simulation.add_client().read(simulation.workload.query(world.random))
    for _ in range(PATIENCE_TICKS // _RECHECK_TICKS):
        # Entries that were still on their way can change who is needed.
        if not _can_elect(running) or world.run(_RECHECK_TICKS, lambda: call.answer is not None):
            return
    ids = ", ".join(server.id for server in running)
    raise Violation("progress", f"{ids} are a quorum, and for {PATIENCE_TICKS} ticks served nobody")


def _can_elect(servers: list[Server]) -> bool:
    logs = {server.raft.state.me: server.raft.state.log for server in servers}
    return any(could_win(peer, log.configuration, logs) for peer, log in logs.items())
