"""Sets that have the same order on every server. A plain one's depends on its process and past."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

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
        raise TypeError(
            f"A set of {type(item).__qualname__} has another order on each server. Make that a "
            "frozen dataclass, or keep them as the keys of a dict."
        )
    return repr(item), []
