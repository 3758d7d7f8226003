"""A function made anew from the same code, with its own variables for some names."""

import contextlib
from collections.abc import Mapping
from types import CellType, FunctionType
from typing import Any

# The interpreter looks these up in a function's globals without asking `__missing__`.
_MODULE_IDENTITY = ("__builtins__", "__name__", "__package__", "__spec__")


def cells_of(function: FunctionType) -> dict[str, CellType]:
    """Return the variables that a function shares with the functions around it."""
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


class Closure:
    """`function` is like the original, but its variables named in `values` are its own."""

    def __init__(self, original: FunctionType, values: Mapping[str, object]) -> None:
        shared = cells_of(original)
        self._values = values
        self._cells = {name: CellType(value) for name, value in values.items() if name in shared}
        own_globals = {name: value for name, value in values.items() if name not in shared}
        self._globals = _Overlay(original.__globals__, own_globals) if own_globals else None
        self.function = FunctionType(
            original.__code__,
            self._globals or original.__globals__,
            original.__name__,
            original.__defaults__,
            tuple((shared | self._cells).values()),
        )
        self.function.__kwdefaults__ = original.__kwdefaults__

    @property
    def has_own_globals(self) -> bool:
        return self._globals is not None

    def pass_on_globals(self) -> None:
        """Give the module what the function has assigned to the globals that it shares."""
        if self._globals is not None:
            self._globals.pass_on()

    def first_assigned(self) -> str | None:
        """Return a variable of the function's own that no longer holds its first value."""
        for name, value in self._values.items():
            try:
                if self._current(name) is not value:
                    return name
            except (KeyError, ValueError):  # Deleted.
                return name
        return None

    def _current(self, name: str) -> object:
        if self._globals is None or name in self._cells:
            return self._cells[name].cell_contents
        return self._globals[name]


class _Overlay(dict[str, Any]):
    """A module's globals, with some replaced.

    Reads of the others reach the module through `__missing__`. Assignments have no such hook,
    so they land here and are passed on before the next read from the module, or after the call.
    """

    def __init__(self, module: dict[str, Any], own: dict[str, object]) -> None:
        super().__init__({name: module[name] for name in _MODULE_IDENTITY if name in module} | own)
        self._module = module
        self._own = frozenset(self)

    def __missing__(self, name: str) -> Any:
        if name in self._own:  # Deleted.
            raise KeyError(name)
        self.pass_on()
        return self._module[name]

    def pass_on(self) -> None:
        for name in self.keys() - self._own:
            with contextlib.suppress(KeyError):  # Another thread was first.
                self._module[name] = self.pop(name)
