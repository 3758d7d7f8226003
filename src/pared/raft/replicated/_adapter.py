"""A `Replicated` instance behind the interface of a state machine."""

import inspect
from collections import deque
from collections.abc import Iterator
from typing import Any

import msgspec

from pared.raft._machine import StateMachine
from pared.raft.replicated._calls import FORMAT_VERSION, Calls
from pared.raft.replicated._classes import Classes
from pared.raft.replicated._replicated import (
    Call,
    Replicated,
    defaultdict_refusal,
    is_routed,
    kind_of,
    marked_methods,
    route_calls,
)
from pared.raft.replicated._values import Packer, Unpacker

_PIECE_BYTES = 1 << 20


class _Snapshot(msgspec.Struct, array_like=True):
    version: int
    initial_names: list[str]
    attributes: Any


def state_machine_of(instance: Replicated) -> StateMachine:
    """Return a state machine that works on the attributes of `instance`."""
    return _Adapter(instance)


class _Adapter(StateMachine):
    """Three objects share the attributes: the user's, one for commands and one for queries."""

    def __init__(self, instance: Replicated) -> None:
        cls = type(instance)
        if is_routed(instance):
            raise ValueError(f"This {cls.__name__} belongs to a node. Make one for each.")
        self.kind = kind_of(cls)
        self._calls = Calls(cls)
        self._commands = marked_methods(cls, is_command=True)
        self._queries = marked_methods(cls, is_command=False)
        self._instance = instance
        self._writer, self._reader = Replicated.__new__(cls), Replicated.__new__(cls)
        route_calls(self._reader, self._call_from_query)

        packer = Packer(self._calls.classes, root=instance)
        self._initial = packer.pack(_changeable_members(cls, self._calls.classes) | vars(instance))
        if packer.has_defaultdict:
            raise defaultdict_refusal(f"{cls.__name__} holds")
        self._adopt(self._unpack(self._initial))
        self._initial_names = [*vars(instance)]

    def apply(self, command: bytes) -> bytes:
        return self._calls.run(self._commands, self._writer, command)

    def query(self, query: bytes) -> bytes:
        return self._calls.run(self._queries, self._reader, query)

    def snapshot(self) -> Iterator[bytes]:
        attributes = Packer(self._calls.classes, root=self._writer).pack(vars(self._writer))
        return _pieces(_Snapshot(FORMAT_VERSION, self._initial_names, attributes))

    def restore(self, pieces: Iterator[bytes]) -> None:
        snapshot = msgspec.msgpack.decode(b"".join(pieces), type=_Snapshot)
        if snapshot.version != FORMAT_VERSION:
            raise ValueError(f"The snapshot has format {snapshot.version}. Upgrade pared.")
        # Attributes that the class has gained since start as its constructor makes them.
        gained = {
            name: value
            for name, value in self._unpack(self._initial).items()
            if name not in snapshot.initial_names
        }
        self._adopt(gained | self._unpack(snapshot.attributes))

    def _unpack(self, tree: Any) -> Any:
        return Unpacker(self._calls.classes, root=self._writer, sorts_sets=True).unpack(tree)

    def _adopt(self, attributes: dict[str, Any]) -> None:
        for twin in self._instance, self._writer, self._reader:
            object.__setattr__(twin, "__dict__", attributes)

    def _call_from_query(self, call: Call) -> Any:
        if call.is_command:
            raise TypeError(f"A query cannot call the command {call.method.__name__!r}.")
        return call.method(self._reader, *call.args, **call.kwargs)


def _changeable_members(cls: type[Replicated], classes: Classes) -> dict[str, Any]:
    """Return what the class's body holds that a command could change in place, unseen."""
    return {
        name: value
        for name, value in inspect.getmembers(cls)
        if (isinstance(value, list | dict | set | deque) or type(value) in classes)
        and not name.startswith("__")
    }


def _pieces(snapshot: _Snapshot) -> Iterator[bytes]:
    encoded = msgspec.msgpack.encode(snapshot)
    for start in range(0, len(encoded), _PIECE_BYTES):
        yield encoded[start : start + _PIECE_BYTES]
