"""The counterpart of `std::bind`."""

import inspect
from collections.abc import Callable, Iterator
from inspect import Parameter, Signature
from types import FunctionType, MethodType
from typing import Any, TypeVar

from pared.callables._forwarding import Source, arity, forwarder
from pared.callables._placeholders import Placeholder
from pared.callables._signatures import destinations, published_signature, signature_of
from pared.callables._values import copied, ref, referent

_R = TypeVar("_R")


def bind(
    function: Callable[..., _R] | ref[Callable[..., _R]], /, *args: object, **kwargs: object
) -> Callable[..., _R]:
    """Fix, reorder or repeat the arguments of a function.

    Parameters
    ----------
    function : callable
        What to call. It is not copied, so a bound method acts on its own object.
    *args, **kwargs
        Its arguments. A placeholder `_1`, `_2`, ... stands for that argument of the later call,
        `ref(x)` for `x` itself, and another bind for its result on the same arguments.
        Any other value is copied now, deeply.

    Returns
    -------
    callable
        It takes as many positional arguments as the highest placeholder says.

    Examples
    --------
    >>> from operator import add, sub
    >>> from pared.callables import _1, _2
    >>> bind(add, 12, _1)(5)
    17
    >>> bind(sub, _2, _1)(12, 15)
    3
    """
    target = referent(function)
    if not callable(target):
        raise TypeError(f"bind takes a callable first, not {target!r}")
    return _Binding.of_copies(target, (*args, *kwargs.values()), tuple(kwargs)).bound


class _Binding:
    """What a bind stores. `arguments` ends with those that `keywords` names."""

    def __init__(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: tuple[str, ...]
    ) -> None:
        self.function = function
        self.arguments = arguments
        self.keywords = keywords
        self.values = tuple(map(referent, arguments))
        self.sources = tuple(map(_source, arguments))

    @classmethod
    def of_copies(
        cls, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: tuple[str, ...]
    ) -> "_Binding":
        names = (*range(1, len(arguments) - len(keywords) + 1), *keywords)
        return cls(function, tuple(map(_stored, arguments, names)), keywords)

    @property
    def bound(self) -> MethodType:
        # What users get; `pickle` finds it again by this name. It is a method because those are
        # as quick to call as functions, which cannot be pickled. An object with `__call__`, or a
        # subclass of `partial`, can cost over twice a lambda.
        awaits = inspect.iscoroutinefunction(self.function)
        shared = forwarder(self.sources, self.keywords, awaits)
        own = FunctionType(shared.__code__, shared.__globals__)
        own.__qualname__ = f"{_name(self.function)}.<bound>"
        own.__doc__ = self.function.__doc__
        # Leads `inspect` to `__signature__`, which is too slow to work out before it is wanted.
        vars(own)["__wrapped__"] = self
        return MethodType(own, self)

    @property
    def __signature__(self) -> Signature:
        """The method's signature, `self` included, in the function's own names and types."""
        target = published_signature(self.function)
        returns = self.function if isinstance(self.function, type) else target.return_annotation
        return signature_of(arity(self.sources), self._uses(), returns)

    def _uses(self) -> Iterator[tuple[int, Parameter]]:
        """Yield each use of a placeholder: its number, and the parameter that it goes to."""
        for argument, parameter in destinations(published_signature(self.function), *self._split()):
            if isinstance(argument, Placeholder):
                yield argument.number, parameter
            elif nested := _binding_in(argument):
                yield from nested._uses()

    def _split(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        count = len(self.arguments) - len(self.keywords)
        return self.arguments[:count], dict(zip(self.keywords, self.arguments[count:], strict=True))

    def __repr__(self) -> str:
        args, kwargs = self._split()
        shown = [repr(_binding_in(each) or each) for each in args]
        shown += [f"{name}={_binding_in(each) or each!r}" for name, each in kwargs.items()]
        return f"bind({', '.join([_name(self.function), *shown])})"

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Binding":
        return self.of_copies(self.function, self.arguments, self.keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Binding, (self.function, self.arguments, self.keywords)


def _binding_in(argument: object) -> _Binding | None:
    if isinstance(argument, MethodType) and isinstance(argument.__self__, _Binding):
        return argument.__self__
    return None


def _stored(argument: object, name: str | int) -> object:
    if isinstance(argument, (Placeholder, ref)):
        return argument
    if nested := _binding_in(argument):
        return copied(nested, name).bound
    return copied(argument, name)


def _source(argument: object) -> Source:
    if isinstance(argument, Placeholder):
        return argument.number
    if nested := _binding_in(argument):
        return range(1, arity(nested.sources) + 1)
    return None


def _name(function: object) -> str:
    return getattr(function, "__qualname__", type(function).__qualname__)
