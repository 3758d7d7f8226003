"""A replicated key-value store, with transactions, watches, leases and locks."""

from pared.kv._answers import Entry, Event, Outcome, Page
from pared.kv._async_client import AsyncClient
from pared.kv._client import Client
from pared.kv._errors import (
    LeaseLostError,
    LimitError,
    LockTimeoutError,
    NotANumberError,
    WatchBehindError,
)
from pared.kv._holding import Lease
from pared.kv._lock import Lock
from pared.kv._node import StoreNode
from pared.kv._requests import Delete, Get, Increment, Put, RevisionIs, ValueIs
from pared.kv._watch import AsyncWatch, Watch
from pared.raft import ClusterTimeoutError

__all__ = [
    "AsyncClient",
    "AsyncWatch",
    "Client",
    "ClusterTimeoutError",
    "Delete",
    "Entry",
    "Event",
    "Get",
    "Increment",
    "Lease",
    "LeaseLostError",
    "LimitError",
    "Lock",
    "LockTimeoutError",
    "NotANumberError",
    "Outcome",
    "Page",
    "Put",
    "RevisionIs",
    "StoreNode",
    "ValueIs",
    "Watch",
    "WatchBehindError",
]
