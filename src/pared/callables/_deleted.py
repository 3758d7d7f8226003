"""The counterpart of `= delete`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast, get_origin

from pared.callables._declarations import refusal, signature_text
from pared.callables._overloaded import Overloaded
from pared.callables._specialisations import delete_specialisation

_Declared = TypeVar("_Declared")


def deleted(declared: _Declared) -> _Declared:
    """Forbid a function, method or property, or one specialisation of a generic class.

    Using it raises a `TypeError` that names its signature and where it was declared.

    Examples
    --------
    >>> class Account:
    ...     @deleted
    ...     def __iadd__(self, amount: float): ...
    >>> account = Account()
    >>> account += 0.1
    Traceback (most recent call last):
    TypeError: Account.__iadd__(self, amount: float) is deleted (declared at ...)

    >>> from typing import Generic, TypeVar
    >>> class Box(Generic[TypeVar("T")]): ...
    >>> _ = deleted(Box[float])
    >>> Box[float]()
    Traceback (most recent call last):
    TypeError: Box[float] is deleted (declared ...)
    """
    return cast(_Declared, _stand_in(declared))


def _stand_in(declared: Any) -> object:
    if get_origin(declared):
        return delete_specialisation(declared)
    if isinstance(declared, (classmethod, staticmethod)):
        return type(declared)(deleted(declared.__func__))
    if isinstance(declared, property) and not (declared.fset or declared.fdel):
        return property(deleted(declared.fget))
    if isinstance(declared, (Overloaded, property, functools.cached_property)):
        raise TypeError("put @deleted directly above the `def`, below its other decorators")
    if not (callable(declared) and inspect.isroutine(declared)):
        raise TypeError(
            "deleted takes a function, a method or a specialisation such as Box[float], "
            f"not {declared!r}. To forbid a class, delete its __init__."
        )
    return _refuser(declared)


def _refuser(function: Callable[..., Any]) -> Callable[..., NoReturn]:
    # Never async, so that the call is refused and not just the `await`.
    @functools.wraps(function)
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        # Its own name, which an overload declared as `def _` is given later.
        raise refusal(signature_text(refuse), function)

    return refuse
