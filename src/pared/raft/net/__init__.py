"""Raft on asyncio: a node on real sockets and disks, and its clients."""

import importlib
from typing import TYPE_CHECKING, Any

from pared.raft.net._addresses import DEFAULT_ADDRESS, is_loopback, join_address, split_address
from pared.raft.net._client import AsyncClient
from pared.raft.net._errors import ClusterTimeoutError, CommandError, RefusedError
from pared.raft.net._loop_thread import LoopThread
from pared.raft.net._node import Node
from pared.raft.net._remote import connect
from pared.raft.net._server_status import server_status
from pared.raft.net._wire import MAX_COMMAND_BYTES
from pared.raft.replica import Status, StoppedError

if TYPE_CHECKING:
    from pared.raft.net._certificates import make_certificates
    from pared.raft.net._metrics import NodeCollector

__all__ = [
    "DEFAULT_ADDRESS",
    "MAX_COMMAND_BYTES",
    "AsyncClient",
    "ClusterTimeoutError",
    "CommandError",
    "LoopThread",
    "Node",
    "NodeCollector",
    "RefusedError",
    "Status",
    "StoppedError",
    "connect",
    "is_loopback",
    "join_address",
    "make_certificates",
    "server_status",
    "split_address",
]

# Their libraries take longer to import than a client takes to do its work.
_LAZY = {"make_certificates": "_certificates", "NodeCollector": "_metrics"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
