"""The counterpart of a deleted `operator new`: objects that live in a `with` block alone."""

import contextlib
from collections.abc import Callable, Iterator
from inspect import Signature
from typing import Any, NoReturn, TypeVar

from pared.callables._declarations import refusal
from pared.callables._noncopyable import forbid_copies
from pared.callables._signatures import published_signature

_Class = TypeVar("_Class", bound=type)

# The ids of the objects whose blocks are running. They may have no room for a flag of their own.
_alive: set[int] = set()


def scoped(cls: _Class) -> _Class:
    """Let the instances of a class, and of its subclasses, live only inside a `with` block.

    `__init__` runs as the block is entered. The class's own `__enter__` and `__exit__`, or their
    async forms, run too if it has them. Any use before or after the block raises a `TypeError`,
    as does copying or pickling.

    Examples
    --------
    >>> @scoped
    ... class Scratch:
    ...     def __init__(self, size):
    ...         self.data = bytearray(size)
    >>> with Scratch(4) as scratch:
    ...     len(scratch.data)
    4
    >>> scratch.data
    Traceback (most recent call last):
    TypeError: Scratch(size) outside a `with` block is deleted (declared ...): 'data' was used ...
    """
    forbid_copies(cls, "@scoped")
    if not isinstance(cls.__new__, _Reserve):  # Or it is scoped by inheritance.
        for name in ("__getattribute__", "__setattr__", "__delattr__"):
            setattr(cls, name, _guarded(getattr(cls, name)))
        cls.__new__ = staticmethod(_Reserve(cls.__new__))  # type: ignore[assignment]
    return cls


class _Reserve:
    """Stands in for `__new__`. It returns no instance, so Python does not call `__init__`."""

    def __init__(self, allocate: Callable[..., Any]) -> None:
        self._allocate = allocate

    def __call__(self, cls: type, /, *args: object, **kwargs: object) -> "_Reservation":
        if not isinstance(cls.__new__, _Reserve):
            raise TypeError(f"{cls.__name__} is @scoped by inheritance, so cannot override __new__")
        return _Reservation(cls, self._lifetime(cls, args, kwargs))

    @contextlib.contextmanager
    def _lifetime(
        self, cls: Any, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> Iterator[object]:
        if self._allocate is not object.__new__:
            instance = self._allocate(cls, *args, **kwargs)
        elif cls.__init__ is object.__init__ and (args or kwargs):
            raise TypeError(f"{cls.__name__}() takes no arguments")
        else:
            instance = object.__new__(cls)
        _alive.add(id(instance))
        try:
            cls.__init__(instance, *args, **kwargs)
            yield instance
        finally:
            _alive.discard(id(instance))


class _Reservation:
    """A call of a scoped class. It is good for one `with` block, and nothing else."""

    __slots__ = ("__block", "__cls", "__unused")

    def __init__(self, cls: type, lifetime: contextlib.AbstractContextManager[Any]) -> None:
        self.__cls = cls
        self.__unused = [lifetime]

    def __enter__(self) -> Any:
        if hasattr(self.__cls, "__aexit__") and not hasattr(self.__cls, "__exit__"):
            raise TypeError(f"{self.__cls.__name__} needs `async with`")
        with contextlib.ExitStack() as block:
            entered = _enter(block, block.enter_context(self.__take()))
            self.__block: Any = block.pop_all()
        return entered

    def __exit__(self, *exception: object) -> Any:
        return self.__block.__exit__(*exception)

    async def __aenter__(self) -> Any:
        async with contextlib.AsyncExitStack() as block:
            instance = block.enter_context(self.__take())
            if hasattr(instance, "__aenter__"):
                instance = await block.enter_async_context(instance)
            elif hasattr(instance, "__aexit__"):
                block.push_async_exit(instance)
            else:
                instance = _enter(block, instance)
            self.__block = block.pop_all()
        return instance

    async def __aexit__(self, *exception: object) -> Any:
        return await self.__block.__aexit__(*exception)

    def __take(self) -> contextlib.AbstractContextManager[Any]:
        try:
            return self.__unused.pop()
        except IndexError:
            raise _outside(self.__cls, "each `with` needs a new call of the class") from None

    def __getattr__(self, name: str) -> NoReturn:
        if _is_special(name):
            raise AttributeError(name)
        raise _outside(self.__cls, f"to use {name!r}, write `with {self.__cls.__name__}(...) as x`")

    def __setattr__(self, name: str, value: object) -> None:
        if not hasattr(_Reservation, name):  # It is none of the slots.
            self.__getattr__(name)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{self.__cls.__qualname__}(...), for a `with` block>"


def _enter(block: contextlib.ExitStack | contextlib.AsyncExitStack, instance: Any) -> Any:
    if hasattr(instance, "__enter__"):
        return block.enter_context(instance)
    if hasattr(instance, "__exit__"):
        block.push(instance)
    return instance


def _guarded(access: Callable[..., Any]) -> Callable[..., Any]:
    def guard(self: object, name: str, *value: object) -> Any:
        if id(self) not in _alive and not _is_special(name):
            raise _outside(type(self), f"{name!r} was used after the block had ended")
        return access(self, name, *value)

    return guard


def _is_special(name: str) -> bool:
    """Say whether this is a name that `isinstance`, debuggers and the like ask of any object."""
    return name.startswith("__") and name.endswith("__")


def _outside(cls: Any, reason: str) -> TypeError:
    parameters = list(published_signature(cls.__init__).parameters.values())[1:]
    signature = Signature(parameters if cls.__init__ is not object.__init__ else [])
    return refusal(f"{cls.__qualname__}{signature} outside a `with` block", cls, reason)
