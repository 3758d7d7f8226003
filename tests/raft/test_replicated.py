"""Plain classes, replicated."""

import asyncio
import dataclasses
import datetime
import decimal
import enum
import functools
import subprocess
import sys
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pared.raft import CommandError, Node, Replicated, Settings, command, connect, query
from pared.raft.replicated import Call, Calls, state_machine_of
from pared.raft.sim import Workload, simulate
from tests.raft.nodes import Cluster, in_loop

ANY_PORT = "127.0.0.1:0"
GOLDEN = Path(__file__).parent / "golden" / "replicated-1.msgpack"


class Colour(enum.Enum):
    RED = 1


class Point(NamedTuple):
    x: float
    y: float


@dataclasses.dataclass(frozen=True, slots=True)
class Label:
    text: str


class Shelf:
    def __init__(self, owner):
        self.owner = owner


class OverdrawnError(Exception):
    def __init__(self, name, amount):
        super().__init__(f"{name} lacks {amount}")
        self.amount = amount


class Bank(Replicated):
    log = []  # noqa: RUF012

    def __init__(self):
        self.balances = Counter()
        self.same_balances = self.balances
        self.shelf = Shelf(self)

    @command
    def deposit(self, name, amount=1):
        self.log.append(name)
        if self.balance(name) + amount < 0:
            raise OverdrawnError(name, -amount)
        self.balances[name] += amount
        return self.same_balances[name]

    @command
    def deposit_twice(self, name):
        return self.deposit(name), self.shelf.owner.deposit(name)

    @command
    def restore(self, value):
        self.kind = value
        return value

    @command
    def fail(self, how):
        raise {
            "os": PermissionError(13, "No entry"),
            "exit": SystemExit("bye"),
            "stop": StopIteration(),
            "foreign": subprocess.SubprocessError("odd"),
        }[how]

    @query
    def balance(self, name):
        return self.balances[name]

    @query
    def everything(self):
        return self.same_balances, self.log, getattr(self, "kind", None)

    @query
    def cheat(self, by_command):
        if by_command:
            self.deposit("me")
        self.balances = {}


CALLS = Calls(Bank)


def encoded(method, *args):
    return CALLS.encode(Call(method, True, args, {}))


def run(method, call):
    value, failure = CALLS.outcome(method(call))
    assert failure is None
    return value


def restored(machine, instance=None):
    other = state_machine_of(instance or Bank())
    other.restore(iter(machine.snapshot()))
    return other


def test_blocking_calls_from_many_threads_survive_a_restart(tmp_path):
    bank, small = Bank(), Settings(snapshot_bytes=500)
    with Node(bank, tmp_path, listen=ANY_PORT, settings=small), ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(bank.deposit, ["x"] * 200)) == list(range(1, 201))
    with pytest.raises(RuntimeError, match="closed"):
        bank.deposit("x")
    with Node(Bank(), tmp_path, listen=ANY_PORT) as node, connect(Bank, node.address) as remote:
        assert node.machine.deposit_twice(name="x") == (201, 202)
        assert remote.everything() == ({"x": 202}, ["x"] * 202, None)
    assert Bank.log == []


@in_loop
async def test_errors_reach_the_caller_and_leave_replicas_equal_and_running(tmp_path):
    async with Cluster(tmp_path, machine=Bank) as cluster:
        bank = (await cluster.followers())[0].machine
        with pytest.raises(OverdrawnError, match="x lacks 5") as raised:
            await bank.deposit("x", -5)
        assert raised.value.amount == 5
        with pytest.raises(PermissionError, match="No entry"):
            await bank.fail("os")
        with pytest.raises(TypeError, match="unexpected keyword"):
            await bank.deposit("x", colour="red")
        for how, kind in ("exit", "SystemExit"), ("stop", "StopIter"), ("foreign", "Subprocess"):
            with pytest.raises(CommandError, match=kind):
                await bank.fail(how)
        async with connect(Bank, cluster.addresses.values()) as remote:
            assert await remote.deposit("y") == 1
        for node in cluster.nodes.values():
            await node.catch_up()
            assert (node.machine.log, node.machine.balances) == (["x", "y"], {"y": 1})


@in_loop
async def test_arguments_are_encoded_at_the_call(tmp_path):
    async with Node(bank := Bank(), tmp_path, listen=ANY_PORT):
        items = [1]
        call = bank.restore(items)
        items.append(2)
        assert await asyncio.create_task(call) == [1]
        with pytest.raises(TypeError, match="PosixPath cannot be replicated"):
            bank.restore(tmp_path)
        items.append(items)
        cycle = await bank.restore(items)
        assert cycle[2] is cycle


def test_nothing_but_a_command_may_change_the_state(tmp_path):
    node = Node(bank := Bank(), tmp_path, listen=ANY_PORT)
    with pytest.raises(RuntimeError, match="has not started"):
        bank.deposit("x")
    with pytest.raises(ValueError, match="belongs to a node"):
        Node(bank, tmp_path)
    with node:
        with pytest.raises(AttributeError, match="Only a @command"):
            bank.balances = {}
        with pytest.raises(AttributeError, match="Only a @command"):
            bank.cheat(False)
        with pytest.raises(TypeError, match="cannot call the command 'deposit'"):
            bank.cheat(True)
        assert bank.everything() == ({}, [], None)


SCALARS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.integers(-(1 << 200), 1 << 200), st.text()),
    *(st.floats(), st.binary(), st.uuids(), st.decimals(allow_nan=False), st.timedeltas()),
    *(st.dates(), st.datetimes(timezones=st.none() | st.just(datetime.UTC) | st.timezones())),
    *(st.just(Colour.RED), st.builds(Label), st.builds(Point), st.frozensets(st.booleans())),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.one_of(
        st.lists(inner),
        st.tuples(inner, inner),
        st.sets(st.booleans()),
        st.lists(inner).map(lambda items: deque(items, maxlen=3)),
        *(
            st.dictionaries(st.text() | st.dates(), inner, dict_class=cls)
            for cls in (dict, OrderedDict)
        ),
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(VALUES)
def test_a_value_comes_back_from_a_call_and_a_snapshot_as_it_was(value):
    machine = state_machine_of(Bank())
    assert repr(run(machine.apply, encoded(Bank.restore, value))) == repr(value)
    assert repr(run(restored(machine).query, encoded(Bank.everything))[2]) == repr(value)


def test_a_restored_state_shares_what_the_original_shared():
    machine = restored(state_machine_of(Bank()))
    assert run(machine.apply, encoded(Bank.deposit_twice, "x")) == (1, 2)


def test_a_class_can_be_renamed_and_gain_an_attribute():
    class Vault(Bank):
        def __init__(self):
            super().__init__()
            self.keys = 3

    machine = state_machine_of(Bank())
    machine.apply(encoded(Bank.deposit, "x"))
    assert restored(machine, vault := Vault()).kind == "Bank"
    assert (vault.keys, vault.balances) == (3, {"x": 1})


@pytest.mark.parametrize("tag", ["object", "enum", "namedtuple", "error", "atom", "mapping"])
def test_a_call_cannot_name_a_class_that_the_module_merely_imports(tag):
    assert Popen is vars(sys.modules[__name__])["Popen"]
    call = msgspec.msgpack.encode([1, "restore", [], [[tag, "Popen", ["true"]]]])
    _, failure = CALLS.outcome(state_machine_of(Bank()).apply(call))
    assert "Popen" in failure.message


def test_deep_nesting_is_refused_by_both_ends():
    value, tree = [], ["list", None, []]
    for _ in range(150):
        value, tree = [value], ["list", None, [tree]]
    with pytest.raises(ValueError, match="more than 100 deep"):
        encoded(Bank.restore, value)
    call = msgspec.msgpack.encode([1, "restore", [], [tree]])
    assert "100 deep" in CALLS.outcome(state_machine_of(Bank()).apply(call))[1].message


@pytest.mark.parametrize(
    ("state", "message"), [(defaultdict(list), "looking up a key"), (print, "cannot be replicated")]
)
def test_a_state_that_could_not_be_kept_alike_is_refused_at_the_start(state, message):
    bank = Bank()
    bank.extra = state
    with pytest.raises(TypeError, match=message):
        state_machine_of(bank)


def test_a_command_can_neither_be_given_nor_make_a_defaultdict():
    def reset(self):
        self.groups = [defaultdict(list) for _ in range(2)]

    with pytest.raises(TypeError, match=r"Bank\.restore was given a defaultdict"):
        encoded(Bank.restore, [defaultdict(list)])
    for member in reset, command(reset):
        with pytest.raises(TypeError, match=r"Groups\.reset makes a defaultdict"):
            type("Groups", (Replicated,), {"reset": member})
    type("Groups", (Replicated,), {"reset": query(reset)})


class Pool(Replicated):
    def __init__(self):
        self.free = self.same = set("hgfedcba")

    @command
    def take(self, barred):
        return self.free.pop(), [*barred], [*self.same - barred], [*{"z"} | self.free.copy()]

    @command
    def walk(self, items):
        return [*items]


def test_commands_see_sets_in_an_order_that_no_process_or_snapshot_changes():
    machine = state_machine_of(Pool())
    for each in restored(machine, Pool()), machine:
        taken = run(each.apply, encoded(Pool.take, frozenset("hgfb")))
        assert taken == ("a", [*"bfgh"], [*"cde"], [*"bcdefghz"])
    mixed = ["a", ("a", 1), ("b", None), 2, Label("x"), None, frozenset("ab"), frozenset("c")]
    assert run(machine.apply, encoded(Pool.walk, set(mixed))) == mixed
    shelves = run(machine.apply, encoded(Pool.walk, set(map(Shelf, range(10)))))
    assert [shelf.owner for shelf in shelves] == [*range(10)]


def test_classes_and_methods_that_cannot_be_replicated_are_refused_where_they_are_defined():
    async def later(self):
        pass

    with pytest.raises(TypeError, match="plain method"):
        command(later)
    with pytest.raises(TypeError, match="__slots__"):
        type("Slotted", (Replicated,), {"__slots__": ("x",)})


@pytest.mark.parametrize("seed", range(5))
def test_the_simulator_finds_no_fault(seed):
    def deposit(random):
        return encoded(Bank.deposit, random.choice("xy"), random.randrange(-3, 4))

    workload = Workload(
        lambda: state_machine_of(Bank()), deposit, lambda _: encoded(Bank.everything)
    )
    assert simulate(seed, workload)["commands"] > 0


EVERY_KIND = [
    *(None, True, 1.5, "é", b"\0", -7, 1 << 70, (1,), frozenset([2]), {3}, deque([4], maxlen=2)),
    *({(1, 2): 3}, OrderedDict(a=1), defaultdict(list, a=[1]), decimal.Decimal("1.10")),
    *(uuid.UUID(int=5), datetime.datetime(2001, 2, 3, 4, 5, tzinfo=datetime.UTC)),
    *(Colour.RED, Point(1, 2), Label("a"), KeyError("k")),
]


def test_the_golden_snapshot_and_call_still_open():
    snapshot, call = msgspec.msgpack.decode(GOLDEN.read_bytes())
    machine = state_machine_of(Bank())
    machine.restore(iter([snapshot]))
    assert run(machine.apply, call) == 5
    balances, log, kept = run(machine.query, encoded(Bank.everything))
    assert (balances, log, repr(kept)) == ({"x": 5}, ["x", "x"], repr(EVERY_KIND))


@dataclasses.dataclass
class Till(Replicated):
    total: int = 0
    LIMIT = 100

    @command
    def add(self, amount):
        self.total += amount
        return self.total

    @command
    def add_and_return_self(self, amount):
        self.add(amount)
        return self

    @command
    def keep_a_function(self):
        self.function = print

    @property
    @query
    def double(self):
        return 2 * self.total


def test_a_dataclass_with_a_property_and_a_plain_override_works(tmp_path):
    class Rounding(Till):
        def add(self, amount):
            return super().add(round(amount))

    with Node(till := Rounding(), tmp_path, listen=ANY_PORT) as node:
        assert (till.add(2.2), till.double, till.total) == (2, 4, 2)
        with pytest.raises(TypeError, match="The call has run, but"):
            till.add_and_return_self(1)
        with connect(Till, node.address) as remote:
            assert (remote.double, remote.LIMIT) == (6, 100)
            with pytest.raises(AttributeError, match="Only the servers have 'total'"):
                _ = remote.total


def test_callers_hear_why_their_node_stopped(tmp_path, caplog):
    def work():
        with Node(till := Till(), tmp_path, listen=ANY_PORT, settings=Settings(snapshot_bytes=999)):
            till.keep_a_function()
            while True:
                till.add(1)

    with pytest.raises((RuntimeError, TimeoutError), match=r"has stopped: .* cannot be replicated"):
        work()
    assert "cannot be replicated" in caplog.text


def test_methods_that_would_be_confused_or_cached_are_refused():
    def carelessly(method):
        return lambda self: method(self)

    with pytest.raises(TypeError, match=r"functools\.wraps"):
        type("Decorated", (Replicated,), {"add": command(carelessly(Till.add))})
    with pytest.raises(TypeError, match="cached_property"):
        type("Cached", (Till,), {"half": functools.cached_property(lambda self: self.total / 2)})
