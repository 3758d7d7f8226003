"""Python values as MessagePack and back, exactly, and without running the user's code.

A scalar stands for itself. Anything else is a list of a tag and its parts. A restored server must
behave like one that never stopped, so types, order and shared references are all kept.
"""

import datetime
import decimal
import enum
import itertools
import uuid
import zoneinfo
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from pared.raft.replicated._classes import Classes, attributes_of
from pared.raft.replicated._sets import SortedFrozenset, SortedSet

MAX_DEPTH = 100

_SCALARS = {type(None), bool, float, str, bytes}
_MIN_INT, _MAX_INT = -(1 << 63), (1 << 64) - 1
_PLAIN_SETS: dict[type, type] = {SortedSet: set, SortedFrozenset: frozenset}
_MAPPINGS: dict[str, Any] = {cls.__name__: cls for cls in (dict, Counter, OrderedDict)}
_FACTORIES: dict[str, Any] = {
    cls.__name__: cls for cls in (int, float, str, list, set, deque, *_MAPPINGS.values())
}

# Values that cannot change: how to take each apart, and how to put it together.
_ATOMS: dict[type, tuple[Callable[[Any], Collection[Any]], Callable[..., Any]]] = {
    int: (lambda it: [hex(it)], lambda digits: int(digits, 16)),
    tuple: (lambda it: it, lambda *items: items),
    frozenset: (lambda it: it, lambda *items: frozenset(items)),
    decimal.Decimal: (lambda it: [str(it)], decimal.Decimal),
    uuid.UUID: (lambda it: [it.hex], uuid.UUID),
    datetime.date: (lambda it: [it.toordinal()], datetime.date.fromordinal),
    datetime.datetime: (lambda it: [it.date(), it.timetz()], datetime.datetime.combine),
    datetime.time: (
        lambda it: [it.hour, it.minute, it.second, it.microsecond, it.tzinfo, it.fold],
        lambda *parts: datetime.time(*parts[:-1], fold=parts[-1]),
    ),
    datetime.timedelta: (lambda it: [it.days, it.seconds, it.microseconds], datetime.timedelta),
    datetime.timezone: (lambda it: it.__getinitargs__(), datetime.timezone),
    zoneinfo.ZoneInfo: (lambda it: [it.key], zoneinfo.ZoneInfo),
}
_BUILDERS = {cls.__name__: build for cls, (_, build) in _ATOMS.items()}


class Packer:
    """Makes a tree that shares nothing changeable with the value. `root` is only referred to."""

    def __init__(self, classes: Classes, root: object = None) -> None:
        self._classes = classes
        self._numbers = {id(root): 0}
        self.has_defaultdict = False

    def pack(self, value: Any, depth: int = 0) -> Any:
        cls = type(value)
        if cls in _SCALARS or (cls is int and _MIN_INT <= value <= _MAX_INT):
            return value
        if depth >= MAX_DEPTH:
            raise ValueError(f"A value is nested more than {MAX_DEPTH} deep. Flatten it.")
        if id(value) in self._numbers:
            return ["same", self._numbers[id(value)], []]
        tag, detail, parts = self._take_apart(value, cls)
        return [tag, detail, self.pack_all(parts, depth + 1)]

    def pack_all(self, values: Collection[Any], depth: int = 0) -> list[Any]:
        if _SCALARS.issuperset(map(type, values)):
            return list(values)
        return [self.pack(value, depth) for value in values]

    def _take_apart(self, value: Any, cls: type) -> tuple[str, Any, Collection[Any]]:
        original = value
        if cls in _PLAIN_SETS:  # Copying spares the sorting.
            cls = _PLAIN_SETS[cls]
            value = cls(value)
        if cls in _ATOMS:
            return "atom", cls.__name__, _ATOMS[cls][0](value)
        is_known = cls in self._classes
        if is_known and isinstance(value, enum.Enum):
            return "enum", cls.__qualname__, [value.value]
        if is_known and isinstance(value, tuple):
            return "namedtuple", cls.__qualname__, value
        if is_known and isinstance(value, Exception):
            return "error", cls.__qualname__, [value.args, *_flatten(vars(value))]
        self._numbers[id(original)] = len(self._numbers)
        if is_known:
            return "object", cls.__qualname__, _flatten(attributes_of(value))
        if cls in (list, set, deque):
            return cls.__name__, getattr(value, "maxlen", None), value
        if cls in _MAPPINGS.values():
            return "mapping", cls.__name__, _flatten(value)
        if cls is defaultdict and value.default_factory in _FACTORIES.values():
            self.has_defaultdict = True
            return "defaultdict", value.default_factory.__name__, _flatten(value)
        raise TypeError(
            f"A {cls.__qualname__} cannot be replicated. Use Python's own numbers, text, dates and "
            f"containers, or a dataclass at the top of {self._classes.owner}'s module."
        )


class Unpacker:
    """The inverse of `Packer`. It raises some ordinary exception at a tree that none made.

    What a command will see needs `sorts_sets`.
    """

    def __init__(self, classes: Classes, root: object = None, *, sorts_sets: bool = False) -> None:
        self._classes = classes
        self._sorts_sets = sorts_sets
        self._numbered = [root]

    def unpack(self, tree: Any, depth: int = 0) -> Any:
        if type(tree) is not list:
            return tree
        if depth > MAX_DEPTH:
            raise ValueError(f"A value is nested more than {MAX_DEPTH} deep.")
        tag, detail, parts = tree
        if tag == "same":
            return self._numbered[detail]
        if tag in ("atom", "enum", "namedtuple", "error"):
            return self._build(tag, detail, self.unpack_all(parts, depth + 1))
        # It is made before its parts, which may refer to it.
        value = self._empty(tag, detail)
        self._numbered.append(value)
        _fill(value, self.unpack_all(parts, depth + 1))
        return value

    def unpack_all(self, trees: list[Any], depth: int = 0) -> list[Any]:
        if list not in map(type, trees):
            return trees
        return [self.unpack(tree, depth) for tree in trees]

    def _build(self, tag: str, name: str, parts: list[Any]) -> Any:
        if tag == "atom" and name == "frozenset" and self._sorts_sets:
            return SortedFrozenset(parts)
        if tag == "atom":
            return _BUILDERS[name](*parts)
        if tag == "enum":
            return self._classes.find(name, enum.Enum)(*parts)
        if tag == "namedtuple":
            return tuple.__new__(self._classes.find(name, tuple), parts)
        cls, (args, *attributes) = self._classes.find(name, Exception), parts
        # A user's constructor need not take the arguments that it passes on.
        error = cls(*args) if cls.__module__ == "builtins" else cls.__new__(cls)
        error.args = args
        vars(error).update(_pairs(attributes))
        return error

    def _empty(self, tag: str, detail: Any) -> Any:
        match tag:
            case "set" if self._sorts_sets:
                return SortedSet()
            case "list" | "set":
                return _FACTORIES[tag]()
            case "deque":
                return deque(maxlen=detail)
            case "mapping":
                return _MAPPINGS[detail]()
            case "defaultdict":
                return defaultdict(_FACTORIES[detail])
            case "object":
                return object.__new__(self._classes.find(detail, object))
        raise ValueError(f"{tag!r} is not a kind of value.")


def _fill(value: Any, parts: list[Any]) -> None:
    if isinstance(value, list | deque):
        value.extend(parts)
    elif isinstance(value, set):
        value.update(parts)
    elif isinstance(value, OrderedDict):
        value.update(_pairs(parts))
    elif isinstance(value, dict):
        dict.update(value, _pairs(parts))  # A Counter's own method would count the pairs.
    else:
        for name, attribute in _pairs(parts):
            object.__setattr__(value, name, attribute)


def _flatten(mapping: Mapping[Any, Any]) -> list[Any]:
    return list(itertools.chain.from_iterable(mapping.items()))


def _pairs(parts: list[Any]) -> Iterator[tuple[Any, Any]]:
    return zip(parts[::2], parts[1::2], strict=True)
