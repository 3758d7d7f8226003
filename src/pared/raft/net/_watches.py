"""Questions that a leader holds until its state machine has an answer."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from typing import Protocol, runtime_checkable

from pared.raft._machine import StateMachine
from pared.raft.net._wire import AnyReply, Respond, Seen
from pared.raft.replica import Failure, Refused, failure_of

MAX_WATCHES = 10_000
MAX_WATCH_BYTES = 64 << 10

# One large change would otherwise be copied for all its watchers at once.
TURN_ANSWER_BYTES = 16 << 20

Look = Callable[[], bytes | None]
Key = tuple[object, int]  # A caller, and the id of its request.


@runtime_checkable
class Watchers(Protocol):
    """A state machine with one of these as its `watchers` has only the due watches looked at."""

    def due(self) -> Iterable[Look]:
        """Return the looks that found nothing, and might find something now."""

    def drop(self, look: Look, /) -> None:
        """Forget a look, which will not be called again."""


class Watches:
    """A watch gets one answer, and its client asks again. So a slow client queues nothing here."""

    def __init__(self, machine: StateMachine) -> None:
        self._machine = machine
        watchers = getattr(machine, "watchers", None)
        self._watchers = watchers if isinstance(watchers, Watchers) else None
        self._held: dict[Key, tuple[Look, Respond]] = {}
        self._ids: defaultdict[object, set[int]] = defaultdict(set)  # By caller.
        self._keys: dict[Look, Key] = {}  # Kept for `_watchers` alone.
        self._due: OrderedDict[Key, None] = OrderedDict()
        self._looked_index = 0
        self._room_bytes = TURN_ANSWER_BYTES

    def add(self, caller: object, id: int, query: bytes, respond: Respond) -> None:
        if len(query) > MAX_WATCH_BYTES:
            respond(Refused(f"A watch's query is over the limit of {MAX_WATCH_BYTES:,} bytes."))
        elif len(self._held) >= MAX_WATCHES:
            respond(Refused(f"The leader holds {MAX_WATCHES:,} watches, which is its limit."))
        else:
            try:
                look = self._machine.watch(query)
            except Exception as error:
                respond(Seen(failure_of(error)))
            else:
                self._hold(caller, id, look, respond)
                self._answer_due()

    def after_turn(self, applied_index: int) -> None:
        self._room_bytes = TURN_ANSWER_BYTES
        if self._held and self._looked_index != applied_index:
            self._looked_index = applied_index
            self._due.update(dict.fromkeys(self._newly_due()))
        if self._due:
            self._answer_due()

    def forget(self, caller: object, id: int) -> None:
        if (caller, id) in self._held:
            look, _ = self._held.pop((caller, id))
            self._ids[caller].remove(id)
            self._due.pop((caller, id), None)
            if self._watchers:
                self._watchers.drop(look)
                del self._keys[look]

    def forget_all(self, caller: object) -> None:
        for id in [*self._ids[caller]]:
            self.forget(caller, id)
        del self._ids[caller]

    def end_all(self, reply: Callable[[], AnyReply]) -> None:
        for key, (_, respond) in [*self._held.items()]:
            self.forget(*key)
            respond(reply())

    def _hold(self, caller: object, id: int, look: Look, respond: Respond) -> None:
        self.forget(caller, id)
        self._held[caller, id] = look, respond
        self._ids[caller].add(id)
        self._due[caller, id] = None
        if self._watchers:
            self._keys[look] = caller, id

    def _newly_due(self) -> Iterable[Key]:
        return [self._keys[look] for look in self._watchers.due()] if self._watchers else self._held

    def _answer_due(self) -> None:
        while self._due and self._room_bytes > 0:
            key, _ = self._due.popitem(last=False)
            look, respond = self._held[key]
            if (answer := _answer_of(look)) is not None:
                self._room_bytes -= len(answer)
                self.forget(*key)
                respond(Seen(answer))


def _answer_of(look: Look) -> bytes | Failure | None:
    try:
        answer = look()
        if answer is not None and type(answer) is not bytes:
            raise TypeError(f"A watch must find bytes or None, not {type(answer).__name__}.")
    except Exception as error:
        return failure_of(error)
    return answer
