"""Which parameter each argument goes to, and the signature that this gives a bind."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from inspect import Parameter, Signature
from typing import Any, TypeVar

_T = TypeVar("_T")

VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def published_signature(function: Callable[..., Any]) -> Signature:
    """Return a function's signature, which is empty for the built-ins that have none."""
    try:
        return inspect.signature(function)
    except ValueError:
        return Signature()


def destinations(
    signature: Signature, args: Iterable[_T], kwargs: Mapping[str, _T]
) -> Iterator[tuple[_T, Parameter]]:
    """Pair arguments, in the order given, with their parameters. Leave out any that have none."""
    parameters = signature.parameters.values()
    variadic = {each.kind: each for each in parameters if each.kind in VARIADIC}
    fixed = [each for each in parameters if each.kind not in VARIADIC]
    by_position = (each for each in fixed if each.kind is not Parameter.KEYWORD_ONLY)
    by_name = {each.name: each for each in fixed if each.kind is not Parameter.POSITIONAL_ONLY}
    for argument in args:
        if parameter := next(by_position, variadic.get(Parameter.VAR_POSITIONAL)):
            yield argument, parameter
    for name, argument in kwargs.items():
        if parameter := by_name.get(name, variadic.get(Parameter.VAR_KEYWORD)):
            yield argument, parameter


def signature_of(arity: int, uses: Iterable[tuple[int, Parameter]], returns: object) -> Signature:
    """Return a method's signature: `_0` for `self`, then each placeholder as it is first used."""
    parameters = [Parameter(f"_{n}", Parameter.POSITIONAL_ONLY) for n in range(arity + 1)]
    first_uses = dict(reversed(list(uses)))
    for number, used in sorted(first_uses.items()):
        parameter = parameters[number].replace(annotation=used.annotation)
        is_free = all(used.name != each.name for each in parameters)
        if is_free and used.kind not in VARIADIC:
            parameter = parameter.replace(name=used.name)
        parameters[number] = parameter
    return Signature(parameters, return_annotation=returns)
