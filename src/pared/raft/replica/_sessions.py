"""Exactly-once commands, as a layer over any state machine (§8, thesis §6.3)."""

import inspect
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator

import msgspec
from msgspec import Struct

from pared.raft._machine import StateMachine
from pared.raft.replica._requests import (
    Answers,
    CloseSession,
    Commands,
    Done,
    Failure,
    Logged,
    OutOfOrder,
    Reply,
    SessionExpired,
    SessionOpened,
    failure_of,
)

# Counted for every stored answer, so that the limit in bytes also bounds empty ones.
_ANSWER_OVERHEAD_BYTES = 40


class Batch(Struct, frozen=True, array_like=True):
    """The content of one log entry.

    It carries the time that its leader has counted since its last batch, and that leader's
    limits, so sessions expire at the same place in the log on every server.
    """

    elapsed_ticks: int
    session_idle_ticks: int
    max_sessions: int
    max_session_bytes: int
    max_answer_bytes: int
    requests: list[Logged]


class _Session(Struct, array_like=True):
    id: int
    used_at_ticks: int
    first_serial: int  # Of `answers`.
    answers: list[bytes | Failure]
    stored_bytes: int = 0


class _Table(Struct, array_like=True):
    clock_ticks: int
    opened: int
    stored_bytes: int
    sessions: list[_Session]


# The first piece of a snapshot of a state that no client has written to.
NO_SESSIONS = msgspec.msgpack.encode(_Table(clock_ticks=0, opened=0, stored_bytes=0, sessions=[]))


class Sessions:
    def __init__(self, machine: StateMachine) -> None:
        if inspect.isgeneratorfunction(machine.snapshot):
            raise TypeError(
                f"{type(machine).__name__}.snapshot is a generator, so it would read the state "
                "while later commands change it. Copy the state first, and return a generator."
            )
        self._machine = machine
        self._room_bytes = 0  # For more answers in the entry that is being applied.
        self._load(NO_SESSIONS)

    def apply(self, batch: Batch) -> list[Reply]:
        self._clock_ticks += batch.elapsed_ticks
        self._room_bytes = min(batch.max_answer_bytes, batch.max_session_bytes)
        replies = [
            self._run(request) if type(request) is Commands else self._open_or_close(request)
            for request in batch.requests
        ]
        self._expire_unused(batch)
        if self._stored_bytes > batch.max_session_bytes:
            self._expire_largest(batch.max_session_bytes)
        return replies

    def query(self, queries: list[bytes], max_bytes: int) -> Answers:
        return Answers(answer_each(self._machine.query, queries, max_bytes))

    def snapshot(self) -> Iterable[bytes]:
        """Return a frozen view: the sessions in one piece, and then the machine's pieces."""
        copies = [
            msgspec.structs.replace(session, answers=session.answers[:])
            for session in self._sessions.values()
        ]
        table = _Table(self._clock_ticks, self._opened, self._stored_bytes, copies)
        return itertools.chain(map(msgspec.msgpack.encode, [table]), self._machine.snapshot())

    def restore(self, pieces: Iterator[bytes]) -> None:
        self._load(next(pieces))
        self._machine.restore(pieces)

    def _load(self, piece: bytes) -> None:
        table = msgspec.msgpack.decode(piece, type=_Table)
        self._clock_ticks = table.clock_ticks
        self._opened = table.opened
        self._stored_bytes = table.stored_bytes
        # The one unused for longest comes first.
        self._sessions = OrderedDict((session.id, session) for session in table.sessions)

    def _open_or_close(self, request: Logged) -> Reply:
        if isinstance(request, CloseSession):
            self._close(request.session)
            return Done()
        self._opened += 1
        self._sessions[self._opened] = _Session(self._opened, self._clock_ticks, 0, [])
        return SessionOpened(self._opened)

    def _run(self, request: Commands) -> Reply:
        session = self._sessions.get(request.session)
        if session is None:
            return SessionExpired()
        session.used_at_ticks = self._clock_ticks
        self._sessions.move_to_end(session.id)
        if request.settled_below > session.first_serial:
            self._forget_below(session, request.settled_below)

        next_serial = session.first_serial + len(session.answers)
        repeated = next_serial - request.first_serial
        if repeated < 0:
            return OutOfOrder(next_serial)
        answers = answer_each(self._machine.apply, request.commands[repeated:], self._room_bytes)
        session.answers += answers
        size_bytes = size_of_answers(answers)
        session.stored_bytes += size_bytes
        self._stored_bytes += size_bytes
        self._room_bytes -= size_bytes
        return _stored_answers(session, request) if repeated else Answers(answers, next_serial)

    def _forget_below(self, session: _Session, serial: int) -> None:
        count = serial - session.first_serial
        forgets_all = count >= len(session.answers)
        size_bytes = (
            session.stored_bytes if forgets_all else size_of_answers(session.answers[:count])
        )
        session.stored_bytes -= size_bytes
        self._stored_bytes -= size_bytes
        del session.answers[:count]
        session.first_serial = serial

    def _close(self, session_id: int) -> None:
        if session := self._sessions.pop(session_id, None):
            self._stored_bytes -= session.stored_bytes

    def _expire_unused(self, batch: Batch) -> None:
        while self._sessions:
            oldest = next(iter(self._sessions.values()))
            if (
                self._clock_ticks - oldest.used_at_ticks <= batch.session_idle_ticks
                and len(self._sessions) <= batch.max_sessions
            ):
                return
            self._close(oldest.id)

    def _expire_largest(self, max_bytes: int) -> None:
        for session in sorted(self._sessions.values(), key=lambda each: -each.stored_bytes):
            if self._stored_bytes <= max_bytes:
                return
            self._close(session.id)


def _stored_answers(session: _Session, request: Commands) -> Answers:
    start = max(request.first_serial - session.first_serial, 0)
    end = max(request.first_serial + len(request.commands) - session.first_serial, 0)
    return Answers(session.answers[start:end], session.first_serial + start)


def size_of_answers(answers: list[bytes | Failure]) -> int:
    return sum(map(len, answers)) + _ANSWER_OVERHEAD_BYTES * len(answers)


def answer_each(
    method: Callable[[bytes], bytes], arguments: list[bytes], max_bytes: int
) -> list[bytes | Failure]:
    """Return what clients are told of calls to a state machine, which stop at `max_bytes`."""
    answers: list[bytes | Failure] = []
    for argument in arguments:
        if max_bytes <= 0:
            break
        try:
            answer: bytes | Failure = method(argument)
            if type(answer) is not bytes:
                raise TypeError(f"An answer must be bytes, not {type(answer).__name__}.")
        except (OSError, MemoryError):
            raise
        except Exception as error:
            answer = failure_of(error)
        answers.append(answer)
        max_bytes -= len(answer) + _ANSWER_OVERHEAD_BYTES
    return answers
