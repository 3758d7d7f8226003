"""The counterpart of a lambda's capture list."""

import functools
from collections.abc import Callable, Iterator
from types import CodeType, EllipsisType, FunctionType
from typing import Any, TypeAlias, TypeVar, cast

from pared.callables._closure import Closure, cells_of
from pared.callables._declarations import place_of, signature_text
from pared.callables._values import copied, ref, referent
from pared.callables._watching import watched

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Name: TypeAlias = str | EllipsisType


def capture(
    *names: _Name | ref[_Name], mutable: bool = False, **values: object
) -> Callable[[_Function], _Function]:
    """Say how a function or lambda takes the variables around it.

    Parameters
    ----------
    *names : str, ``...``, or a `ref` of either
        ``"x"`` copies `x` now, deeply, and ``ref("x")`` shares the variable. ``...`` copies all
        that are not named, and ``ref(...)`` shares them. Without either, using a variable of an
        enclosing function that is not named is an error. ``"self"`` is never copied.
    mutable : bool, default False
        Whether the function may assign to its copies, which then last from call to call.
    **values
        ``x=value`` gives the function's `x` a copy of this value, and ``x=ref(value)`` the value
        itself.

    Returns
    -------
    callable
        A decorator.

    Examples
    --------
    >>> scalers = [capture("n")(lambda x: n * x) for n in (2, 3)]
    >>> [scale(10) for scale in scalers]
    [20, 30]
    """
    by_reference = _modes(names, values)

    def decorate(function: _Function) -> _Function:
        plain = _checked(function, by_reference)
        default = by_reference.get(...)
        wanted = [name for name, shared in by_reference.items() if name is not ... and not shared]
        if default is False:
            wanted += [name for name in _surrounding(plain) if name not in by_reference]
        taken = {
            name: _own(name, values[name] if name in values else _current(plain, name))
            for name in wanted
        }
        return cast(_Function, _with_values(plain, taken, mutable))

    return decorate


def _modes(names: tuple[object, ...], values: dict[str, object]) -> dict[_Name, bool]:
    """Return whether each name in a capture list is taken by reference."""
    by_reference: dict[_Name, bool] = dict.fromkeys(values, False)
    for entry in names:
        name = referent(entry)
        if not (name is ... or (isinstance(name, str) and name.isidentifier())):
            raise TypeError(
                f'{entry!r} does not belong in a capture list. Write "x" or ref("x") for one '
                'variable, and ... or ref(...) for all others: capture("x")(lambda: x).'
            )
        if name in by_reference:
            raise TypeError(f"the capture list names {'...' if name is ... else name} twice")
        by_reference[name] = isinstance(entry, ref)
    return by_reference


def _checked(function: object, listed: dict[_Name, bool]) -> FunctionType:
    if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__"):
        raise TypeError(f"capture goes directly on a `def` or a lambda, not on {function!r}")
    used = {*function.__code__.co_freevars, *_other_names(function.__code__)}
    for name in listed:
        if name is not ... and name not in used:
            raise TypeError(
                f"{_described(function)} takes no {name!r} from outside. A parameter hides a "
                "captured variable, and so does assigning to it without `nonlocal` or `global`."
            )
    if ... not in listed and (missing := [n for n in _enclosed(function) if n not in listed]):
        raise TypeError(
            f"{_described(function)} uses {missing[0]!r}, which is not captured. "
            f"Add {missing[0]!r} or ref({missing[0]!r}) to the capture list."
        )
    return function


def _enclosed(function: FunctionType) -> list[str]:
    """Return the variables of enclosing functions, but for those behind recursion and `super()`."""
    return [n for n in function.__code__.co_freevars if n not in (function.__name__, "__class__")]


def _other_names(code: CodeType) -> Iterator[str]:
    """Yield the names of the globals that code uses, mixed with those of attributes."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _other_names(constant)


def _surrounding(function: FunctionType) -> list[str]:
    """Return what ``...`` covers. Module variables count only outside all functions."""
    if "<locals>" in function.__code__.co_qualname:
        return _enclosed(function)
    named = set(_other_names(function.__code__)) - {function.__name__}
    return [*_enclosed(function), *sorted(named & function.__globals__.keys())]


def _current(function: FunctionType, name: str) -> object:
    cells = cells_of(function)
    try:
        return cells[name].cell_contents if name in cells else function.__globals__[name]
    except (KeyError, ValueError):
        raise NameError(
            f"{_described(function)} captures {name!r}, which has no value yet"
        ) from None


def _own(name: str, value: object) -> object:
    return referent(value if name == "self" else copied(value, name))


def _with_values(function: FunctionType, values: dict[str, object], mutable: bool) -> object:
    if not values:
        return function
    lasting = Closure(function, values)
    # A lambda cannot assign, and a mutable function may: only globals would need passing on.
    if function.__name__ == "<lambda>" or (mutable and not lasting.has_own_globals):
        return functools.wraps(function)(lasting.function)
    if mutable:
        return watched(function, lambda: (lasting.function, lasting.pass_on_globals))

    def fresh() -> tuple[FunctionType, Callable[[], None]]:
        # Each call has variables of its own, so that no other call sees a forbidden assignment.
        closure = Closure(function, values)

        def check() -> None:
            closure.pass_on_globals()
            if name := closure.first_assigned():
                raise TypeError(
                    f"{_described(function)} assigned to {name!r}, which it captured by value. "
                    f"Pass mutable=True to change the copy, or ref({name!r}) to share the variable."
                )

        return closure.function, check

    return watched(function, fresh)


def _described(function: FunctionType) -> str:
    return f"{signature_text(function)} (declared {place_of(function)})"
