"""Whether a history could have come from one copy of an object, used by one client at a time.

The search is Wing and Gong's, with Lowe's memory of the states that it has already tried.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

State = TypeVar("State", bound=Hashable)


class Operation(NamedTuple):
    """A call and its return, as times. One that never returned may take effect late, or never.

    `is_read` promises that it changes no state, which spares the search many orders.
    """

    input: Any
    output: Any
    called: float
    returned: float = math.inf
    is_read: bool = False


class SearchLimitError(RuntimeError):
    """The search has found no linearization within its limit, and has not ruled one out."""


def is_linearizable(
    history: Sequence[Operation],
    initial: State,
    step: Callable[[State, Operation], State | None],
    max_states: int = 10_000_000,
) -> bool:
    """Return whether some order of `history` agrees with both real time and the model.

    `step` returns the state after an operation, or None if its output is impossible in that
    state. The order of `history` is tried first, so a good guess takes linear time.

    Examples
    --------
    >>> def register(value, operation):
    ...     if operation.is_read:
    ...         return value if operation.output == value else None
    ...     return operation.input
    >>> write = Operation(input=1, output=None, called=0, returned=3)
    >>> is_linearizable([write, Operation(None, 0, 2, 4, is_read=True)], 0, register)
    True
    >>> is_linearizable([write, Operation(None, 0, 4, 5, is_read=True)], 0, register)
    False
    """
    precedence = _Precedence(history)
    start = (precedence.everything, initial)
    seen = {start}
    stack = [iter([start])]
    while stack:
        reached = next(stack[-1], None)
        if reached is None:
            stack.pop()
        elif not reached[0] & precedence.required:
            return True
        elif len(seen) > max_states:
            raise SearchLimitError(f"no linearization was found in {max_states:,} states")
        else:
            stack.append(_moves(precedence, *reached, step, seen))
    return False


class _Precedence:
    """Sets of operations are the bits of an integer, in the order of their calls."""

    def __init__(self, history: Sequence[Operation]) -> None:
        self._by_call = sorted(enumerate(history), key=lambda ranked: ranked[1].called)
        returns = sorted(
            (operation.returned, 1 << place) for place, (_, operation) in enumerate(self._by_call)
        )
        self.everything = (1 << len(history)) - 1
        self.required = sum(bit for returned, bit in returns if returned < math.inf)
        self._returned_before = []
        returned = count = 0
        for _, operation in self._by_call:
            while returns[count][0] < operation.called:
                returned |= returns[count][1]
                count += 1
            self._returned_before.append(returned)

    def next_possible(self, remaining: int) -> list[tuple[int, int, Operation]]:
        """Return the rank, bit and operation of those that no remaining one precedes."""
        possible = []
        unvisited = remaining
        while unvisited:
            bit = unvisited & -unvisited
            place = bit.bit_length() - 1
            if self._returned_before[place] & remaining:
                break
            rank, operation = self._by_call[place]
            possible.append((rank, bit, operation))
            unvisited ^= bit
        return sorted(possible)


def _moves(
    precedence: _Precedence,
    remaining: int,
    state: State,
    step: Callable[[State, Operation], State | None],
    seen: set[tuple[int, State]],
) -> Iterator[tuple[int, State]]:
    possible = precedence.next_possible(remaining)
    # A read that fits now can do no harm by going first, so nothing else need be tried.
    fitting = (move for move in possible if move[2].is_read and step(state, move[2]) is not None)
    read = next(fitting, None)
    for _, bit, operation in [read] if read else [move for move in possible if not move[2].is_read]:
        after = step(state, operation)
        if after == state and operation.returned == math.inf:
            continue  # It might as well stay open.
        if after is not None and (reached := (remaining ^ bit, after)) not in seen:
            seen.add(reached)
            yield reached
