"""Watches, leases and locks while servers come and go."""

import asyncio
import time

import pytest

from pared.kv import AsyncClient, LeaseLostError, StoreNode
from pared.raft import Settings
from tests.processes import Processes
from tests.raft.nodes import crash, in_loop, until


class Stores(Processes):
    """Nodes on the test's own event loop."""

    def __init__(self, folder, ids):
        super().__init__(folder)
        self.peers = {id: self.free_address() for id in ids}
        self.nodes = {}

    async def __aenter__(self):
        await self.start(*self.peers)
        await self.leader()
        self.kv = AsyncClient(self.peers.values(), timeout=30)
        return self

    async def __aexit__(self, *error):
        await self.kv.close()
        await self.crash(*self.nodes)
        self.close()

    async def start(self, *ids):
        for id in ids:
            settings = Settings(snapshot_bytes=2_000)
            self.nodes[id] = StoreNode(self.folder / id, id=id, peers=self.peers, settings=settings)
            await self.nodes[id].start()

    async def crash(self, *ids):
        for id in ids:
            await crash(self.nodes.pop(id))

    async def leader(self):
        nodes = self.nodes.items()
        return (await until(lambda: [id for id, it in nodes if it.status().role == "leader"]))[0]


@in_loop
async def test_a_watch_has_no_gap_or_repeat_through_crashes_snapshots_and_restarts(tmp_path):
    async with Stores(tmp_path, "abc") as stores, stores.kv.watch("n") as watch:

        async def count():
            for _ in range(20):
                await asyncio.gather(*(stores.kv.increment("n") for _ in range(20)))

        for _ in range(3):
            counting = asyncio.create_task(count())
            await asyncio.sleep(0.005)
            await stores.crash(leader := await stores.leader())
            await counting
            await stores.start(leader)
        await stores.crash(*"abc")
        await stores.start(*"abc")
        await count()
        assert all(node.status().snapshot_index for node in stores.nodes.values())
        for each in watch, stores.kv.watch("n", after=0):
            assert [int((await anext(each)).value) for _ in range(1600)] == list(range(1, 1601))
            assert await each.get(timeout=0.05) is None


@in_loop
async def test_a_new_leader_gives_a_lease_its_full_time_and_then_ends_it(tmp_path):
    async with Stores(tmp_path, "abc") as stores:
        kv = stores.kv
        await kv.put("k", b"", lease=await kv.grant(2))
        async with kv.watch("k") as watch:
            await asyncio.sleep(0.3)
            crashed_at = time.monotonic()
            await stores.crash(await stores.leader())
            assert (await anext(watch)).value is None
            assert time.monotonic() - crashed_at >= 2


@in_loop
async def test_a_lock_excludes_through_a_change_of_leader(tmp_path):
    async with Stores(tmp_path, "abc") as stores:
        kv, fences = stores.kv, []

        async def work():
            for _ in range(5):
                async with kv.lock("a") as lock:
                    fences.append(lock.fence)
                    await kv.put("n", b"%d" % (int(await kv.get("n") or 0) + 1))

        workers = asyncio.gather(*(work() for _ in range(6)))
        await until(lambda: fences)
        await stores.crash(await stores.leader())
        await workers
        assert (await kv.list(), fences) == ({"n": b"30"}, sorted(set(fences)))


@in_loop
async def test_a_holder_that_cannot_renew_is_told_and_the_lock_moves_on(tmp_path):
    async with Stores(tmp_path, "a") as stores:
        told, fences = asyncio.Event(), []

        async def hold():
            async with stores.kv.lock("a", seconds=1.5, on_lost=told.set) as lock:
                fences.append(lock.fence)
                await stores.crash("a")
                await told.wait()
                assert lock.is_lost

        with pytest.raises(LeaseLostError, match="could not be renewed"):
            await hold()
        await stores.start("a")
        async with stores.kv.lock("a") as lock:
            assert lock.fence > fences[0]


@in_loop
async def test_a_holder_that_was_paused_knows_at_once(tmp_path):
    async with Stores(tmp_path, "a") as stores:

        async def hold():
            async with stores.kv.lock("a", seconds=1) as lock:
                time.sleep(0.8)
                assert lock.is_lost

        with pytest.raises(LeaseLostError):
            await hold()
