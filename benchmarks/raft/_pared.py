"""`pared kv serve` with its default settings, through the public client."""

import asyncio
import contextlib
import itertools

import uvloop

from benchmarks.raft._load import KEYS, VALUE, Stopwatch, now
from pared.kv import AsyncClient
from tests.processes import Cluster


class Pared(Cluster):
    name = "pared"

    def begin(self, load):
        self.found("a", "b", "c")

    def client(self, **options):
        return AsyncClient(list(self.addresses.values()), **options)

    def run(self, load):
        return uvloop.run(self._run(load))

    def fail_over(self):
        leader = self.leader()
        seconds = uvloop.run(self._write_after_killing(leader))
        self.wait(leader)
        self.start(leader)
        return seconds

    async def _run(self, load):
        async with contextlib.AsyncExitStack() as stack:
            clients = [
                await stack.enter_async_context(self.client()) for _ in range(load.connections)
            ]
            filled = KEYS if load.is_read else KEYS[: len(clients)]
            await asyncio.gather(
                *(kv.put(k, VALUE) for kv, k in zip(itertools.cycle(clients), filled))
            )
            stopwatch, keys = Stopwatch(load), itertools.cycle(KEYS)
            call = _read if load.is_read else _write
            callers = itertools.islice(itertools.cycle(clients), load.callers)
            await asyncio.gather(*(call(kv, keys, stopwatch) for kv in callers))
        return stopwatch.outcome()

    async def _write_after_killing(self, leader):
        async with self.client() as kv:
            await kv.put(KEYS[0], VALUE)
            await asyncio.sleep(0.3)
            killed = now()
            self.running[leader].kill()
            await kv.put(KEYS[0], VALUE)
            return now() - killed


async def _write(kv, keys, stopwatch):
    called = now()
    while called:
        await kv.put(next(keys), VALUE)
        called = stopwatch.note(called)


async def _read(kv, keys, stopwatch):
    called = now()
    while called:
        if await kv.get(next(keys)) != VALUE:
            raise RuntimeError("pared returned a wrong value.")
        called = stopwatch.note(called)
