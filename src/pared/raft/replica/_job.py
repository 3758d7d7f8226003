"""Blocking work that a replica hands to whoever runs it."""

from collections.abc import Callable
from typing import Generic, Literal, TypeVar

Result = TypeVar("Result")


class Job(Generic[Result]):
    """Call `run` in any thread, and then give the job to `Replica.finish` in the replica's own.

    A replica has at most one job out in each lane, so two threads are enough and need no locks.
    """

    def __init__(
        self,
        lane: Literal["log", "snapshot"],
        work: Callable[[], Result],
        then: Callable[[Result], None],
    ) -> None:
        self.lane = lane
        self._work = work
        self._then = then
        self._error: Exception | None = None

    def run(self) -> None:
        try:
            self._result = self._work()
        except Exception as error:
            self._error = error

    def conclude(self) -> None:
        if self._error is not None:
            raise self._error
        self._then(self._result)
