"""Questions that a leader holds until its state machine has an answer."""

from collections import defaultdict
from collections.abc import Callable

from pared.raft._machine import StateMachine
from pared.raft.net._wire import AnyReply, Respond, Seen
from pared.raft.replica import Failure, Refused, failure_of

MAX_WATCHES = 10_000
MAX_WATCH_BYTES = 64 << 10

# One large change would otherwise be copied for all its watchers at once.
TURN_ANSWER_BYTES = 16 << 20

Look = Callable[[], bytes | None]


class Watches:
    """A watch gets one answer, and its client asks again. So a slow client queues nothing here."""

    def __init__(self, machine: StateMachine) -> None:
        self._machine = machine
        self._held: dict[tuple[object, int], tuple[Look, Respond]] = {}  # By caller and id.
        self._ids: defaultdict[object, set[int]] = defaultdict(set)  # By caller.
        self._looked_index: int | None = None  # None while some have yet to look there.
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
                if not self._answer(look, respond):
                    self._held[caller, id] = look, respond
                    self._ids[caller].add(id)

    def after_turn(self, applied_index: int) -> None:
        self._room_bytes = TURN_ANSWER_BYTES
        if self._held and self._looked_index != applied_index:
            self._looked_index = applied_index
            for key in [key for key, watch in self._held.items() if self._answer(*watch)]:
                self.forget(*key)

    def forget(self, caller: object, id: int) -> None:
        if self._held.pop((caller, id), None):
            self._ids[caller].remove(id)

    def forget_all(self, caller: object) -> None:
        for id in self._ids.pop(caller, ()):
            del self._held[caller, id]

    def end_all(self, reply: Callable[[], AnyReply]) -> None:
        while self._held:
            (caller, id), (_, respond) = self._held.popitem()
            self._ids[caller].remove(id)
            respond(reply())

    def _answer(self, look: Look, respond: Respond) -> bool:
        if self._room_bytes <= 0:
            self._looked_index = None
            return False
        try:
            answer: bytes | Failure | None = look()
            if answer is None:
                return False
            if type(answer) is not bytes:
                raise TypeError(f"An answer must be bytes, not {type(answer).__name__}.")
        except Exception as error:
            answer = failure_of(error)
        self._room_bytes -= len(answer)
        respond(Seen(answer))
        return True
