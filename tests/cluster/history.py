"""Clients that load a store from another thread, and the check of all that they were told."""

import asyncio
import contextlib
import itertools
import math
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from random import Random

from pared.kv import AsyncClient
from pared.raft import ClusterTimeoutError
from pared.raft.sim import Operation, is_linearizable
from tests.processes import PATIENCE_SECONDS, wait_until

# The last client gives up during most faults, and so leaves calls whose outcome is unknown.
TIMEOUTS = [PATIENCE_SECONDS, PATIENCE_SECONDS, 0.25]
CALLERS_PER_CLIENT = 3
# Keys are checked one by one, and the search is quadratic in a key's calls.
CALLS_PER_KEY = 1_000
FILLER = b"f" * 200


class History:
    def __init__(self, cluster):
        self.cluster = cluster
        self.operations = defaultdict(list)  # By key.
        self.written_once = []  # Keys whose one write was acknowledged.
        self.answered = self.unknown = 0
        self._numbers = itertools.count()
        self._random = Random(0)

    @contextlib.contextmanager
    def load(self):
        """Run the clients until the block ends. They know every address defined so far."""
        is_over = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            self._clients = thread.submit(asyncio.run, self._run_clients(is_over))
            try:
                self.wait_for_progress()
                yield
            finally:
                is_over.set()
        self._clients.result()

    def wait_for_progress(self, calls=100):
        goal = self.answered + calls
        wait_until(lambda: self.answered >= goal or self._clients.done(), "answers")
        if self._clients.done():
            self._clients.result()

    def violations(self):
        """Read everything once more, and return what is wrong."""
        lost = asyncio.run(self._read_all())
        found = [f"{len(lost)} acknowledged writes are lost"] if lost else []
        for key, operations in self.operations.items():
            is_counter = key.startswith("counter")
            if is_counter and operations[-1].output > sum(not it.is_read for it in operations):
                found.append(f"{key} was incremented more often than it was asked to be")
            relevant = operations if is_counter else _without_unseen_doubts(operations)
            in_likely_order = sorted(relevant, key=lambda operation: operation.returned)
            model = (0, _counter) if is_counter else (b"", _register)
            if not is_linearizable(in_likely_order, *model, max_states=1_000_000):
                found.append(f"{key} is not linearizable")
        return found

    def _client(self, timeout):
        addresses = list(self.cluster.addresses.values())
        return AsyncClient(addresses, certs=self.cluster.certs, timeout=timeout)

    async def _run_clients(self, is_over):
        async def repeat(step, kv):
            while not is_over.is_set():
                await step(kv)
                await asyncio.sleep(self._random.uniform(0, 0.01))

        async with contextlib.AsyncExitStack() as stack, asyncio.TaskGroup() as group:
            clients = [await stack.enter_async_context(self._client(it)) for it in TIMEOUTS]
            group.create_task(repeat(self._write_new_keys, clients[0]))
            for kv in clients * CALLERS_PER_CLIENT:
                group.create_task(repeat(self._call_at_random, kv))

    async def _write_new_keys(self, kv):
        keys = [f"once/{len(self.written_once) + offset}" for offset in range(10)]
        await asyncio.gather(*(kv.put(key, key.encode() + FILLER) for key in keys))
        self.written_once += keys

    async def _call_at_random(self, kv):
        number = next(self._numbers)
        key = f"{self._random.choice(['counter', 'register'])}/{number // (2 * CALLS_PER_KEY)}"
        await self._call(kv, key, None if self._random.random() < 0.4 else b"%d" % number)

    async def _call(self, kv, key, value):
        """Read a key if `value` is None. Otherwise increment a counter, or set a register."""
        is_read, called = value is None, time.monotonic()
        try:
            if key.startswith("counter"):
                output = await kv.increment(key, 0 if is_read else 1)
            else:
                output = (await kv.get(key) or b"") if is_read else await kv.put(key, value)
        except ClusterTimeoutError as error:
            # A write that is said not to have run is left out, so the check fails if it did.
            if error.outcome_unknown and not is_read:
                self.operations[key].append(Operation(value, None, called))
                self.unknown += 1
            return False
        self.operations[key].append(Operation(value, output, called, time.monotonic(), is_read))
        self.answered += 1
        return True

    async def _read_all(self):
        async with self._client(PATIENCE_SECONDS) as kv:
            for key in self.operations:
                assert await self._call(kv, key, None), f"{key} could not be read"
            values = await asyncio.gather(*map(kv.get, self.written_once))
        pairs = zip(self.written_once, values, strict=True)
        return [key for key, value in pairs if value != key.encode() + FILLER]


def _without_unseen_doubts(operations):
    """Spare the search, which doubles with each write of unknown outcome.

    Values are unique, so such a write explains nothing unless it was read, and then it was over
    when that read returned.
    """
    first_read = {it.output: it.returned for it in reversed(operations) if it.is_read}
    return [
        it._replace(returned=max(it.called, first_read[it.input]))
        if it.returned == math.inf
        else it
        for it in operations
        if it.returned < math.inf or it.input in first_read
    ]


def _counter(count, operation):
    after = count + (not operation.is_read)
    return after if operation.returned == math.inf or operation.output == after else None


def _register(value, operation):
    if operation.is_read:
        return value if operation.output == value else None
    return operation.input
