"""Options that reach a command as one object."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

Command: TypeAlias = Callable[..., Any]


def bundled(command: Command, name: str, options: dict[str, Command], gather: Command) -> Command:
    """Give a command the options, and call it with one argument that is made from them all."""

    @functools.wraps(command)
    def with_bundle(*arguments: Any, **given: Any) -> Any:
        bundle = gather(**{key: given.pop(key) for key in options})
        return command(*arguments, **given, **{name: bundle})

    decorated: Command = with_bundle
    for option in reversed(options.values()):
        decorated = option(decorated)
    return decorated
