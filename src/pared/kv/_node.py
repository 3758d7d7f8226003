"""A server of the store, inside the user's program."""

import os
from collections.abc import Mapping
from typing import TypedDict, Unpack

from pared.kv._expiry import keep_time
from pared.kv._machine import Store
from pared.raft import Node, Settings


class _Options(TypedDict, total=False):
    id: str
    listen: str | None
    peers: Mapping[str, str] | None
    join: bool
    certs: str | os.PathLike[str] | None
    settings: Settings | None
    timeout: float


class StoreNode(Node[Store]):
    """A `pared.raft.Node` that holds the store, as `pared kv serve` does, with a node's options.

    Examples
    --------
    >>> from pared.kv import Client
    >>> with StoreNode("data", listen="127.0.0.1:0") as node, Client(node.address) as kv:
    ...     kv.increment("visits")
    1
    """

    def __init__(self, data: str | os.PathLike[str], **options: Unpack[_Options]) -> None:
        super().__init__(Store(), data, **options)
        keep_time(self)
