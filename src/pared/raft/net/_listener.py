"""Accepting connections, and keeping their number and their buffers within limits."""

import asyncio
import contextlib
import resource
import socket
import ssl
from functools import partial

from pared.raft.net._addresses import split_address
from pared.raft.net._complaints import Complaints
from pared.raft.net._connection import Connection
from pared.raft.net._identity import Identity
from pared.raft.net._peers import Peers
from pared.raft.net._reception import Reception
from pared.raft.net._wire import MAX_COMMAND_BYTES, Hello, Welcome, decode_ask

MAX_CLIENTS = 10_000
MAX_GREETINGS = 128
GREETING_SECONDS = 5.0
MAX_CLIENT_BUFFER_BYTES = 512 << 20  # Of all clients together, unparsed or unsent.

_RESERVED_FILES = 2 * MAX_GREETINGS + 128  # A node that cannot open its next segment stops.
_AUDIT_TICKS = 25
_ENVELOPE_BYTES = 1024
_BACKLOG = 4096


def bind(address: str) -> socket.socket:
    """Claim an address. Connections are refused until a `Listener` takes the socket."""
    try:
        [(family, kind, protocol, _, place), *_] = socket.getaddrinfo(
            *split_address(address), type=socket.SOCK_STREAM
        )
        with contextlib.ExitStack() as on_error:
            claimed = on_error.enter_context(socket.socket(family, kind, protocol))
            claimed.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
            # Accepted sockets inherit this, so a client that vanished gives up its place.
            claimed.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            claimed.bind(place)
            on_error.pop_all()
    except OSError as error:
        error.filename = address
        raise
    return claimed


class Listener:
    def __init__(
        self,
        claimed: socket.socket,
        tls: ssl.SSLContext | None,
        identity: Identity,
        peers: Peers,
        reception: Reception,
        max_request_bytes: int,
    ) -> None:
        self._socket = claimed
        self._tls = tls
        self._identity = identity
        self._peers = peers
        self._reception = reception
        self._max_frame_bytes = max(max_request_bytes, MAX_COMMAND_BYTES) + _ENVELOPE_BYTES
        self._max_clients = _affordable_clients()
        self._greetings: dict[asyncio.Task[None], None] = {}  # Oldest first.
        self.clients: set[Connection] = set()
        self._complaints = Complaints()
        self._ticks = 0
        claimed.setblocking(False)
        claimed.listen(_BACKLOG)
        self._accepting = asyncio.create_task(self._accept())

    def tick(self) -> None:
        """Hang up on the clients that hold the most memory, while together they hold too much."""
        self._ticks += 1
        if self._ticks % _AUDIT_TICKS:
            return
        sizes = {client: size for client in self.clients if (size := client.buffered_bytes)}
        excess_bytes = sum(sizes.values()) - MAX_CLIENT_BUFFER_BYTES
        for client in sorted(sizes, key=sizes.__getitem__, reverse=True):
            if excess_bytes <= 0:
                return
            self._complaints.add("Hung up on a client that neither reads nor ends its request.")
            excess_bytes -= sizes[client]
            client.close()

    async def close(self) -> None:
        self._accepting.cancel()
        await asyncio.wait([self._accepting])  # Meanwhile the last greeting takes over its socket.
        tasks = [*self._greetings]
        for task in tasks:
            task.cancel()
        for client in self.clients:
            client.close()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._socket.close()

    async def _accept(self) -> None:
        while True:
            if len(self._greetings) >= MAX_GREETINGS:
                await self._make_room()
            try:
                accepted, _ = self._socket.accept()
            except BlockingIOError:
                await _readable(self._socket)
                continue
            except OSError as error:
                self._complaints.add(f"Cannot accept a connection: {error}.")
                await asyncio.sleep(0.1)
                continue
            task = asyncio.create_task(self._greet(accepted))
            self._greetings[task] = None
            task.add_done_callback(self._greetings.pop)
            await asyncio.sleep(0)  # A full queue of connections must not hold up the loop.

    async def _make_room(self) -> None:
        """Give those who are greeting a moment, and then keep the silent from barring the door."""
        done, _ = await asyncio.wait(self._greetings, timeout=0.1, return_when="FIRST_COMPLETED")
        if not done:
            for task in list(self._greetings)[: MAX_GREETINGS // 2]:
                task.cancel()
            await asyncio.wait(self._greetings, return_when="FIRST_COMPLETED")

    async def _greet(self, accepted: socket.socket) -> None:
        # Under TLS, uvloop returns a protocol of its own in place of this one.
        loop, connection = asyncio.get_running_loop(), Connection(Hello)
        with contextlib.suppress(OSError), contextlib.ExitStack() as unless_admitted:
            async with asyncio.timeout(GREETING_SECONDS):
                await loop.connect_accepted_socket(lambda: connection, accepted, ssl=self._tls)
                unless_admitted.callback(connection.close)
                hello = await connection.greeting
            if hello is not None and self._admit(connection, hello):
                unless_admitted.pop_all()

    def _admit(self, connection: Connection, hello: Hello) -> bool:
        if hello.sender is None and len(self.clients) >= self._max_clients:
            refusal: str | None = f"it has {self._max_clients:,} clients, which is its limit."
        else:
            refusal = self._identity.admit(hello, connection.certificate)
        connection.send(Welcome(self._identity.me, refusal))
        if refusal is not None:
            self._complaints.add(f"{self._identity.me.id} refused a connection: {refusal}")
        elif hello.sender is not None:
            self._peers.add(connection, hello.sender, hello.address)
        else:
            self.clients.add(connection)
            connection.holds_back = True
            serve, leave = (
                partial(self._reception.serve, connection),
                partial(self._leave, connection),
            )
            connection.listen(decode_ask, serve, leave, self._max_frame_bytes)
        return refusal is None

    def _leave(self, client: Connection) -> None:
        self.clients.remove(client)
        self._reception.forget(client)


async def _readable(listening: socket.socket) -> None:
    """The loop's own `sock_accept` drops a socket that arrives just as it is cancelled."""
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listening.fileno(), is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(listening.fileno())


def _affordable_clients() -> int:
    max_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if max_files == resource.RLIM_INFINITY:
        return MAX_CLIENTS
    return min(MAX_CLIENTS, max(max_files - _RESERVED_FILES, max_files // 4))
