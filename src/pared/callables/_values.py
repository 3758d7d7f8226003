"""What "by value" and "by reference" mean, for `bind` and `capture` alike."""

import copy
from dataclasses import dataclass
from types import FunctionType, MethodType, ModuleType, NoneType
from typing import Any, Generic, Self, TypeVar

_T_co = TypeVar("_T_co", covariant=True)

# `deepcopy` would return these as they are too, but slowly.
_IMMUTABLE = {NoneType, bool, int, float, complex, str, bytes, FunctionType}
# A method is a reference to its object, a module is one of a kind, and a bare object is a sentinel.
_IDENTITIES = {MethodType, ModuleType, object}
_NEVER_COPIED = frozenset[type](_IMMUTABLE | _IDENTITIES)


@dataclass(frozen=True, eq=False)
class ref(Generic[_T_co]):
    """Mark an object that `bind` or `capture` should share instead of copying.

    Examples
    --------
    >>> from pared.callables import _1, bind
    >>> seen = []
    >>> bind(list.append, ref(seen), _1)("a")
    >>> seen
    ['a']
    """

    value: _T_co

    def __repr__(self) -> str:
        return f"ref({self.value!r})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # A bind reads `value` as it is loaded, which in a cycle is before any state is set.
        return ref, (self.value,)


def referent(value: object) -> Any:
    """Return what a `ref` refers to, and anything else as it is."""
    while isinstance(value, ref):
        value = value.value
    return value


def copied(value: object, name: str | int) -> Any:
    """Return a deep copy. `name` is the variable, keyword or position for an error to point at."""
    if type(value) in _NEVER_COPIED:
        return value
    try:
        return copy.deepcopy(value)
    except Exception as error:  # Locks, sockets and the like each refuse in their own way.
        which = f"argument {name}" if isinstance(name, int) else repr(name)
        raise TypeError(
            f"cannot copy {which}, of type {type(value).__name__}: {error}. "
            "Use ref() to share it instead."
        ) from error
