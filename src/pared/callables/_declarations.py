"""How a refusal names a declaration. Nothing here runs until something is refused."""

import inspect
from collections.abc import Callable
from typing import Any

from pared.callables._signatures import published_signature


def place_of(declared: Callable[..., Any]) -> str:
    """Say where a function or class was declared: its file and line, or failing that its module."""
    if code := getattr(inspect.unwrap(declared), "__code__", None):
        return f"at {code.co_filename}:{code.co_firstlineno}"
    try:
        return f"at {inspect.getfile(declared)}:{inspect.getsourcelines(declared)[1]}"
    except (OSError, TypeError):  # Built in, or typed at a prompt.
        return f"in {declared.__module__}"


def signature_text(function: Callable[..., Any]) -> str:
    """Return a function's name and parameters as they were declared."""
    signature = published_signature(function).replace(return_annotation=inspect.Signature.empty)
    return f"{function.__qualname__}{signature}"


def refusal(signature: str, declared: Callable[..., Any], reason: str = "") -> TypeError:
    """Return the error for the use of something deleted."""
    message = f"{signature} is deleted (declared {place_of(declared)})"
    return TypeError(f"{message}: {reason}" if reason else message)
