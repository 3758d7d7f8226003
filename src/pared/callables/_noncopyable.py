"""The counterpart of a deleted copy constructor."""

from collections.abc import Callable
from typing import NoReturn, TypeVar

from pared.callables._declarations import refusal

_Class = TypeVar("_Class", bound=type)

# Each is replaced, because `copy` and `pickle` would prefer an inherited one to our others.
_WAYS_TO_COPY = {
    "__copy__": "self",
    "__deepcopy__": "self, memo",
    "__reduce__": "self",
    "__reduce_ex__": "self, protocol",
}


def noncopyable(cls: _Class) -> _Class:
    """Forbid copying and pickling the instances of a class and of its subclasses.

    Examples
    --------
    >>> import copy
    >>> @noncopyable
    ... class Connection: ...
    >>> copy.copy(Connection())
    Traceback (most recent call last):
    TypeError: Connection.__copy__(self) is deleted (declared ...): Connection is @noncopyable...
    """
    if not isinstance(cls, type):
        raise TypeError(f"@noncopyable goes on a class, not on {cls!r}")
    for name, parameters in _WAYS_TO_COPY.items():
        setattr(cls, name, _refuser(cls, f"{cls.__qualname__}.{name}({parameters})"))
    return cls


def _refuser(cls: type, signature: str) -> Callable[..., NoReturn]:
    def refuse(self: object, *arguments: object) -> NoReturn:
        reason = f"{cls.__name__} is @noncopyable, so it cannot be copied or pickled"
        raise refusal(signature, cls, reason)

    return refuse
