"""Deleting one specialisation of a generic class, such as `Box[float]`."""

import inspect
from collections.abc import Callable, Iterator
from types import GenericAlias
from typing import Any, Generic, NoReturn, get_args, get_origin

from pared.callables._declarations import refusal


def delete_specialisation(alias: Any) -> object:
    """Make the class answer these type arguments with an alias that cannot be instantiated."""
    generic, arguments = get_origin(alias), get_args(alias)
    if Generic not in getattr(generic, "__mro__", ()):
        raise TypeError(f"{alias} does not specialise a class that derives from typing.Generic")
    inherited = inspect.getattr_static(generic, "__class_getitem__")
    signature = f"{generic.__qualname__}[{', '.join(map(inspect.formatannotation, arguments))}]"

    def specialise(cls: type, parameters: object) -> object:
        special = inherited.__get__(None, cls)(parameters)
        if (generic, arguments) not in _lineage(special):
            return special
        return _deleted_alias(special, lambda: refusal(signature, generic))

    generic.__class_getitem__ = classmethod(specialise)
    return generic[arguments]


def _lineage(alias: Any) -> Iterator[tuple[type, tuple[Any, ...]]]:
    """Yield the class and type arguments of a specialisation, and of each that it derives from."""
    cls, arguments = get_origin(alias), get_args(alias)
    yield cls, arguments
    variables = getattr(cls, "__parameters__", ())
    if len(variables) != len(arguments):  # A variadic generic, which is not followed further.
        return
    chosen = dict(zip(variables, arguments, strict=True))
    for base in vars(cls).get("__orig_bases__", ()):
        # `Generic[T]` itself has type variables too, but cannot be specialised.
        if getattr(get_origin(base), "__parameters__", ()) and base.__parameters__:
            yield from _lineage(base[tuple(chosen[each] for each in base.__parameters__)])


def _deleted_alias(alias: Any, error: Callable[[], TypeError]) -> GenericAlias:
    """Return an alias that still serves as an annotation, but not as a constructor or a base."""

    class DeletedAlias(GenericAlias):
        def __call__(self, *args: object, **kwargs: object) -> NoReturn:
            raise error()

        __mro_entries__ = __call__

    return DeletedAlias(get_origin(alias), get_args(alias))
