"""Asking one server about itself, with no search for a leader."""

import asyncio

from pared.raft.net import _tls
from pared.raft.net._connection import dial
from pared.raft.net._errors import ClusterTimeoutError
from pared.raft.net._inquiries import expect
from pared.raft.net._tls import Certs
from pared.raft.net._wire import PROTOCOL_VERSION, Ask, Hello, Report, Reported, Tell, decode_tell
from pared.raft.replica import Status


async def server_status(address: str, certs: Certs = None, timeout: float = 2.0) -> Status:
    """Return one server's own view, whether or not it leads."""
    replies: asyncio.Queue[Tell | None] = asyncio.Queue()
    tls = _tls.context(certs, "client", accepts=False)
    try:
        async with asyncio.timeout(timeout):
            connection, _ = await dial(address, tls, Hello(PROTOCOL_VERSION, kind=None))
            try:
                connection.listen(decode_tell, replies.put_nowait, lambda: replies.put_nowait(None))
                connection.send(Ask(0, Report(must_lead=False)))
                tell = await replies.get()
            finally:
                connection.close()
    except TimeoutError:
        raise ClusterTimeoutError(f"{address} did not answer in {timeout:g} s.") from None
    if tell is None:
        raise ConnectionError(f"{address} hung up.")
    return expect(tell.reply, Reported).status
