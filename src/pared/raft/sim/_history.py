"""What clients asked and were told, beside what the state machines really ran."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator

from pared.raft._machine import StateMachine
from pared.raft.replica import Failure, answer_each
from pared.raft.sim._linearizability import Operation, SearchLimitError, is_linearizable
from pared.raft.sim._world import Violation

_NUMBER_BYTES = 4
# The order in which calls ran is tried first. If that fails, a long search would only say so late.
_MAX_STATES_PER_CALL = 50

_Pieces = tuple[bytes, ...]


@dataclasses.dataclass(slots=True)
class Call:
    """One command or query. `answer` stays None if the client never learns its outcome."""

    number: int
    input: bytes
    is_read: bool
    called: int
    answer: bytes | None = None
    returned: int = 0
    position: int | None = None  # How many commands had run before it.

    @property
    def numbered(self) -> bytes:
        """What is sent, so that a state machine can report which call it is running."""
        return self.number.to_bytes(_NUMBER_BYTES) + self.input


class History:
    def __init__(self, make_machine: Callable[[], StateMachine]) -> None:
        self._make_machine = make_machine
        self._calls: list[Call] = []
        self._moments = itertools.count()
        self.ran: list[tuple[Call, bytes, int]] = []  # With its answer, and when it first ran.
        self.violation: Violation | None = None  # Raising it would only fail the command.

    def machine(self) -> "Witness":
        return Witness(self, self._make_machine())

    def begin(self, input: bytes, *, is_read: bool) -> Call:
        self._calls.append(Call(len(self._calls), input, is_read, next(self._moments)))
        return self._calls[-1]

    def end(self, call: Call, answer: bytes | Failure) -> None:
        assert isinstance(answer, bytes), f"a witness turns failures into bytes, but not {answer}"
        if call.position is None:
            raise Violation("exactly once", f"call {call.number} was answered and never ran")
        if call.answer is None:
            call.answer, call.returned = answer, next(self._moments)

    def note_query(self, number: int, position: int) -> None:
        if self._calls[number].answer is None:
            self._calls[number].position = position

    def note_command(self, number: int, position: int, answer: bytes) -> None:
        call = self._calls[number]
        if call.position not in (None, position):
            found = f"call {number} ran as command {call.position} and as command {position}"
            self.violation = self.violation or Violation("exactly once", found)
        elif position >= len(self.ran):
            call.position = position
            self.ran.append((call, answer, next(self._moments)))
        elif (first := self.ran[position])[:2] != (call, answer):
            found = (
                f"command {position} was {first[0].input!r} and answered {first[1]!r} on one "
                f"server, but {call.input!r} and {answer!r} on another"
            )
            self.violation = self.violation or Violation("replicas agree", found)

    def check_linearizable(self) -> None:
        """Check the clients' view against one fresh state machine."""
        machine = self._make_machine()

        @functools.cache
        def run(state: _Pieces, input: bytes, is_read: bool) -> tuple[bytes, _Pieces]:
            machine.restore(iter(state))
            answer = _answer(machine.query if is_read else machine.apply, input)
            return answer, state if is_read else tuple(machine.snapshot())

        def step(state: _Pieces, operation: Operation) -> _Pieces | None:
            answer, after = run(state, operation.input, operation.is_read)
            return after if answer == operation.output else None

        operations = self._operations()
        limit = _MAX_STATES_PER_CALL * (len(operations) + 1)
        try:
            if not is_linearizable(operations, tuple(machine.snapshot()), step, limit):
                raise Violation("linearizability", "no order of the calls explains their answers")
        except SearchLimitError as error:
            found = f"the order in which the calls ran does not explain their answers, and {error}"
            raise Violation("linearizability", found) from None

    def _operations(self) -> list[Operation]:
        """Return the calls that were answered, and those that ran without their client knowing."""
        ends = {call.number: (answer, moment) for call, answer, moment in self.ran}
        for call in self._calls:
            if call.answer is not None:
                ends[call.number] = call.answer, call.returned
        calls = [self._calls[number] for number in ends]
        calls.sort(key=lambda call: (call.position, not call.is_read))
        return [
            Operation(
                call.input, ends[call.number][0], call.called, ends[call.number][1], call.is_read
            )
            for call in calls
        ]


class Witness(StateMachine):
    """Stands before a state machine, and tells the history of all that it is asked."""

    def __init__(self, history: History, machine: StateMachine) -> None:
        self._history = history
        self.machine = machine
        self.position = 0

    def apply(self, command: bytes) -> bytes:
        answer = _answer(self.machine.apply, command[_NUMBER_BYTES:])
        self._history.note_command(int.from_bytes(command[:_NUMBER_BYTES]), self.position, answer)
        self.position += 1
        return answer

    def query(self, query: bytes) -> bytes:
        self._history.note_query(int.from_bytes(query[:_NUMBER_BYTES]), self.position)
        return _answer(self.machine.query, query[_NUMBER_BYTES:])

    def snapshot(self) -> Iterable[bytes]:
        return itertools.chain([self.position.to_bytes(_NUMBER_BYTES)], self.machine.snapshot())

    def restore(self, pieces: Iterator[bytes]) -> None:
        self.position = int.from_bytes(next(pieces))
        self.machine.restore(pieces)


def _answer(method: Callable[[bytes], bytes], argument: bytes) -> bytes:
    [answer] = answer_each(method, [argument], max_bytes=1)
    return answer if isinstance(answer, bytes) else f"raised {answer.kind}".encode()
