"""Which of the user's classes a stored value may name. Nothing is ever imported to find one."""

import builtins
import dataclasses
import enum
import inspect
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from pared.raft.replicated._replicated import Replicated, marked_methods


class Classes:
    """The plain classes of a class's modules, and the records, enums and errors that they import.

    They go by their bare names, so that a module can be moved, or be run as a script.
    """

    def __init__(self, owner: type[Replicated]) -> None:
        self.owner = owner.__name__
        self._by_name: dict[str, type] = {}
        for found in _candidates(owner):
            self._by_name.setdefault(found.__qualname__, found)

    def __contains__(self, cls: type) -> bool:
        return self._by_name.get(cls.__qualname__) is cls

    def find(self, name: str, base: type) -> Any:
        found = self._by_name.get(name)
        if found is None or not issubclass(found, base):
            raise TypeError(
                f"A stored value is a {name}, and {self.owner}'s module has no such class. "
                "Define or import it there."
            )
        return found


def _candidates(owner: type[Replicated]) -> Iterator[type]:
    bases = [base for base in owner.__mro__ if base is not Replicated and base is not object]
    methods = marked_methods(owner, is_command=True) | marked_methods(owner, is_command=False)
    namespaces = [
        *map(vars, bases),
        *(inspect.unwrap(method).__globals__ for method in methods.values()),
        *(vars(sys.modules[base.__module__]) for base in bases if base.__module__ in sys.modules),
    ]
    own_modules = {base.__module__ for base in bases}
    for namespace in namespaces:
        for found in _classes_in(namespace.values()):
            if _is_record(found) or (found.__module__ in own_modules and _is_plain(found)):
                yield found
    yield from filter(_is_record, _classes_in(vars(builtins).values()))


def _classes_in(values: Iterable[object]) -> list[type]:
    return [value for value in values if isinstance(value, type)]


def _is_record(cls: type) -> bool:
    return (
        (dataclasses.is_dataclass(cls) and _is_plain(cls))
        or issubclass(cls, enum.Enum | Exception)
        or (issubclass(cls, tuple) and hasattr(cls, "_fields"))
    )


def _is_plain(cls: type) -> bool:
    """Return whether an instance is nothing but its attributes."""
    return not any("__new__" in vars(base) for base in cls.__mro__ if base is not object)


def attributes_of(value: object) -> dict[str, Any]:
    state: Any = object.__getstate__(value)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}
