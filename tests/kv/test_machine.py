import gc
import sys
import tracemalloc
from random import Random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.msgpack import decode

from pared.kv import _history, _leases, _snapshot
from pared.kv._machine import Store
from pared.kv._requests import (
    MAX_VALUE_BYTES,
    Delete,
    Expire,
    Follow,
    Get,
    Grant,
    Increment,
    List,
    Put,
    Renew,
    Transaction,
    encode,
)
from pared.kv._tree import Tree
from pared.raft.sim import Workload, simulate
from tests.kv.model import Model, random_command, random_key, random_query, run


def restored(pieces):
    store = Store()
    store.restore(iter(pieces))
    return store


def assert_answers_alike(store, model, query):
    answer = store.query(encode(query))
    if isinstance(query, Get):
        assert answer == model.record(query.key)
    else:
        revision, records, has_more = decode(answer)
        assert revision == len(model.changes)
        assert ([*records.items()], has_more) == model.list(*msgspec.structs.astuple(query))


def followed(store, follow):
    """Return the changes so far, asking again after each answer as a client does."""
    changes = []
    while answer := store.watch(encode(follow))():
        revision, more = decode(answer)
        if more is None:
            return None
        changes += map(tuple, more)
        follow = msgspec.structs.replace(follow, revision=revision)
    return changes


def assert_follows_alike(store, model, random):
    prefix, is_whole = random_key(random, 0), random.random() < 0.3
    after = max(len(model.changes) - random.randint(-2, 40), 0)
    expected = [
        (key, revision, record)
        for key, revision, record in model.changes[after:]
        if (key == prefix if is_whole else key.startswith(prefix))
    ]
    is_ahead = after > len(model.changes)
    assert followed(store, Follow(prefix, is_whole, after)) == (None if is_ahead else expected)


def test_the_store_agrees_with_the_model_and_its_views_stay_frozen(tiny_parts, monkeypatch):
    monkeypatch.setattr(_leases, "MAX_LEASE_KEYS", 2)

    @given(st.integers(0, 2**32))
    def check(seed):
        random, store, model, views = Random(seed), Store(), Model(max_lease_keys=2), []
        for _ in range(120):
            command = random_command(random)
            assert run(store, command) == model.apply(command)
            assert_answers_alike(store, model, random_query(random))
            assert_follows_alike(store, model, random)
            if random.random() < 0.1:
                views.append((store.snapshot(), list(store.snapshot())))
            if random.random() < 0.03:
                store.restore(iter(list(store.snapshot())))
        assert_answers_alike(store, model, List("", "", 100))
        assert all(list(late) == at_once for late, at_once in views)

    check()


def test_a_tree_is_a_sorted_dict_through_growing_and_shrinking(tiny_parts):
    keys = st.text("abc", min_size=1, max_size=4)

    @given(st.lists(st.tuples(st.booleans(), st.lists(keys, max_size=60)), max_size=8), keys)
    def check(phases, probe):
        tree, plain, views = Tree(), {}, []
        for number, (grows, some) in enumerate(phases):
            views.append((tree.freeze(), dict(plain)))
            for key in some if grows else sorted(plain)[len(some) // 8 :][: len(some)]:
                if grows:
                    assert tree.put(key, b"%d" % number) == plain.get(key, b"")
                    plain[key] = b"%d" % number
                else:
                    assert tree.pop(key) == plain.pop(key)
            assert list(tree.scan("")) == sorted(plain.items())
            wanted = [key for key in sorted(plain) if key[0] == probe[0] and key > probe]
            assert [key for key, _ in tree.scan(probe[0], probe)] == wanted
        for leaves, then in views:
            assert {key: record for leaf in leaves for key, record in leaf.items()} == then

    check()


@pytest.mark.parametrize("seed", range(12))
def test_the_store_survives_the_simulator(seed, tiny_parts):
    workload = Workload(
        Store,
        command=lambda random: encode(random_command(random)),
        query=lambda random: encode(random_query(random)),
    )
    assert simulate(seed, workload)["commands"] > 0


def test_bytes_that_are_no_command_change_nothing():
    store = Store()
    run(store, Put("k", b"v"))
    before = list(store.snapshot())
    unfit = [["put", "", b"v"], ["put", "k", "text"], ["put", "k", b"v", None, 1], ["get", "k"]]

    @given(st.binary() | st.sampled_from(unfit).map(msgspec.msgpack.encode))
    def check(command):
        with pytest.raises(msgspec.DecodeError):
            store.apply(command)
        assert list(store.snapshot()) == before

    check()


@pytest.mark.parametrize("value", [b"", b"1.5", b"1_000", "١".encode(), b"9" * 5000])
def test_only_plain_decimals_are_numbers(value):
    store = Store()
    run(store, Put("n", value))
    assert run(store, Increment("n")) == "NotANumberError"


def test_a_transaction_cannot_read_without_bound():
    store = Store()
    run(store, Put("big", bytes(MAX_VALUE_BYTES)))
    assert run(store, Transaction([], [Put("k", b"v"), *[Get("big")] * 999], [])) == "LimitError"
    assert store.query(encode(Get("k"))) == b""


def test_expiry_cannot_overtake_a_renewal():
    store = Store()
    lease = run(store, Grant(1))
    run(store, Put("k", b"v", lease))
    run(store, Renew(lease))
    assert run(store, Expire(lease, renewals=0)) is False
    assert run(store, Expire(lease, renewals=1)) is True
    assert store.query(encode(Get("k"))) == b""


def test_the_number_of_leases_is_limited(tiny_parts, monkeypatch):
    monkeypatch.setattr(_leases, "MAX_LEASES", 20)
    store = Store()
    assert [run(store, Grant(1)) for _ in range(21)] == [*range(1, 21), "LimitError"]
    store = restored(store.snapshot())
    assert run(store, Grant(1)) == "LimitError"
    run(store, Expire(7, renewals=0))
    assert run(store, Grant(1)) == 21


def test_a_watch_behind_the_history_is_told_so(tiny_parts):
    store = Store()
    for _ in range(200):
        run(store, Put("k", b"v"))
    assert followed(store, Follow("k", True, 0)) is None
    assert len(followed(restored(store.snapshot()), Follow("k", True, 150))) == 50


def test_an_idle_watch_can_always_resume_on_another_server(tiny_parts):
    store, follow = Store(), Follow("quiet", True, 0)
    poll = store.watch(encode(follow))
    for _ in range(200):
        run(store, Put("busy", b"v"))
        if answer := poll():
            follow = Follow("quiet", True, decode(answer)[0])
            poll = store.watch(encode(follow))
        assert followed(restored(store.snapshot()), follow) == []
    assert follow.revision > 175


def test_an_idle_watch_crosses_the_whole_history_in_one_answer(tiny_parts):
    store = Store()
    for _ in range(10):
        run(store, Put("busy", bytes(1_000)))
    assert decode(store.watch(encode(Follow("quiet", True, 0)))()) == [10, []]


def test_large_values_make_small_pieces_and_pages():
    store = Store()
    for number in reversed(range(40)):
        run(store, Put(f"{number:02}", bytes([number]) * 100_000))
    pieces = list(store.snapshot())
    assert max(map(len, pieces)) < _snapshot.PIECE_BYTES + 101_000
    _, records, has_more = decode(restored(pieces).query(encode(List("", "", 1000))))
    assert [record[-1] for record in records.values()] == list(range(11))
    assert has_more


def test_memory_stays_flat_under_overwrites_snapshots_and_churn(monkeypatch):
    monkeypatch.setattr(_history, "SPAN_BYTES", 4_000)
    monkeypatch.setattr(_history, "HISTORY_BYTES", 64_000)
    store, sizes = Store(), []
    tracemalloc.start()
    try:
        for lap in range(6):
            view = store.snapshot()
            for number in range(400):
                run(store, Put(f"kept {number}", bytes(100)))
                run(store, Put(f"lap {lap} {number}", bytes(100)))
                run(store, Delete(f"lap {lap - 1} {number}"))
            assert sum(map(len, view))
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[-1] < 1.1 * sizes[1]


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="it tracks every dict")
def test_the_collector_has_no_keys_to_walk():
    store = Store()
    for number in range(50_000):
        store.apply(encode(Put(str(number), bytes(100))))
    walked, seen = [store], set()
    for each in walked:
        if gc.is_tracked(each) and not isinstance(each, type) and id(each) not in seen:
            seen.add(id(each))
            walked += gc.get_referents(each)
    assert 100 < len(walked) < 5_000
