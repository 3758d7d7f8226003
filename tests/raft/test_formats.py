"""The golden directory was written once and must never change. A new version adds another."""

import dataclasses
import shutil
from pathlib import Path
from random import Random

import msgspec

from pared.raft import Settings, StateMachine
from pared.raft.core import Change, Configuration, Entry, HardState, Write
from pared.raft.replica import (
    Answers,
    CloseSession,
    Commands,
    Failure,
    OpenSession,
    Replica,
    SessionExpired,
)
from pared.raft.replica._sessions import Batch, Sessions
from pared.raft.storage import FileDisk, Storage

GOLDEN = Path(__file__).parent / "golden" / "version-1"
SETTINGS = dataclasses.replace(Settings(), segment_bytes=320, chunk_bytes=32)


class Words(StateMachine):
    def __init__(self):
        self.words = []

    def apply(self, command):
        if not command:
            raise ValueError("no word")
        self.words.append(command)
        return b"%d" % len(self.words)

    def query(self, query):
        return b" ".join(self.words)

    def snapshot(self):
        return self.words[:]

    def restore(self, pieces):
        self.words = list(pieces)


def batch(*requests):
    return Batch(3, 1_000, 10, 10_000, 5_000, list(requests))


def write_directory(path):
    """Use every kind of record: a vote, a no-op, a joint change, a conflict and a snapshot."""
    with FileDisk(path) as disk:
        storage = Storage(disk, "a", "golden", SETTINGS, Random(1))
        storage.recover()
        founded = Configuration.founding({"a": "127.0.0.1:7001"})
        founded = founded.founded_by(storage.peer, [storage.peer])
        joint = founded.enter_joint(Change(learners={"b": "127.0.0.1:7002"}))
        joint = joint.recording([msgspec.structs.replace(storage.peer, id="b", incarnation=5)])
        first = batch(OpenSession(), OpenSession(), Commands(1, 0, 0, [b"one", b"", b"two"]))
        last = batch(Commands(1, 3, 1, [b"three"]), CloseSession(2), OpenSession())
        lost = batch(Commands(1, 3, 3, [b"overwritten"]))
        encode = msgspec.msgpack.encode

        def write(term, snapshot_index, *entries):
            new = [Entry(index, term, data) for index, data in entries]
            storage.log.write(Write(HardState(term, storage.peer), snapshot_index, False, new))

        write(1, 0, (1, founded), (2, encode(first)))
        sessions = Sessions(Words())
        sessions.apply(first)
        storage.snapshots.save(2, 1, founded, sessions.snapshot())
        write(1, 2, (3, encode(lost)))
        write(2, 2, (3, None), (4, joint))
        write(2, 2, (5, joint.leave_joint()), (6, encode(last)))


def run(replica):
    replies = []
    while (work := replica.flush()).jobs or work.replies:
        replies += [reply for _, reply in work.replies]
        for job in work.jobs:
            job.run()
            replica.finish(job)
    return replies


def test_version_1_opens_whole(tmp_path):
    machine = Words()
    with FileDisk(shutil.copytree(GOLDEN, tmp_path / "data")) as disk:
        storage = Storage(disk, "a", "golden", Settings(), Random())
        replica = Replica(storage, machine, Settings(), Random())
        run(replica)
        replica.submit(None, Commands(1, 1, 1, [b"", b"two", b"three"]))
        replica.submit(None, Commands(2, 0, 0, [b"closed"]))
        replies = run(replica)

    assert machine.words == [b"one", b"two", b"three"]
    assert replies == [Answers([Failure("ValueError", "no word"), b"2", b"3"], 1), SessionExpired()]
    status = replica.status()
    assert (status.term, status.voters, status.learners) == (3, ["a"], ["b"])
    assert status.addresses == {"a": "127.0.0.1:7001", "b": "127.0.0.1:7002"}


def test_what_is_written_today_is_still_version_1(tmp_path):
    write_directory(tmp_path)

    def files(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "lock"}

    assert files(tmp_path) == files(GOLDEN)
