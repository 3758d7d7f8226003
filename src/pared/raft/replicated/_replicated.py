"""The base class, and the decorators that say which methods go through the cluster."""

import functools
import inspect
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, ClassVar, Concatenate, NamedTuple, ParamSpec, Self, TypeVar

Instance = TypeVar("Instance", bound="Replicated")
Parameters = ParamSpec("Parameters")


class Call(NamedTuple):
    method: Callable[..., Any]
    is_command: bool
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


Route = Callable[[Call], Any]


class Replicated:
    """A class whose attributes are the same on every server of a cluster.

    Mark the methods that change them with `@command`, and those that read them with `@query`.
    Inside `with Node(instance, ...)` a call waits for the cluster, and inside `async with` it is
    awaited. Without a node it is an ordinary call, which suits unit tests.

    The constructor must build the same state on every server, and a command must depend on its
    arguments and that state alone. A renamed class keeps its data by `class New(Replicated,
    kind="Old")`.

    Examples
    --------
    >>> from pared.raft import Node
    >>> class Total(Replicated):
    ...     total = 0
    ...
    ...     @command
    ...     def add(self, amount):
    ...         self.total += amount
    ...         return self.total
    >>> total = Total()
    >>> with Node(total, "data", listen="127.0.0.1:0"):
    ...     total.add(5)
    5
    """

    __slots__ = "__dict__", "__weakref__", "_pared_route"

    _pared_kind: ClassVar[str] = ""
    _pared_route: Route | None

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        _check_definition(cls)
        cls._pared_kind = kind or cls._pared_kind or cls.__name__

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        instance = super().__new__(cls)
        route_calls(instance, None)
        return instance

    def __setattr__(self, name: str, value: object) -> None:
        _check_may_change(self, name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        _check_may_change(self, name)
        super().__delattr__(name)


def command(
    method: Callable[Concatenate[Instance, Parameters], Any],
) -> Callable[Concatenate[Instance, Parameters], Any]:
    """Mark a method that changes the state. A call runs once on every server, in the same order.

    If it raises, its caller gets the exception, and what it had changed stays changed everywhere.
    """
    return _routed(method, is_command=True)


def query(
    method: Callable[Concatenate[Instance, Parameters], Any],
) -> Callable[Concatenate[Instance, Parameters], Any]:
    """Mark a method that only reads. A call sees every command that has returned anywhere."""
    return _routed(method, is_command=False)


def kind_of(cls: type[Replicated]) -> str:
    return cls._pared_kind


def route_calls(instance: Replicated, route: Route | None) -> None:
    """Give the calls of marked methods to `route`, and forbid assignment. None undoes both."""
    object.__setattr__(instance, "_pared_route", route)


def is_routed(instance: Replicated) -> bool:
    return instance._pared_route is not None


def marked_methods(cls: type[Replicated], *, is_command: bool) -> dict[str, Callable[..., Any]]:
    """Return the commands or the queries, as they were written."""
    return {method.__name__: method for method, flag in _marks(cls) if flag is is_command}


def stand_in(cls: type[Instance], route: Route) -> Instance:
    """Return an object that has a class's methods and constants, and none of its state."""

    def refuser(name: str) -> property:
        def refuse(self: Replicated) -> None:
            raise AttributeError(f"Only the servers have {name!r}. Read it through a @query.")

        return property(refuse)

    # A value in the class's body is only where the state starts.
    hidden = {
        name: refuser(name)
        for name, value in inspect.getmembers(cls)
        if not (name.startswith(("__", "_pared_")) or name.isupper())
        and not (callable(value) or hasattr(value, "__get__"))
    }
    instance: Instance = Replicated.__new__(type(cls.__name__, (cls,), hidden))
    route_calls(instance, route)
    return instance


def defaultdict_refusal(who_has: str) -> TypeError:
    return TypeError(
        f"{who_has} a defaultdict, which a query would change on one server just by looking up "
        "a key. Use a Counter, or a dict with setdefault and get."
    )


def _marks(cls: type) -> Iterator[tuple[Callable[..., Any], bool]]:
    """Yield those of bases first, which an unmarked override can still reach by `super()`."""
    for base in reversed(cls.__mro__):
        for member in vars(base).values():
            function = member.fget if isinstance(member, property) else member
            if inspect.isfunction(function) and (mark := vars(function).get("_pared_mark")):
                yield mark


def _check_definition(cls: type) -> None:
    if vars(cls).get("__slots__"):
        raise TypeError(f"{cls.__name__} cannot have __slots__: snapshots would miss them.")
    if any(isinstance(member, functools.cached_property) for member in vars(cls).values()):
        raise TypeError(
            f"{cls.__name__} cannot have a cached_property: reading it would change one server's "
            "state. Use a property."
        )
    queries = marked_methods(cls, is_command=False)
    for name, member in vars(cls).items():
        code = inspect.isfunction(member) and getattr(inspect.unwrap(member), "__code__", None)
        if name not in queries and _names_defaultdict(code):
            raise defaultdict_refusal(f"{cls.__name__}.{name} makes")
    for method, _ in _marks(cls):
        if not any(name.endswith(method.__name__) for name in dir(cls)):  # `__x` is `_Class__x`.
            raise TypeError(
                f"A command or query of {cls.__name__} calls itself {method.__name__!r}, and the "
                "log tells them apart by name. Write it with `def`, and let its decorators use "
                "functools.wraps."
            )


def _names_defaultdict(code: object) -> bool:
    return isinstance(code, CodeType) and (
        "defaultdict" in code.co_names or any(map(_names_defaultdict, code.co_consts))
    )


def _routed(method: Callable[..., Any], *, is_command: bool) -> Callable[..., Any]:
    deferring = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    if not inspect.isfunction(method) or any(test(method) for test in deferring):
        raise TypeError(
            f"A command or query must be a plain method, which runs to its end at once, "
            f"not {method!r}."
        )

    @functools.wraps(method)
    def call(self: Replicated, /, *args: Any, **kwargs: Any) -> Any:
        if self._pared_route is None:
            return method(self, *args, **kwargs)
        return self._pared_route(Call(method, is_command, args, kwargs))

    vars(call)["_pared_mark"] = method, is_command
    return call


def _check_may_change(instance: Replicated, name: str) -> None:
    if instance._pared_route is not None:
        raise AttributeError(
            f"Only a @command may change {name!r}, or this server would differ from the others."
        )
