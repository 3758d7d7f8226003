"""Connections between servers. Each carries messages both ways, and may lose any of them."""

import asyncio
import ssl
from collections import deque
from functools import partial

import msgspec

from pared.raft.core import Message, Peer
from pared.raft.net._complaints import Complaints
from pared.raft.net._connection import Connection, dial, trouble_with
from pared.raft.net._driver import Driver
from pared.raft.net._errors import RefusedError
from pared.raft.net._identity import Identity

# Well within an election timeout, so that a restarted server hears its leader in time.
REDIAL_SECONDS = 0.05
DIAL_SECONDS = 2.0
MAX_MESSAGES_WHILE_DIALLING = 8
MAX_UNSENT_BYTES = 64 << 20

# TCP takes minutes to give up on a machine that has vanished, or to notice that it is back.
MAX_SILENT_TICKS = 500

_decode = msgspec.msgpack.Decoder(Message).decode


class Peers:
    def __init__(self, driver: Driver, identity: Identity, tls: ssl.SSLContext | None) -> None:
        self._driver = driver
        self._identity = identity
        self._tls = tls
        self._connections: dict[Connection, Peer] = {}
        self._routes: dict[Peer, Connection] = {}  # The newest to each.
        self._dialled: dict[tuple[str, str], Connection] = {}  # By id and address.
        self._dialling: dict[tuple[str, str], tuple[asyncio.Task[None], deque[Message]]] = {}
        self._complaints = Complaints()
        self.announced: dict[Connection, str] = {}  # Where those who dialled us say they listen.

    def send(self, message: Message) -> None:
        connection = self._routes.get(message.recipient) or self._by_address(message)
        if connection is not None and connection.buffered_bytes < MAX_UNSENT_BYTES:
            connection.send(message)

    def add(self, connection: Connection, peer: Peer, address: str | None = None) -> None:
        if address is not None:
            self.announced[connection] = address
        self._connections[connection] = peer
        self._routes[peer] = connection
        connection.after_frames = self._driver.flush
        connection.listen(_decode, self._driver.replica.receive, partial(self._remove, connection))

    def tick(self) -> None:
        for connection in self._connections:
            connection.silent_ticks += 1
            if connection.silent_ticks == MAX_SILENT_TICKS:
                connection.close()

    async def close(self) -> None:
        tasks = [task for task, _ in self._dialling.values()]
        for task in tasks:
            task.cancel()
        for connection in self._connections:
            connection.close()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _by_address(self, message: Message) -> Connection | None:
        """Reach a newcomer, a server that lost its disk, or one that we have no connection to."""
        id = message.recipient.id
        address = self._driver.replica.addresses().get(id)
        if address is None:
            return None
        if connection := self._dialled.get((id, address)):
            return connection
        if (id, address) not in self._dialling:
            task = asyncio.create_task(self._dial(id, address))
            self._dialling[id, address] = task, deque(maxlen=MAX_MESSAGES_WHILE_DIALLING)
        self._dialling[id, address][1].append(message)
        return None

    async def _dial(self, id: str, address: str) -> None:
        try:
            async with asyncio.timeout(DIAL_SECONDS):
                connection, welcome = await dial(address, self._tls, self._identity.hello(id))
        except (OSError, RefusedError) as error:
            self._complaints.add(f"Cannot reach {id}: {trouble_with(address, error)}.")
            await asyncio.sleep(REDIAL_SECONDS)
            del self._dialling[id, address]
            return
        self._dialled[id, address] = connection
        self.add(connection, welcome.server)
        for message in self._dialling.pop((id, address))[1]:
            connection.send(message)

    def _remove(self, connection: Connection) -> None:
        peer = self._connections.pop(connection)
        self.announced.pop(connection, None)
        self._routes = {each: route for route, each in self._connections.items()}
        self._dialled = {key: it for key, it in self._dialled.items() if it is not connection}
        if peer not in self._routes:
            self._driver.connection_closed(peer.id)
