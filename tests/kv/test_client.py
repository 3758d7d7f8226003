import asyncio
import gc
import inspect
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pared.kv import (
    AsyncClient,
    Client,
    ClusterTimeoutError,
    Delete,
    Entry,
    Event,
    Get,
    Increment,
    LeaseLostError,
    LimitError,
    LockTimeoutError,
    NotANumberError,
    Put,
    RevisionIs,
    StoreNode,
    WatchBehindError,
    _watch,
)
from pared.kv._answers import Changes
from pared.kv._requests import MAX_VALUE_BYTES
from tests.processes import wait_until
from tests.raft.nodes import in_loop

LARGEST = bytes(MAX_VALUE_BYTES)


def test_both_clients_have_the_same_methods():
    def methods(client):
        public = (name for name in vars(client) if not name.startswith("_"))
        return {name: inspect.signature(getattr(client, name)).parameters for name in public}

    assert methods(Client) == methods(AsyncClient)


def test_reads_and_writes(kv):
    assert (kv.get("k"), kv.entry("k"), kv.delete("k")) == (None, None, False)
    assert (kv.put("k", b""), kv.get("k"), kv.entry("k")) == (1, b"", Entry("k", b"", 1, None))
    assert not kv.compare_and_swap("k", None, b"new")
    assert kv.compare_and_swap("k", b"", None)
    assert (kv.increment("n", 0), kv.list()) == (0, {})
    assert (kv.increment("n"), kv.increment("n", -5), kv.get("n")) == (1, -4, b"-4")
    outcome = kv.transaction(
        [Put("never", b"")],
        when=[RevisionIs("n", 0)],
        otherwise=[Increment("n"), Get("n"), Delete("n"), Get("n"), Put("p", b"")],
    )
    assert not outcome
    assert (outcome.results, outcome.revision) == (
        [-3, Entry("n", b"-3", 5, None), True, None, 7],
        7,
    )
    kv.put("k" * 1024, LARGEST)
    assert kv.get("k" * 1024) == LARGEST


def test_mistakes_are_named_and_change_nothing(kv):
    kv.put("word", b"seven")
    for error, message, call in [
        (LimitError, "`key` must be text of 1 to 1,024", lambda: kv.put("", b"v")),
        (LimitError, "str of length 1,025", lambda: kv.get("k" * 1025)),
        (LimitError, "not b'k'", lambda: kv.get(b"k")),
        (LimitError, "`key`", lambda: kv.delete("\udcff")),
        (LimitError, "`key`", lambda: kv.watch("")),
        (LimitError, "`value` must be bytes.*not 'v'", lambda: kv.put("k", "v")),
        (LimitError, "`value`.*object", lambda: kv.put("k", object())),
        (LimitError, "4 MiB at most", lambda: kv.put("k", LARGEST + b"!")),
        (LimitError, "`by`", lambda: kv.increment("n", 10**5000)),
        (LimitError, "`by`", lambda: kv.increment("n", 0.5)),
        (LimitError, "`seconds`", lambda: kv.grant(float("nan"))),
        (LimitError, "`limit`", lambda: kv.page(limit=0)),
        (LimitError, "`revision`", lambda: kv.watch("k", after=-1)),
        (LimitError, "`value`", lambda: kv.transaction([Get("k"), Put("k", 5)])),
        (LimitError, "`then`.*1,001", lambda: kv.transaction([Delete("word")] * 1001)),
        (LimitError, "`when`", lambda: kv.transaction([], when=[Delete("word")])),
        (LimitError, "12 MiB", lambda: kv.transaction([Put("k", LARGEST)] * 5)),
        (LimitError, "lock's name", lambda: kv.lock("").__enter__()),
        (LimitError, "`wait`", lambda: kv.lock("a", wait=float("nan")).__enter__()),
        (WatchBehindError, "another store", lambda: next(kv.watch("k", after=2))),
        (NotANumberError, "b'seven'", lambda: kv.transaction([Put("k", b""), Increment("word")])),
        (LeaseLostError, "never granted", lambda: kv.put("k", b"v", lease=99)),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert (kv.list(), kv.page().revision) == ({"word": b"seven"}, 1)


def test_a_list_goes_through_many_pages(kv):
    keys = [f"b/{number:04}" for number in range(2_500)]
    for some in keys[::3], ["b", "c"], keys[1::3], keys[2::3]:
        kv.transaction(Put(key, key.encode()) for key in some)
    assert list(kv.list("b/").items()) == [(key, key.encode()) for key in keys]


def test_threads_share_a_client(kv):
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: kv.increment("n"), range(400))) == list(range(1, 401))


def test_closing_ends_a_watch_in_another_thread(kv):
    with ThreadPoolExecutor(2) as pool:
        first, second = kv.watch("k"), kv.watch("k")
        ends = pool.submit(list, first), pool.submit(list, second)
        assert kv.watch("k").get(timeout=0.05) is None
        first.close()
        assert ends[0].result(20) == []
        kv.close()
        assert ends[1].result(20) == []


def test_a_forgotten_watch_stops_fetching(kv):
    watch = kv.watch("k")
    assert kv._async._fetchers
    del watch
    gc.collect()
    wait_until(lambda: not kv._async._fetchers)


def test_a_slow_watcher_falls_behind_but_an_idle_one_does_not(kv, monkeypatch):
    monkeypatch.setattr(_watch, "MAX_BUFFERED_BYTES", 1)
    with kv.watch("busy") as slow, kv.watch("quiet") as idle:
        for _ in range(40):
            kv.put("busy", bytes(1 << 20))
        assert idle.get(timeout=0) is None
        revision = kv.put("quiet", b"!")
        assert next(idle) == Event("quiet", b"!", revision)
        assert next(slow).revision == 1
        with pytest.raises(WatchBehindError, match="at revision 1 and the store at 41"):
            next(slow)


@in_loop
async def test_a_watch_sees_its_clients_next_write(tmp_path):
    async with StoreNode(tmp_path, listen="127.0.0.1:0") as node, AsyncClient(node) as kv:
        await kv.put("a/0", b"old")
        watch = kv.watch("a/", prefix=True)
        await asyncio.gather(kv.put("a/1", b"x"), kv.put("b", b"y"), kv.delete("a/0"))
        assert await anext(watch) == Event("a/1", b"x", 2)
        assert watch.revision == 3
        assert await anext(watch) == Event("a/0", None, 4)


@in_loop
async def test_a_node_on_another_loop_is_not_reached_directly(node):
    with pytest.raises(ValueError, match="another event loop"):
        AsyncClient(node)


def test_a_lease_ends_unless_it_is_kept_alive(kv):
    with kv.lease(1.5) as kept, kv.watch("left") as watch:
        kv.put("kept", b"", lease=kept.id)
        began = time.monotonic()
        kv.put("left", b"", lease=kv.grant(2))
        assert [next(watch).value, next(watch).value] == [b"", None]
        assert time.monotonic() - began >= 2
        assert (kv.list(), kept.is_lost) == ({"kept": b""}, False)
    assert (kv.list(), kept.is_lost) == ({}, True)


def test_a_lock_is_served_in_order_of_arrival(kv):
    turns = []

    def contend(number):
        with kv.lock("a") as lock:
            turns.append((number, lock.fence))

    with ThreadPoolExecutor(5) as pool, kv.lock("a"), kv.lock("a/b"), kv.lock("a%2Fb", wait=0):
        for number in range(5):
            pool.submit(contend, number)
            wait_until(lambda n=number: len(kv.list(".locks/a/")) == n + 2)
            with pytest.raises(LockTimeoutError), kv.lock("a", wait=0.01):
                pass
        assert turns == []
    assert [number for number, _ in turns] == list(range(5))
    assert [fence for _, fence in turns] == sorted({fence for _, fence in turns})
    assert kv.list() == {}


def test_a_contender_that_leaves_does_not_let_the_next_one_in(kv):
    def contend(wait):
        with kv.lock("a", wait=wait):
            return "entered"

    with ThreadPoolExecutor(2) as pool:
        with kv.lock("a") as holder:
            leaving = pool.submit(contend, None)
            [key] = wait_until(lambda: kv.list().keys() - {holder.key})
            last = pool.submit(contend, None)
            wait_until(lambda: len(kv.list()) == 3)
            kv.delete(key)
            assert isinstance(leaving.exception(20), LeaseLostError)
            time.sleep(0.1)
            assert not last.done()
        assert last.result(20) == "entered"


def test_a_holder_hears_that_its_lock_was_taken_and_its_guard_fails(kv):
    told = threading.Event()

    def hold():
        with kv.lock("a", seconds=600, on_lost=told.set) as lock:
            assert kv.transaction([], when=[lock.guard])
            kv.revoke(lock.lease.id)
            assert told.wait(20)
            assert lock.is_lost
            assert not kv.transaction([], when=[lock.guard])

    with pytest.raises(LeaseLostError, match="removed"):
        hold()


def test_an_error_in_the_block_releases_the_lock(kv):
    with pytest.raises(KeyError), kv.lock("a"):
        raise KeyError
    assert kv.list() == {}


def test_with_no_server_calls_time_out(tmp_path):
    with StoreNode(tmp_path, listen="127.0.0.1:0") as node:
        pass
    with Client(node.address, timeout=0.1) as kv:
        for call in lambda: kv.get("k"), lambda: kv.watch("k"), lambda: kv.grant(1):
            with pytest.raises(ClusterTimeoutError, match="Nothing was changed"):
                call()


@in_loop
async def test_a_watch_with_a_drained_buffer_survives_a_deposed_leaders_answer(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(_watch, "MAX_BUFFERED_BYTES", 1)
    async with StoreNode(tmp_path, listen="127.0.0.1:0") as node, AsyncClient(node) as kv:
        await kv.put("k", b"1")
        watch = kv.watch("k", after=0)
        assert (await anext(watch)).value == b"1"
        history = node.machine.watchers.history
        stale, honest = [Changes(0, None)], history.changes
        history.changes = lambda *asked: stale.pop() if stale else honest(*asked)
        await kv.put("k", b"2")
        assert await watch.get(timeout=5) == Event("k", b"2", 2)
