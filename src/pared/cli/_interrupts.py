"""What Ctrl-C does while a command computes, and while it writes."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any


def quitting_at_once(tidy: Callable[[], object]) -> contextlib.AbstractContextManager[None]:
    """Let Ctrl-C end the process on the spot. For work that has written nothing.

    A KeyboardInterrupt would wait for the other threads' fits, and the compiler can swallow one.
    """

    def leave(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            tidy()
            os.write(2, b"\nAborted!\n")
        finally:
            os._exit(1)  # As click does on a KeyboardInterrupt.

    return _handling(leave)


def uninterrupted() -> contextlib.AbstractContextManager[None]:
    """Ignore Ctrl-C, so that files that belong together all appear."""
    return _handling(signal.SIG_IGN)


@contextlib.contextmanager
def _handling(handler: Any) -> Iterator[None]:
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # The program that called us has its own plans for the signal.
        return
    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
