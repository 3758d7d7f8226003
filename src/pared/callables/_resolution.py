"""Overload resolution: which of several functions suits the types of a call best."""

import inspect
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import Parameter
from types import SimpleNamespace, UnionType
from typing import Any, NewType, Self, TypeVar

from pared.callables._declarations import place_of, signature_text
from pared.callables._signatures import VARIADIC, destinations

# Type checkers let each of these stand in for those after it.
_WIDENING = (int, float, complex)


@dataclass(frozen=True)
class Fit:
    """How well one argument suits its parameter."""

    widenings: int  # Steps along int, float, complex.
    matched: tuple[type, ...]  # Those of the annotation's classes that admit the argument.
    breadth: tuple[int, bool]  # How many classes the annotation names; whether it is *args.

    def is_as_good_as(self, other: Self) -> bool:
        if self.widenings != other.widenings:
            return self.widenings < other.widenings
        if not self._is_within(other):
            return False
        return not other._is_within(self) or self.breadth <= other.breadth

    def _is_within(self, other: Self) -> bool:
        # `object` is spelt out, since `issubclass` takes it for a Hashable and a list for none.
        if other.matched == (object,) or self.matched == (object,):
            return other.matched == (object,)
        return any(issubclass(each, other.matched) for each in self.matched)


def fits(
    function: Callable[..., Any],
    args: tuple[type, ...],
    kwargs: Mapping[str, type],
    local_names: Mapping[str, type],
) -> list[Fit] | None:
    """Return the fit of each argument, given by its type, or None if the call does not suit."""
    signature = inspect.signature(function)
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        return None
    found = []
    for kind, parameter in destinations(signature, args, kwargs):
        try:
            fit = _fit(kind, _admitted(function, parameter, local_names), parameter)
        except (NameError, TypeError) as error:
            raise TypeError(
                f"cannot choose an overload by the annotation of {parameter.name!r} in "
                f"{signature_text(function)} (declared {place_of(function)}): {error}"
            ) from error
        if fit is None:
            return None
        found.append(fit)
    return found


def beats(ours: list[Fit], theirs: list[Fit]) -> bool:
    """Apply the rule of C++: no argument fits worse, and at least one fits better."""
    return all(map(Fit.is_as_good_as, ours, theirs)) and not all(
        map(Fit.is_as_good_as, theirs, ours)
    )


def _fit(kind: type, admitted: tuple[type, ...], parameter: Parameter) -> Fit | None:
    wider = next((_WIDENING[i + 1 :] for i, n in enumerate(_WIDENING) if issubclass(kind, n)), ())
    for widenings, candidate in enumerate([kind, *wider]):
        if matched := tuple(each for each in admitted if issubclass(candidate, each)):
            return Fit(widenings, matched, (len(admitted), parameter.kind in VARIADIC))
    return None


def _admitted(
    function: Callable[..., Any], parameter: Parameter, local_names: Mapping[str, type]
) -> tuple[type, ...]:
    if parameter.annotation is Parameter.empty:
        return (object,)
    module_names = getattr(inspect.unwrap(function), "__globals__", {})

    def classes(annotation: object) -> tuple[type, ...]:
        # One annotation at a time, as the return type may be known to type checkers alone.
        holder = SimpleNamespace(__annotations__={"it": annotation})
        hint = typing.get_type_hints(holder, module_names, dict(local_names))["it"]
        if members := _stands_for(hint):
            return tuple(each for member in members for each in classes(member))
        cls = typing.get_origin(hint) or hint
        if not isinstance(cls, type):
            raise TypeError(f"{hint} is not a class")
        return (cls,)

    return classes(parameter.annotation)


def _stands_for(hint: Any) -> tuple[object, ...]:
    """Return the annotations that a union, variable or alias stands for."""
    if hint is Any or hint is Self:
        return (object,)
    if isinstance(hint, TypeVar):
        return hint.__constraints__ or (hint.__bound__ or object,)
    if isinstance(hint, NewType):
        return (hint.__supertype__,)
    if typing.get_origin(hint) in (typing.Union, UnionType):
        return typing.get_args(hint)
    return (hint.__value__,) if hasattr(hint, "__value__") else ()  # A `type` statement.
