"""Simulated time and chance, from which all else in a run follows."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Any


class Violation(AssertionError):
    """A guarantee was broken. `rule` names it."""

    def __init__(self, rule: str, found: str) -> None:
        super().__init__(f"{rule}: {found}")
        self.rule = rule


class World:
    """A queue of events in time, one random generator, and counts of what has happened."""

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.now_ticks = 0.0
        self.counts: Counter[str] = Counter()
        self.listeners: list[Callable[[str, str], None]] = []
        self._events: list[tuple[float, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = itertools.count()

    def after(self, ticks: float, action: Callable[..., object], *arguments: Any) -> None:
        heapq.heappush(self._events, (self.now_ticks + ticks, next(self._order), action, arguments))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def announce(self, event: str, server: str) -> None:
        """Count an event, and tell those who time their faults by it."""
        self.counts[event] += 1
        for listener in self.listeners:
            listener(event, server)

    def run(self, ticks: float, until: Callable[[], object] | None = None) -> bool:
        """Run for `ticks`, or until the condition holds between two events. Return if it does."""
        events, end_ticks = self._events, self.now_ticks + ticks
        while until is None or not until():
            if not events or events[0][0] > end_ticks:
                self.now_ticks = end_ticks
                return False
            self.now_ticks, _, action, arguments = heapq.heappop(events)
            action(*arguments)
        return True
