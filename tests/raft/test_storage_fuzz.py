"""The readers of a data directory, against random damage of many bytes at once."""

from random import Random

from pared.raft.core import Stored
from pared.raft.sim import SimulatedDisk
from pared.raft.storage import StorageError
from tests.raft.test_storage import (
    CONFIGURATION,
    PIECES,
    VOTE,
    contents,
    entries,
    filled,
    put_back,
    reopen,
    segments,
)


def damaged(data, everything, random):
    """Overwrite, insert or drop a run of noise, zeros, ones, or bytes from elsewhere."""
    size, place = random.choice([1, 2, 4, 16, 64]), random.randrange(len(data) + 1)
    source = random.randrange(len(everything))
    run = random.choice(
        [random.randbytes(size), bytes(size), b"\xff" * size, everything[source:][:size], b""]
    )
    return data[:place] + run + data[place + random.choice([0, size, size, len(data)]) :]


def test_random_damage_is_reported_or_costs_only_what_looks_like_a_torn_write():
    disk, outcomes = SimulatedDisk(Random(0)), set()
    snapshot = filled(disk).snapshots.save(2, 1, CONFIGURATION, PIECES)
    files, last = contents(disk), segments(disk)[-1]
    everything = b"".join(files.values())
    seal = files[last].rindex(b"\xf7frm")
    for seed in range(2_000):
        random, changed = Random(seed), dict(files)
        for name in random.choices(sorted(files), k=random.randint(1, 3)):
            changed[name] = damaged(changed[name], everything, random)
        put_back(disk := SimulatedDisk(random), changed)
        try:
            storage, stored = reopen(disk)
            pieces = list(storage.snapshots.pieces(stored.snapshot))
        except StorageError:
            outcomes.add("reported")
            continue
        is_sealed = changed[last][seal : seal + 16] == files[last][seal : seal + 16]
        end = 12 if is_sealed else 2 + len(stored.entries)
        assert (stored, pieces) == (Stored(VOTE, snapshot, entries(3, end)), PIECES), seed
        outcomes.add("whole" if end == 12 else "torn")
    assert outcomes == {"reported", "whole", "torn"}
