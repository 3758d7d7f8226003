"""Questions that a leader holds until its state machine has an answer."""

from collections.abc import Callable

from pared.raft._machine import StateMachine
from pared.raft.net._wire import AnyReply, Seen
from pared.raft.replica import Refused, failure_of

MAX_WATCHES = 10_000
MAX_WATCH_BYTES = 64 << 10

Look = Callable[[], bytes | None]
Respond = Callable[[AnyReply], None]


class Watches:
    """A watch gets one answer, and its client asks again. So a slow client queues nothing here."""

    def __init__(self, machine: StateMachine) -> None:
        self._machine = machine
        self._held: dict[tuple[object, int], tuple[Look, Respond]] = {}  # By caller and id.

    @property
    def count(self) -> int:
        return len(self._held)

    def add(self, caller: object, id: int, query: bytes, respond: Respond) -> None:
        if len(query) > MAX_WATCH_BYTES:
            respond(Refused(f"A watch's query is over the limit of {MAX_WATCH_BYTES:,} bytes."))
        elif self.count >= MAX_WATCHES:
            respond(Refused(f"The leader holds {MAX_WATCHES:,} watches, which is its limit."))
        else:
            try:
                look = self._machine.watch(query)
            except Exception as error:
                respond(Seen(failure_of(error)))
            else:
                if not _answer(look, respond):
                    self._held[caller, id] = look, respond

    def look(self) -> None:
        for key in [key for key, watch in self._held.items() if _answer(*watch)]:
            del self._held[key]

    def forget(self, caller: object, id: int) -> None:
        self._held.pop((caller, id), None)

    def forget_all(self, caller: object) -> None:
        for key in [key for key in self._held if key[0] is caller]:
            del self._held[key]

    def end_all(self, reply: AnyReply) -> None:
        held, self._held = self._held, {}
        for _, respond in held.values():
            respond(reply)


def _answer(look: Look, respond: Respond) -> bool:
    try:
        answer = look()
    except Exception as error:
        respond(Seen(failure_of(error)))
        return True
    if answer is not None:
        respond(Seen(answer))
    return answer is not None
