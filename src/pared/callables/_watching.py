"""Running a check whenever a function hands back control: as it returns, yields or awaits."""

import functools
import inspect
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeAlias

_Check: TypeAlias = Callable[[], None]
_Prepare: TypeAlias = Callable[[], tuple[Callable[..., Any], _Check]]


def watched(original: Callable[..., Any], prepare: _Prepare) -> Callable[..., Any]:
    """Return a function of the original's kind. `prepare` gives each call its body and check."""

    def function(*args: object, **kwargs: object) -> Any:
        body, check = prepare()
        try:
            return body(*args, **kwargs)
        finally:
            check()

    def generator(*args: object, **kwargs: object) -> Generator[Any, Any, Any]:
        body, check = prepare()
        return (yield from _stepped(body(*args, **kwargs), check))

    async def coroutine(*args: object, **kwargs: object) -> Any:
        body, check = prepare()
        return await _stepped(body(*args, **kwargs), check)

    async def async_generator(*args: object, **kwargs: object) -> AsyncGenerator[Any, Any]:
        body, check = prepare()
        stream = body(*args, **kwargs)
        step = stream.asend(None)
        while True:
            try:
                item = await _stepped(step, check)
            except StopAsyncIteration:
                return
            try:
                step = stream.asend((yield item))
            except GeneratorExit:
                await _stepped(stream.aclose(), check)
                raise
            except BaseException as error:
                step = stream.athrow(error)

    if inspect.isgeneratorfunction(original):
        return functools.wraps(original)(generator)
    if inspect.iscoroutinefunction(original):
        return functools.wraps(original)(coroutine)
    if inspect.isasyncgenfunction(original):
        return functools.wraps(original)(async_generator)
    return functools.wraps(original)(function)


@types.coroutine
def _stepped(steps: Any, check: _Check) -> Generator[Any, Any, Any]:
    """Do as ``yield from steps`` does, with a check after each step."""
    resume, sent = steps.send, None
    while True:
        try:
            yielded = resume(sent)
        except StopIteration as stop:
            return stop.value
        finally:
            check()
        try:
            resume, sent = steps.send, (yield yielded)
        except BaseException as error:
            resume, sent = steps.throw, error
