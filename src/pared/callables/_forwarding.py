"""The function that forwards a bind's call, written out as `dataclasses` writes an `__init__`.

A loop over the arguments would cost several times as much as the lambda that a bind replaces.
"""

import functools
import keyword
from types import FunctionType
from typing import Any, TypeAlias

MAX_CACHED_SHAPES = 1024

# Where an argument comes from: a stored value (None), the placeholder of this number,
# or a stored bind that is called with the placeholders of these numbers.
Source: TypeAlias = int | range | None


def arity(sources: tuple[Source, ...]) -> int:
    """Return the highest placeholder that the sources use."""
    return max((len(s) if isinstance(s, range) else s or 0 for s in sources), default=0)


@functools.lru_cache(MAX_CACHED_SHAPES)
def forwarder(sources: tuple[Source, ...], keywords: tuple[str, ...], awaits: bool) -> FunctionType:
    """Return a method that calls `self.function`, with `keywords` naming the last arguments.

    For ``bind(f, 12, x=_1)`` it returns ``function(self.values[0], x=_1)``.
    """
    parameters = ", ".join(["self", *_names(range(1, arity(sources) + 1)), "/"])
    arguments = [_expression(source, index) for index, source in enumerate(sources)]
    for index, name in enumerate(keywords, start=len(sources) - len(keywords)):
        arguments[index] = _keyword_argument(name, arguments[index])
    define, finish = ("async def", "return await") if awaits else ("def", "return")
    text = (
        f"{define} bound({parameters}):\n"
        "    function = self.function\n"  # `self.function(...)` would first look for a method.
        f"    {finish} function({', '.join(arguments)})\n"
    )
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(text, "<bind>", "exec"), namespace)
    method: FunctionType = namespace.pop("bound")
    return method


def _names(numbers: range) -> list[str]:
    return [f"_{number}" for number in numbers]


def _expression(source: Source, index: int) -> str:
    if isinstance(source, int):
        return f"_{source}"
    stored = f"self.values[{index}]"
    return stored if source is None else f"{stored}({', '.join(_names(source))})"


def _keyword_argument(name: str, expression: str) -> str:
    # Any string can be a keyword, but source text holds only some, and normalises non-ASCII ones.
    is_reserved = keyword.iskeyword(name) or name == "__debug__"
    if name.isascii() and name.isidentifier() and not is_reserved:
        return f"{name}={expression}"
    return f"**{{{name!r}: {expression}}}"
