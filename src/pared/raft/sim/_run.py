"""One random run, drawn whole from its seed."""

import dataclasses
from collections import Counter
from random import Random

from pared.raft.core import Settings
from pared.raft.sim._faults import DELICATE_EVENTS, Faults
from pared.raft.sim._liveness import require_progress_of_a_bare_quorum
from pared.raft.sim._load import Load
from pared.raft.sim._simulation import SMALL, Simulation
from pared.raft.sim._workload import DIGESTS, Workload

_MIN_VOTERS_TO_LOSE_A_DISK = 3


def simulate(seed: int, workload: Workload = DIGESTS, ticks: int = 120) -> Counter[str]:
    """Run a random cluster under load and faults for `ticks` or so, and then let it recover.

    Returns
    -------
    Counter
        How often each kind of fault and event occurred.

    Raises
    ------
    Violation
        If a guarantee was broken. This and any other error carry the seed in a note.

    Examples
    --------
    >>> simulate(7) == simulate(7)
    True
    """
    try:
        return _run(seed, workload, ticks)
    except Exception as error:
        error.add_note(f"Seed {seed} replays this run.")
        raise


def _run(seed: int, workload: Workload, ticks: int) -> Counter[str]:
    random = Random(f"shape {seed}")
    nodes = random.choice([1, 2, 3, 3, 3, 3, 4, 5, 5])
    spares = random.randint(0, min(3, 6 - nodes))
    settings = _draw_settings(random)
    simulation = Simulation(nodes, spares=spares, seed=seed, workload=workload, settings=settings)
    may_lose_a_disk = nodes >= _MIN_VOTERS_TO_LOSE_A_DISK and random.random() < 0.4
    load = Load(simulation, _MIN_VOTERS_TO_LOSE_A_DISK if may_lose_a_disk else 1)
    faults = Faults(simulation, may_lose_a_disk=may_lose_a_disk)
    simulation.run(ticks)
    _run_to_a_delicate_moment(simulation, ticks / 3)
    load.stop()
    faults.stop()
    require_progress_of_a_bare_quorum(simulation)
    simulation.settle()
    simulation.world.counts["commands"] = len(simulation.history.ran)
    return +simulation.world.counts


def _run_to_a_delicate_moment(simulation: Simulation, max_ticks: float) -> None:
    world = simulation.world
    event = world.random.choice(DELICATE_EVENTS)
    count = world.counts[event]
    world.run(max_ticks, until=lambda: world.counts[event] > count)
    world.run(world.random.random() ** 2)


def _draw_settings(random: Random) -> Settings:
    return dataclasses.replace(
        SMALL,
        catch_up_ticks=random.choice([8, 30]),
        max_append_bytes=random.choice([1, 1, 300, 10_000]),
        max_inflight_bytes=random.choice([1, 300, 10_000]),
        max_backlog_bytes=random.choice([1_000, 100_000]),
        max_answer_bytes=random.choice([150, 100_000, 100_000]),
        max_waiting_requests=random.choice([10, 1_000]),
        snapshot_bytes=random.choice([200, 800, 2_000, 100_000]),
        segment_bytes=random.choice([256, 1_024, 4_096]),
        chunk_bytes=random.choice([50, 120, 1_000]),
        session_idle_ticks=random.choice([12, 10_000, 10_000]),
        max_sessions=random.choice([6, 100, 100]),
        max_session_bytes=random.choice([500, 100_000, 100_000]),
    )
