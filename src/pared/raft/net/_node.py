"""A Raft server inside the user's program."""

import asyncio
import contextlib
import os
from collections.abc import Mapping
from typing import Generic, Self, TypeVar

from pared.callables import noncopyable
from pared.raft._machine import StateMachine
from pared.raft.core import Settings
from pared.raft.net._addresses import DEFAULT_ADDRESS, check_address, join_address, split_address
from pared.raft.net._client import AsyncClient, checked_timeout
from pared.raft.net._driver import Driver, OnReply
from pared.raft.net._errors import ClusterTimeoutError
from pared.raft.net._identity import Identity
from pared.raft.net._lanes import Pacer
from pared.raft.net._listener import bind
from pared.raft.net._loop_thread import LoopThread
from pared.raft.net._own_client import OwnClient
from pared.raft.net._remote import Remote
from pared.raft.net._server import Duty, Server
from pared.raft.net._setup import Setup
from pared.raft.net._tls import Certs
from pared.raft.replica import Replica, Status
from pared.raft.replicated import Replicated, route_calls, state_machine_of
from pared.raft.storage import FileDisk

Machine = TypeVar("Machine", bound=StateMachine | Replicated)


@noncopyable
class Node(Generic[Machine]):
    """One server of a cluster. `async with` runs it on your event loop, and `with` in a thread.

    Parameters
    ----------
    machine
        A `StateMachine` or a `Replicated`, as it is before any command.
    data
        The directory for the log and snapshots. If it holds a cluster, the node resumes as a
        member of that one, whatever `peers` and `join` say.
    id
        This server's name in its cluster.
    listen
        `HOST:PORT`, for peers and clients alike. By default its entry in `peers`, or else
        127.0.0.1:7001. Port 0 picks a free one.
    peers
        The ids and addresses of all founders, this one included. By default it founds alone.
    join
        Found nothing, and wait to be added to a cluster.
    certs
        A folder with `ca.pem` and `node.pem`. Any address off loopback needs one.
    timeout
        Seconds that `client` and `catch_up` wait.
    """

    def __init__(
        self,
        machine: Machine,
        data: str | os.PathLike[str],
        *,
        id: str = "a",
        listen: str | None = None,
        peers: Mapping[str, str] | None = None,
        join: bool = False,
        certs: Certs = None,
        settings: Settings | None = None,
        timeout: float = 10.0,
    ) -> None:
        self.machine = machine
        self.id = id
        founders = dict(peers or {})
        self.address = listen or founders.get(id, DEFAULT_ADDRESS)
        self._setup = Setup(
            id, self.address, os.fspath(data), founders, join, certs, settings or Settings()
        )
        self._timeout = checked_timeout(timeout)
        self._pacer = Pacer()
        self._duties: list[Duty] = []
        self._server: Server | None = None
        self._closing: asyncio.Task[None] | None = None
        self._remote: Remote | None = None
        self._machine = self._adapt(machine)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, error_type: type | None, *exception: object) -> None:
        await self.stop()
        if error_type is None:
            await self.wait_stopped()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as on_error:
            self._thread = LoopThread()
            on_error.callback(self._thread.close)
            if self._remote is not None:
                self._remote.thread = self._thread
            self._thread.run(self.start())
            on_error.pop_all()
        return self

    def __exit__(self, error_type: type | None, *exception: object) -> None:
        with contextlib.closing(self._thread):
            self._thread.run(self.__aexit__(error_type))

    @property
    def client(self) -> AsyncClient:
        """A client of this node's cluster, whether or not this node leads."""
        self._started()
        return self._client

    @property
    def driver(self) -> Driver:
        return self._started().driver

    def status(self) -> Status:
        """Return this server's view. Call it on the node's event loop."""
        return self.driver.replica.status()

    def while_leading(self, duty: Duty) -> None:
        """Run `duty()` as a task in each term that this node leads, and cancel it afterwards.

        For a moment two servers can both believe that they lead, so a duty acts by commands.
        """
        self._duties.append(duty)

    async def catch_up(self, timeout: float | None = None) -> None:
        """Return once `machine` holds every write that was acknowledged before this call."""
        server, seconds = self._on_own_loop(), timeout or self._timeout
        try:
            async with asyncio.timeout(seconds) as limit:
                await server.applied(await self._client.read_index())
        except TimeoutError:
            if not limit.expired():
                raise
            raise ClusterTimeoutError(
                f"{self.id} could not catch up with a leader and its majority in {seconds:g} s."
            ) from None

    async def start(self) -> None:
        """Recover from the data directory, and listen. It does not wait for an election."""
        if self._server is not None:
            raise RuntimeError("A node runs once. Make another, around a fresh state machine.")
        with contextlib.ExitStack() as on_error:
            disk = on_error.enter_context(FileDisk(self._setup.data))
            claimed = on_error.enter_context(bind(self.address))
            self.address = join_address(split_address(self.address)[0], claimed.getsockname()[1])
            replica, identity = await self._recover_in_thread(disk)
            own_address = replica.addresses().get(self.id, self.address)
            check_address(own_address, has_tls=self._setup.certs is not None)
            self._server = Server(
                replica, self._machine, identity, claimed, self._setup, self._duties
            )
            self._resources = on_error.pop_all()
        self._client = OwnClient(
            self._server.reception,
            own_address,
            self._machine.kind,
            self._setup.certs,
            self._timeout,
        )
        self._closing = asyncio.create_task(self._close_when_stopped(self._server))

    async def stop(self) -> None:
        """Hand over leadership, and release the port and the data directory."""
        if self._server is not None and self._closing is not None:
            server = self._on_own_loop()
            try:
                await server.hand_over()
            finally:
                server.driver.stop()
            await asyncio.shield(self._closing)

    async def wait_stopped(self) -> None:
        """Return after `stop`, or raise `StoppedError` if a failing disk or the like came first."""
        stopped = self._on_own_loop().driver.stopped
        assert self._closing is not None
        await asyncio.shield(self._closing)
        if error := stopped.result():
            raise error

    def _adapt(self, machine: object) -> StateMachine:
        if isinstance(machine, StateMachine):
            return machine
        if not isinstance(machine, Replicated):
            raise TypeError(f"A node needs a StateMachine or Replicated instance, not {machine!r}.")
        adapter = state_machine_of(machine)
        self._remote = Remote(type(machine), lambda: self.client)
        route_calls(machine, self._remote)
        return adapter

    def _started(self) -> Server:
        if self._server is None:
            raise RuntimeError("The node has not started. Use it in `async with` or `with`.")
        return self._server

    def _on_own_loop(self) -> Server:
        if self.driver.stopped.get_loop() is not asyncio.get_running_loop():
            raise RuntimeError("The node runs on another event loop. Use `async with` to await it.")
        return self._started()

    async def _recover_in_thread(self, disk: FileDisk) -> tuple[Replica[OnReply], Identity]:
        arguments = disk, self._machine, self.address, self._pacer
        recovery = asyncio.ensure_future(asyncio.to_thread(self._setup.recover, *arguments))
        try:
            return await asyncio.shield(recovery)
        except asyncio.CancelledError:
            # The directory must stay locked for as long as the thread may write to it.
            self._pacer.is_stopping = True
            await asyncio.gather(recovery, return_exceptions=True)
            raise

    async def _close_when_stopped(self, server: Server) -> None:
        with self._resources:
            try:
                await asyncio.shield(server.driver.stopped)
            finally:
                self._pacer.is_stopping = True
                await server.close()
                error = server.driver.stopped.result()
                await self._client.close(str(error or f"{self.id} has stopped").rstrip(".") + ".")
