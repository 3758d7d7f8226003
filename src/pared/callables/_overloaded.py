"""Several functions under one name, chosen by the types of the arguments."""

import abc
import functools
import inspect
from collections.abc import Callable, Iterable
from types import MethodType
from typing import Any, Generic, TypeVar, cast

from pared.callables._declarations import place_of, signature_text
from pared.callables._resolution import beats, fits

_R = TypeVar("_R")

MAX_CACHED_CHOICES = 1024


def overloaded(function: Callable[..., _R]) -> "Overloaded[_R]":
    """Start a set of overloads, which `register` adds to.

    A call goes to the overload whose annotations fit the types of its arguments most closely.
    A deleted overload takes part like any other, and refuses the calls that it wins.

    Examples
    --------
    >>> from pared.callables import deleted
    >>> @overloaded
    ... def fetch(id: int):
    ...     return f"row {id}"
    >>> @fetch.register
    ... @deleted
    ... def _(id: bool): ...
    >>> fetch(5)
    'row 5'
    >>> fetch(True)
    Traceback (most recent call last):
    TypeError: fetch(id: bool) is deleted (declared at ...)
    """
    return Overloaded([function])


class Overloaded(Generic[_R]):
    """What `overloaded` returns: a function, or a method, with several bodies."""

    __name__: str
    __qualname__: str

    def __init__(self, declarations: list[Any]) -> None:
        kind, first = _taken_apart(declarations[0])
        functools.update_wrapper(self, first, updated=())
        self._kind = kind
        self._declarations = declarations
        self._owner: type | None = None
        self._choice = functools.lru_cache(MAX_CACHED_CHOICES)(self._choose)

    def register(self, function: Callable[..., Any]) -> "Overloaded[_R]":
        """Add an overload, named `_` or like the set, and return the set.

        It replaces one with the same parameters. The overloads of a finished class stay as they
        are: a subclass gets a set of its own.
        """
        kind, plain = _taken_apart(function)
        if kind is not self._kind:
            raise TypeError(
                f"the overloads of {self.__qualname__} must be all class methods, "
                "all static methods, or neither"
            )
        kept = [each for each in self._declarations if _parameters(each) != _parameters(function)]
        if self._owner is not None:
            if plain.__name__ != self.__name__:
                raise TypeError(
                    f"to extend {self.__qualname__} in a subclass, name the overload "
                    f"{self.__name__}, not {plain.__name__}"
                )
            return Overloaded([function, *kept])
        if plain.__name__ == "_":
            plain.__qualname__ = self.__qualname__
        self._declarations = [*kept, function]
        self._choice.cache_clear()
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> _R:
        # `__class__` lets a proxy pass for its object. The token changes when an ABC gains a class.
        kinds = tuple([each.__class__ for each in args])
        keywords = tuple([(n, each.__class__) for n, each in kwargs.items()]) if kwargs else ()
        return self._choice(kinds, keywords, abc.get_cache_token())(*args, **kwargs)

    def _choose(
        self, args: tuple[type, ...], keywords: tuple[tuple[str, type], ...], _token: object
    ) -> Callable[..., _R]:
        # A method may name its own class, even one that is not at the top of a module.
        classes = {cls.__name__: cls for cls in self._owner.__mro__[::-1]} if self._owner else {}
        functions = [_taken_apart(each)[1] for each in self._declarations]
        found = {each: fits(each, args, dict(keywords), classes) for each in functions}
        viable = {each: fit for each, fit in found.items() if fit is not None}
        best = [each for each in viable if not any(beats(f, viable[each]) for f in viable.values())]
        if len(best) == 1:
            return best[0]
        given = [kind.__name__ for kind in args] + [f"{n}={kind.__name__}" for n, kind in keywords]
        call = f"{self.__qualname__}({', '.join(given)})"
        if best:
            raise TypeError(f"{call} is ambiguous between:{_listed(best)}")
        hint = f"\nAdd others with @{self.__name__}.register." if len(functions) == 1 else ""
        raise TypeError(f"{call} matches no overload of:{_listed(functions)}{hint}")

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner = owner

    def __get__(self, instance: object, owner: type | None = None) -> "Overloaded[_R]":
        if self._kind is classmethod:
            instance = owner or type(instance)
        if instance is None or self._kind is staticmethod:
            return self
        # A method passes on its function's attributes, so it has the same interface.
        return cast("Overloaded[_R]", MethodType(self, instance))

    def __reduce__(self) -> str:
        return self.__qualname__  # By name, as a function is.

    def __repr__(self) -> str:
        return f"<overloaded function {self.__qualname__}>"


def _taken_apart(declared: Any) -> tuple[type | None, Callable[..., Any]]:
    """Return `classmethod`, `staticmethod` or None, and the plain function."""
    if isinstance(declared, (classmethod, staticmethod)):
        return type(declared), declared.__func__
    if isinstance(declared, type) or not callable(declared):
        raise TypeError(f"an overload is a function with annotated parameters, not {declared!r}")
    return None, declared


def _parameters(declared: object) -> list[tuple[object, ...]]:
    parameters = inspect.signature(_taken_apart(declared)[1]).parameters.values()
    return [(each.name, each.kind, each.annotation) for each in parameters]


def _listed(functions: Iterable[Callable[..., Any]]) -> str:
    return "".join(f"\n  {signature_text(each)}, declared {place_of(each)}" for each in functions)
