"""Nodes on real sockets and disks, all on the test's own event loop."""

import asyncio
import contextlib
import functools
import time

from pared.raft import AsyncClient, Node, StateMachine
from tests.processes import Processes


def in_loop(test, runner=asyncio.run):
    """Run an async test, and fail it if the loop had to swallow an exception."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        swallowed = []

        async def main():
            asyncio.get_running_loop().set_exception_handler(lambda _, it: swallowed.append(it))
            async with asyncio.timeout(60):
                await test(*args, **kwargs)

        runner(main())
        assert swallowed == []

    return run


async def until(condition):
    deadline = time.monotonic() + 20
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.005)
    return result


class Journal(StateMachine):
    """Keeps every command, and answers with its place."""

    def __init__(self):
        self.lines = []

    def apply(self, command):
        if command == b"raise":
            raise KeyError("as asked")
        self.lines.append(command)
        return b"%d" % len(self.lines)

    def query(self, query):
        return self.lines[int(query)] if query else b"%d" % len(self.lines)

    def watch(self, query):
        place = int(query)
        return lambda: self.lines[place] if place < len(self.lines) else None

    def snapshot(self):
        return self.lines[:]

    def restore(self, pieces):
        self.lines = list(pieces)


class Cluster(contextlib.AsyncExitStack):
    def __init__(self, folder, ids="abc", machine=Journal, **options):
        super().__init__()
        self.folder, self.machine, self.options = folder, machine, options
        self.free_address = self.enter_context(Processes(folder)).free_address
        self.founders = {id: self.free_address() for id in ids}
        self.addresses = dict(self.founders)
        self.nodes = {}

    async def __aenter__(self):
        for id in self.founders:
            await self.start(id)
        await self.leader()
        return self

    async def start(self, id):
        address = self.addresses.setdefault(id, self.free_address())
        role = {"peers": self.founders} if id in self.founders else {"join": True}
        node = Node(self.machine(), self.folder / id, id=id, listen=address, **role, **self.options)
        await node.start()
        self.push_async_callback(crash, node)
        self.nodes[id] = node
        return node

    async def crash(self, *ids):
        for id in ids:
            await crash(self.nodes.pop(id))

    async def leader(self):
        def leaders():
            return [node for node in self.nodes.values() if node.status().role == "leader"]

        return (await until(leaders))[0]

    async def followers(self):
        leader = await self.leader()
        return [node for node in self.nodes.values() if node is not leader]

    def client(self, addresses=None, **options):
        client = AsyncClient(addresses or self.founders.values(), **options)
        self.push_async_callback(client.close)
        return client


async def crash(node):
    """Stop without handing over."""
    node.driver.stop()
    await node.stop()
