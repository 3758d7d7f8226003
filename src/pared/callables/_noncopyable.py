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
    forbid_copies(cls, "@noncopyable")
    return cls


def forbid_copies(cls: type, decorator: str) -> None:
    """Delete every way to copy an instance, on behalf of the decorator that errors will name."""
    if not isinstance(cls, type):
        raise TypeError(f"{decorator} goes on a class, not on {cls!r}")
    reason = f"{cls.__name__} is {decorator}, so it cannot be copied or pickled"

    def refuser(signature: str) -> Callable[..., NoReturn]:
        def refuse(self: object, *arguments: object) -> NoReturn:
            raise refusal(signature, cls, reason)

        return refuse

    for name, parameters in _WAYS_TO_COPY.items():
        setattr(cls, name, refuser(f"{cls.__qualname__}.{name}({parameters})"))
