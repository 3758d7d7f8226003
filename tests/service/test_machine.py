import gc
import json
from pathlib import Path

import msgspec
import pytest

from pared.raft.sim import Workload, simulate
from pared.service import ModelMachine, _machine, _state
from pared.service._errors import ConflictError, NotFoundError, OutdatedError, UnusableError
from pared.service._examples import every_example
from pared.service._records import (
    FORMAT,
    Abandon,
    Once,
    Part,
    Publish,
    Remove,
    RollBack,
    Write,
    encode_command,
)

GOLDEN = Path(__file__).parent / "golden"


class Machine(ModelMachine):
    def run(self, action, once=None):
        return json.loads(self.apply(encode_command(action, once)))

    def publish(self, digest, at_start=False, name="m"):
        self.run(Part(digest, 0, b"file"))
        shelf = self.state.shelves.get(name)
        return self.run(Publish(name, digest, 4, "now", at_start, shelf.revision if shelf else 0))


@pytest.fixture
def machine():
    machine = Machine()
    machine.publish("one")
    return machine


def test_a_version_that_missed_a_write_is_refused_and_wins_its_next_try(machine):
    checked = machine.state.shelf("m").revision
    machine.run(Part("two", 0, b"file"))
    machine.run(Write("m", "one", {b"a": b"{}"}, []))
    with pytest.raises(OutdatedError):
        machine.run(Publish("m", "two", 4, "now", False, checked))
    with pytest.raises(OutdatedError):
        machine.run(Write("m", "one", {b"b": b"{}"}, []))
    assert machine.publish("two") == {"name": "m", "version": 2, "examples": 1}
    with pytest.raises(OutdatedError):
        machine.run(Write("m", "one", {b"b": b"{}"}, [], insists=True))
    assert machine.run(Write("m", "two", {b"b": b"{}"}, []))["added"] == 1


def test_a_dead_publisher_does_not_hold_writers_for_ever(machine):
    with pytest.raises(OutdatedError):
        machine.run(RollBack("m", 1, checked_revision=-1))
    machine.run(Write("m", "one", {b"a": b"{}"}, [], insists=True))
    assert machine.run(Write("m", "one", {b"b": b"{}"}, []))["added"] == 1


def test_a_starting_file_is_published_once_even_after_its_version_is_dropped(machine):
    assert [machine.publish("start", at_start=True)["version"] for _ in range(3)] == [2, 2, 2]
    for number in range(_machine.MAX_VERSIONS):
        machine.publish(f"later {number}")
    assert len(machine.state.files) == len(machine.state.shelf("m").versions) == 10
    assert "start" not in machine.state.files
    assert machine.run(Publish("m", "start", 4, "now", True, -1))["version"] == 12
    with pytest.raises(NotFoundError, match="keeps 3, 4"):
        machine.run(RollBack("m", 2, machine.state.shelf("m").revision))


def test_parts_are_bounded_and_a_file_with_one_missing_is_never_published(machine):
    for number in range(20):
        machine.run(Part(f"upload {number}", 0, b"fi"))
    assert len(machine.state.uploads()) == _machine.MAX_UPLOADS
    for lost in Part("upload 0", 2, b"le"), Publish("n", "upload 19", 4, "now", False, 0):
        with pytest.raises(OutdatedError):
            machine.run(lost)
    for digest in list(machine.state.files):
        machine.run(Abandon(digest))
    assert machine.state.files == {"one": (b"file",)}


def test_a_file_outlives_one_of_the_two_models_that_have_it(machine):
    machine.publish("one", name="n")
    machine.run(Remove("m", False))
    assert list(machine.state.files) == ["one"]
    machine.run(Remove("n", False))
    assert machine.state.files == {}


def test_limits_refuse_and_change_nothing(machine, monkeypatch):
    monkeypatch.setattr(_machine, "MAX_EXAMPLES", 2)
    monkeypatch.setattr(_machine, "MAX_MODELS", 1)
    machine.run(Write("m", "one", {b"a": b"1", b"b": b"2"}, []))
    before = list(machine.snapshot())
    with pytest.raises(ConflictError, match="limit of 2"):
        machine.run(Write("m", "one", {b"c": b"3", b"d": b"4"}, [b"a"]))
    with pytest.raises(ConflictError, match="limit"):
        machine.publish("one", name="n")
    assert list(machine.snapshot()) == before
    assert machine.run(Write("m", "one", {b"a": b"5", b"c": b"6"}, [b"b"]))["replaced"] == 1


def test_keys_are_bounded_and_the_latest_are_remembered(machine, monkeypatch):
    monkeypatch.setattr(_state, "REMEMBERED_KEYS", 5)

    def write(number, request=b"request"):
        return machine.run(
            Write("m", "one", {b"%d" % number: b"1"}, []), Once(b"%d" % number, request)
        )

    assert all(write(number)["added"] for number in range(21))
    assert all(write(number)["added"] for number in range(16, 21))
    assert len(machine.state.keys.recent) + len(machine.state.keys.older) <= 10
    with pytest.raises(UnusableError, match="another request"):
        write(16, b"another")


def count_tracked(root):
    """Count what the cyclic collector would visit, apart from classes and dicts of plain values."""
    tracked = [each for each in gc.get_referents(root) if gc.is_tracked(each)]
    own = [each for each in tracked if not isinstance(each, type)]
    return (type(root) is not dict) + sum(map(count_tracked, own))


def test_snapshots_are_frozen_small_in_pieces_and_unseen_by_the_collector(machine):
    examples = {b"%d" % number: b"x" * 100 for number in range(20_000)}
    machine.run(Write("m", "one", examples, []))
    view = machine.snapshot()
    machine.run(Write("m", "one", {b"1": b"later"}, [b"2"]))
    pieces, restored = list(view), Machine()
    assert max(map(len, pieces)) < 30_000
    restored.restore(iter(pieces))
    assert dict(every_example(restored.state.shelf("m").examples.freeze())) == examples
    assert list(restored.snapshot()) == pieces
    assert count_tracked(restored.state) < len(examples) / 20


def random_command(random):
    name, digest, revision = random.choice("mmmn"), random.choice("aab"), random.randrange(6)
    put = {bytes([id]): random.randbytes(2) for id in random.sample(range(6), 2)}
    action = random.choices(
        [
            Part(digest, random.choice([0, 0, 0, 2]), b"fi"),
            Publish(name, digest, 2, "now", random.random() < 0.3, revision),
            Write(name, digest, put, [bytes([random.randrange(6)])], random.random() < 0.5),
            RollBack(name, random.randint(1, 2), revision),
            Abandon(digest),
            Remove(name, random.random() < 0.5),
        ],
        weights=[6, 6, 10, 2, 1, 1],
    )[0]
    once = Once(bytes([random.randrange(9)]), random.choice([b"r", b"r", b"s"]))
    return encode_command(action, once if random.random() < 0.2 else None)


class Revealing(ModelMachine):
    def query(self, query):
        return b"".join(self.snapshot())


@pytest.mark.parametrize("seed", range(12))
def test_replicas_agree_byte_for_byte_under_simulated_faults(seed):
    assert simulate(seed, Workload(Revealing, random_command, lambda _: b""))["commands"]


@pytest.mark.parametrize("folder", sorted(GOLDEN.glob("version-*")), ids=lambda path: path.name)
def test_stored_commands_and_snapshots_open(folder):
    """Never write these files again. For a new format, add a folder."""
    commands = msgspec.msgpack.decode((folder / "commands.msgpack").read_bytes())
    pieces = msgspec.msgpack.decode((folder / "snapshot.msgpack").read_bytes())
    replayed, restored = Machine(), Machine()
    assert [replayed.apply(command) for command, _ in commands] == [each for _, each in commands]
    restored.restore(iter(pieces))
    assert list(replayed.snapshot()) == list(restored.snapshot())
    if folder.name == f"version-{FORMAT}":
        assert list(restored.snapshot()) == pieces
    shelf = restored.state.shelf("iris")
    assert (shelf.current.number, [each.digest for each in shelf.versions]) == (1, ["aa", "bb"])
    assert shelf.examples.get("é".encode()) == b'{"row":{"x":2},"label":"b"}'
    assert restored.state.files == {"aa": (b"fi", b"rst"), "bb": (b"second",), "dd": (b"half",)}
    assert restored.state.keys.recall(Once(b"k" * 16, b"r" * 16))


def test_a_newer_format_stops_the_node(machine):
    with pytest.raises(OSError, match="newer pared"):
        machine.apply(msgspec.msgpack.encode([FORMAT + 1, ["unheard of"], None]))
    with pytest.raises(OSError, match="newer pared"):
        machine.restore(iter([msgspec.msgpack.encode([FORMAT + 1])]))
