"""One suite for real and simulated disks. Crashes and damage are made through the `Disk` itself."""

import dataclasses
import errno
import itertools
import zlib
from random import Random

import pytest

from pared.raft.core import Configuration, Entry, HardState, InstallSnapshot, Peer, Stored, Write
from pared.raft.sim import SMALL, Crash, SimulatedDisk
from pared.raft.storage import DamagedError, FileDisk, Storage, StorageError

SETTINGS = dataclasses.replace(SMALL, segment_bytes=200, chunk_bytes=16)
CONFIGURATION = Configuration.founding({"a": "a"}).recording([Peer("a", 7)])
VOTE = HardState(2, Peer("b", 9))
PIECES = [b"", b"short", b"a piece that spans several blocks of the file", b""]


@pytest.fixture(params=["real", "simulated"])
def new_disk(request, tmp_path):
    real = []

    def make():
        if request.param == "simulated":
            return SimulatedDisk(Random(0))
        real.append(FileDisk(tmp_path / str(len(real))))
        return real[-1]

    yield make
    for disk in real:
        disk.close()


@pytest.fixture
def disk(new_disk):
    return new_disk()


def reopen(disk, node="a", cluster="c", seed=0):
    storage = Storage(disk, node, cluster, SETTINGS, Random(seed))
    return storage, storage.recover()


def entries(first, last, term=1):
    return [Entry(index, term, b"entry %d" % index) for index in range(first, last + 1)]


def append(storage, new, snapshot_index=0):
    storage.log.write(Write(VOTE, snapshot_index, False, new))


def filled(disk, count=12):
    storage, _ = reopen(disk)
    for entry in entries(1, count):
        append(storage, [entry])
    return storage


def segments(disk):
    return [name for name in disk.names() if name.endswith(".log")]


def contents(disk):
    return {name: disk.read(name, 0, disk.size(name)) for name in disk.names()}


def put_back(disk, files):
    for name in disk.names():
        disk.remove(name)
    for name, data in files.items():
        disk.write(name, 0, data)


def test_disk_keeps_files(disk):
    disk.write("x", 2, b"abcd")
    disk.truncate("x", 5)
    disk.write("y", 0, b"replaced")
    disk.rename("x", "y")
    disk.write("x", 0, b"new")
    disk.sync("y")
    disk.sync_directory()

    assert contents(disk) == {"x": b"new", "y": b"\0\0abc"}
    assert disk.read("y", 3, 100) == b"bc"
    disk.remove("y")
    with pytest.raises(FileNotFoundError):
        disk.size("y")


def test_new_directory_is_empty_and_keeps_its_incarnation(disk, new_disk):
    first, stored = reopen(disk, seed=1)

    assert stored == Stored()
    assert reopen(disk, seed=2)[0].peer == first.peer
    assert reopen(new_disk(), seed=2)[0].peer != first.peer


def test_directory_refuses_another_node_or_cluster(disk):
    reopen(disk, cluster=None)[0].join("c")

    assert reopen(disk, cluster=None)[0].identity.cluster == "c"
    with pytest.raises(StorageError, match="belongs to the server 'a', not 'b'"):
        reopen(disk, node="b")
    with pytest.raises(StorageError, match="belongs to the cluster 'c', not 'd'"):
        reopen(disk, cluster="d")


def test_log_and_vote_come_back_across_segments(disk):
    filled(disk)

    assert len(segments(disk)) > 2
    assert reopen(disk)[1] == reopen(disk)[1] == Stored(VOTE, None, entries(1, 12))


def test_later_entries_replace_conflicting_ones_in_earlier_segments(disk):
    append(filled(disk), entries(3, 4, term=2))

    assert reopen(disk)[1].entries == entries(1, 2) + entries(3, 4, term=2)


def test_snapshot_frees_segments_and_keeps_the_vote(disk):
    storage = filled(disk, 40)
    snapshot = storage.snapshots.save(38, 1, CONFIGURATION, PIECES)
    before = len(segments(disk))
    append(storage, [], snapshot_index=38)
    assert len(segments(disk)) < before

    storage, stored = reopen(disk)

    assert stored == Stored(VOTE, snapshot, entries(39, 40))
    assert len(segments(disk)) <= 4
    assert list(storage.snapshots.pieces(snapshot)) == PIECES


@pytest.mark.parametrize(("index", "term"), [(8, 2), (20, 1)], ids=["conflicting", "short"])
def test_log_that_does_not_continue_the_snapshot_is_discarded_for_good(disk, index, term):
    filled(disk).snapshots.save(index, term, CONFIGURATION, PIECES)

    storage, stored = reopen(disk)
    append(storage, entries(index + 1, index + 1, term), index)

    assert stored.entries == []
    assert reopen(disk)[1].entries == entries(index + 1, index + 1, term)


def test_only_the_newest_snapshot_is_kept(disk):
    storage = filled(disk)
    storage.snapshots.save(3, 1, CONFIGURATION, [b"old"])
    newest = storage.snapshots.save(5, 1, CONFIGURATION, [b"new"])

    assert sum(name.endswith(".snapshot") for name in disk.names()) == 1
    assert reopen(disk)[1].snapshot == newest


def chunks_of(storage, snapshot, offset=0):
    while offset < snapshot.size_bytes:
        data = storage.snapshots.read_chunk(snapshot, offset)
        yield InstallSnapshot(snapshot, offset, data, zlib.crc32(data))
        offset += len(data)


def test_snapshot_is_copied_in_chunks_over_an_abandoned_longer_one(disk, new_disk):
    leader, (follower, _) = filled(disk), reopen(other := new_disk())
    abandoned = leader.snapshots.save(3, 1, CONFIGURATION, [bytes(900)])
    for chunk in list(chunks_of(leader, abandoned))[:-1]:
        follower.snapshots.receive(chunk)
    snapshot = leader.snapshots.save(5, 1, CONFIGURATION, PIECES)

    for chunk in chunks_of(leader, snapshot):
        assert follower.snapshots.newest() is None
        follower.snapshots.receive(chunk)

    follower, stored = reopen(other)
    assert stored.snapshot == snapshot
    assert list(follower.snapshots.pieces(snapshot)) == PIECES
    assert (
        leader.snapshots.read_chunk(snapshot, 21) == list(chunks_of(leader, snapshot))[1].data[5:]
    )


def test_wrong_content_is_not_installed(disk, new_disk):
    leader, (follower, _) = filled(disk), reopen(new_disk())
    snapshot = leader.snapshots.save(5, 1, CONFIGURATION, [b"right"])
    [chunk] = chunks_of(leader, snapshot)

    with pytest.raises(DamagedError, match="leader's checksum"):
        follower.snapshots.receive(InstallSnapshot(snapshot, 0, chunk.data.upper(), 0))
    assert follower.snapshots.newest() is None


def test_every_tear_of_the_last_record_is_cut_off(disk):
    storage = filled(disk, 1)
    before = contents(disk)
    append(storage, [Entry(2, 1, bytes(range(1, 60)))])
    name = segments(disk)[-1]
    written = contents(disk)[name]
    written = written[: written.rindex(b"\xf7frm")]  # Its seal is written only after the sync.
    start = before[name].rindex(b"\xf7frm")
    pages = [(at, written[at : at + 24]) for at in range(start, len(written), 24)]

    for kept in itertools.product([False, True], repeat=len(pages)):
        put_back(disk, before)
        for offset, page in itertools.compress(pages, kept):
            disk.write(name, offset, page)
        assert len(reopen(disk)[1].entries) == 1 + all(kept)


def test_a_command_that_holds_a_copy_of_the_log_is_not_mistaken_for_it(disk):
    storage = filled(disk, 1)
    name = segments(disk)[-1]
    copy = contents(disk)[name]
    append(storage, [Entry(2, 1, copy[-60:])])
    disk.truncate(name, contents(disk)[name].rindex(b"\xf7frm") - 1)

    assert reopen(disk)[1].entries == entries(1, 1)


def test_a_flipped_bit_anywhere_is_reported_or_harmless(disk):
    storage = filled(disk, 6)
    snapshot = storage.snapshots.save(2, 1, CONFIGURATION, PIECES)
    files = contents(disk)
    reported = []
    for name, data in files.items():
        # Real syncs are slow, and a step of 4 still meets every field of a header.
        for offset in range(0, len(data), 4 if isinstance(disk, FileDisk) else 1):
            put_back(disk, files)
            disk.write(name, offset, bytes([data[offset] ^ 0x10]))
            try:
                storage, stored = reopen(disk)
                pieces = list(storage.snapshots.pieces(stored.snapshot))
            except DamagedError as error:
                reported.append((error.path == disk.path(name), error.offset <= offset))
            else:
                assert (stored, pieces) == (Stored(VOTE, snapshot, entries(3, 6)), PIECES)
    assert set(reported) == {(True, True)}


def test_damage_to_the_last_synced_record_names_file_and_offset(disk):
    filled(disk, 2)
    name = segments(disk)[-1]
    data = contents(disk)[name]
    disk.write(name, data.index(b"entry 2"), b"E")
    damaged = contents(disk)
    offset = data.rindex(b"\xf7frm", 0, data.index(b"entry 2"))

    with pytest.raises(DamagedError, match=f"{name}, byte {offset}: a record that had been synced"):
        reopen(disk)
    assert contents(disk) == damaged


def test_the_loss_of_any_needed_file_is_reported(disk):
    storage = filled(disk, 20)
    storage.snapshots.save(2, 1, CONFIGURATION, PIECES)
    append(storage, [], snapshot_index=2)
    files = contents(disk)
    assert len(files) > 5

    for name in files:
        put_back(disk, files)
        disk.remove(name)
        with pytest.raises(DamagedError, match="missing"):
            reopen(disk)


def test_the_loss_of_older_segments_is_reported_when_the_newest_holds_no_entries(disk):
    filled(disk, 2)
    reopen(disk)
    for name in segments(disk)[:-1]:
        disk.remove(name)

    with pytest.raises(DamagedError, match="entries from 1 to 2 are missing"):
        reopen(disk)


def test_a_lost_write_in_a_closed_segment_is_not_taken_for_its_end(disk):
    storage = filled(disk, 1)
    name = segments(disk)[-1]
    before = contents(disk)[name]
    offset = before.rindex(b"\xf7frm")
    append(storage, entries(2, 2))
    reopen(disk)
    disk.write(name, offset, before[offset : offset + 16])

    with pytest.raises(DamagedError, match=f"{name}, byte {offset}: an old seal"):
        reopen(disk)


def test_a_segment_of_another_directory_is_refused(disk, new_disk):
    filled(disk, 1)
    reopen(other := new_disk(), seed=1)
    name = segments(disk)[-1]
    other.write(name, 0, contents(disk)[name])

    with pytest.raises(DamagedError, match=name):
        reopen(other)


def test_a_later_format_version_is_refused_untouched(disk):
    filled(disk, 1)
    preamble = b"paredidn" + (2).to_bytes(4, "little")
    disk.write("identity", 0, preamble + zlib.crc32(preamble).to_bytes(4, "little"))
    files = contents(disk)

    with pytest.raises(StorageError, match=r"format version 2.*Upgrade pared"):
        reopen(disk)
    assert contents(disk) == files


def test_a_full_disk_loses_nothing_that_was_synced(disk, monkeypatch):
    storage, write = filled(disk, 2), disk.write

    def write_half(name, offset, data):
        write(name, offset, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(disk, "write", write_half)
        with pytest.raises(OSError, match="No space"):
            append(storage, entries(3, 3))

    assert reopen(disk)[1].entries == entries(1, 2)


def test_a_directory_in_use_is_refused(tmp_path):
    with FileDisk(tmp_path / "new/data"), pytest.raises(StorageError, match="in use"):
        FileDisk(tmp_path / "new/data")
    FileDisk(tmp_path / "new/data").close()


def life(disk, synced):
    """Create, append, snapshot, trim and restart, noting each index as it becomes durable."""
    storage, _ = reopen(disk)
    for entry in entries(1, 14):
        append(storage, [entry], snapshot_index=9 if entry.index > 10 else 0)
        synced.append(entry.index)
        if entry.index == 10:
            storage.snapshots.save(9, 1, CONFIGURATION, PIECES)
    reopen(disk)


@pytest.mark.parametrize("survival_rate", [None, 0, 0.3, 0.7])
def test_a_crash_at_every_change_to_the_disk_keeps_what_was_synced(survival_rate):
    for changes in itertools.count():
        disk, synced = SimulatedDisk(Random(changes)), [0]
        disk.changes_until_crash = changes
        try:
            life(disk, synced)
            break
        except Crash:
            if survival_rate is not None:
                disk.lose_power(survival_rate)
        stored = reopen(disk)[1]
        disk.lose_power(0)
        assert reopen(disk)[1] == stored
        first = stored.snapshot.index + 1 if stored.snapshot else 1
        assert stored.entries in (entries(first, synced[-1]), entries(first, synced[-1] + 1))
    assert changes > 100


@pytest.mark.parametrize("seed", range(10))
def test_what_a_restart_reads_after_a_failed_sync_is_made_durable(seed):
    disk = SimulatedDisk(Random(seed))
    storage = filled(disk, 1)
    disk.fails_next_sync = True
    with pytest.raises(OSError, match="Input/output"):
        append(storage, entries(2, 6))

    stored = reopen(disk)[1]
    disk.lose_power(0)

    assert reopen(disk)[1] == stored


def test_removing_a_large_file_leaves_another_link_to_it_whole(tmp_path):
    with FileDisk(tmp_path / "data") as disk:
        disk.write("large", 0, bytes(5 << 20))
        (tmp_path / "link").hardlink_to(disk.path("large"))
        disk.remove("large")
        assert disk.names() == []
    assert (tmp_path / "link").stat().st_size == 5 << 20
