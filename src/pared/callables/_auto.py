"""The counterpart of a variable declared `auto`."""

import builtins
import reprlib
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")

_MAX_EXACT_INT = 2**53  # Above this, a float would round some.


class auto(Generic[_T]):
    """A variable that takes its type from its first value, and keeps it.

    Read and assign it through `value`. An instance of a subclass is accepted, except a `bool`
    for an `int`. A `float` variable also takes an `int` of up to 2**53, as a `float`.

    Examples
    --------
    >>> count = auto(1)
    >>> count.value += 1
    >>> count
    auto(2)
    >>> count.value = 2.5
    Traceback (most recent call last):
    TypeError: this variable was deduced as int, so it cannot hold 2.5, of type float
    """

    __slots__ = ("_type", "_value")

    def __init__(self, value: _T) -> None:
        self._type = type(value)
        self._value = value

    @property
    def value(self) -> _T:
        """The current value."""
        return self._value

    @value.setter
    def value(self, value: _T) -> None:
        self._value = self._accepted(value)

    def _accepted(self, value: object) -> Any:
        if self._type is float and type(value) is int and abs(value) <= _MAX_EXACT_INT:
            return float(value)
        if isinstance(value, self._type) and not (self._type is int and type(value) is bool):
            return value
        raise TypeError(
            f"this variable was deduced as {self._type.__name__}, "
            f"so it cannot hold {reprlib.repr(value)}, of type {type(value).__name__}"
        )

    @property
    def type(self) -> builtins.type[_T]:
        """The type of the first value."""
        return self._type

    # Without these two, `if flag:` and `count == 2` would silently ignore the value.
    def __bool__(self) -> bool:
        return bool(self._value)

    def __eq__(self, other: object) -> bool:
        return self._value == other

    def __repr__(self) -> str:
        return f"auto({self._value!r})"
