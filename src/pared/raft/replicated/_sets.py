"""Sets that have the same order on every server. A plain one's depends on its process and past."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pared.raft.replicated._classes import attributes_of

Class = TypeVar("Class", bound=type)

_FLAT = {type(None), bool, int, float, str, bytes}
_COMBINING = (
    *("copy", "union", "intersection", "difference", "symmetric_difference"),
    *(f"__{side}{name}__" for side in ("", "r") for name in ("or", "and", "sub", "xor")),
)


def _closed(cls: Class) -> Class:
    """Make the methods that return a new set return one of this class."""

    def closed(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *sets: made if (made := method(*sets)) is NotImplemented else cls(made)

    for name in _COMBINING:
        setattr(cls, name, closed(getattr(cls, name)))
    return cls


@_closed
class SortedSet(set[Any]):
    def __iter__(self) -> Iterator[Any]:
        items = [*super().__iter__()]
        return iter(sorted(items, key=_key_for(items)))

    def pop(self) -> Any:
        if not self:
            raise KeyError("pop from an empty set")
        items = [*super().__iter__()]
        self.remove(first := min(items, key=_key_for(items)))
        return first

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"


@_closed
class SortedFrozenset(frozenset[Any]):
    def __iter__(self) -> Iterator[Any]:
        items = [*super().__iter__()]
        return iter(sorted(items, key=_key_for(items)))


def _key_for(items: list[Any]) -> Callable[[Any], Any] | None:
    return None if {*map(type, items)} in ({int}, {str}, {bytes}) else _rank


def _rank(item: object) -> tuple[str, list[Any]]:
    """Unlike `<`, this orders any two values, and frozensets and NaN too."""
    if isinstance(item, tuple):
        return "(", [*map(_rank, item)]
    if isinstance(item, frozenset):
        return "{", sorted(map(_rank, item))
    if type(item).__repr__ is object.__repr__:
        # Its own repr shows an address. Attributes that hold objects might lead back to it.
        attributes = sorted(attributes_of(item).items())
        return type(item).__qualname__, [_rank(it) for it in attributes if type(it[1]) in _FLAT]
    return repr(item), []
