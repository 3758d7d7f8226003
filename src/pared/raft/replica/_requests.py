"""What clients ask and are told (§8). Requests that go into the log are a stored format."""

from msgspec import Struct

from pared.raft.core import Change

MAX_FAILURE_CHARACTERS = 1_000


class OpenSession(Struct, frozen=True, array_like=True, tag="open"):
    """Answered by `SessionOpened`. A repeat opens a second session, which expires unused."""


class CloseSession(Struct, frozen=True, array_like=True, tag="close"):
    session: int


class Commands(Struct, frozen=True, array_like=True, tag="run", gc=False):
    """Commands with consecutive serial numbers, which start at 0 in each session.

    They run once and in order, however often they are sent and however they are grouped.
    The client waits for no answer below `settled_below`: those answers are forgotten, and those
    commands, if they have not run yet, never will.
    """

    session: int
    first_serial: int
    settled_below: int
    commands: list[bytes]


class Queries(Struct, frozen=True, array_like=True, tag="queries"):
    """Linearizable reads. They need no session, and add nothing to the log."""

    queries: list[bytes]


class Transfer(Struct, frozen=True, array_like=True, tag="transfer"):
    """Hand leadership to a voter or, with None, to the one that is furthest along."""

    successor: str | None = None


class Failure(Struct, frozen=True, array_like=True):
    """Stands for the answer of a command or query that raised."""

    kind: str
    message: str

    def __len__(self) -> int:
        # Messages can differ between servers, whose counts of stored bytes must not.
        return MAX_FAILURE_CHARACTERS


def failure_of(error: BaseException) -> Failure:
    # A lone surrogate in the text would make every later snapshot fail to encode.
    message = str(error)[:MAX_FAILURE_CHARACTERS].encode(errors="replace").decode()
    return Failure(type(error).__name__, message)


class _Reply(Struct, frozen=True, array_like=True, tag=True):
    pass


class SessionOpened(_Reply, frozen=True):
    session: int


class Answers(_Reply, frozen=True, gc=False):
    """One answer for each query, or for each command from `first_serial` on.

    Past `max_answer_bytes` there are fewer, or none. The rest have not run: send them again.
    """

    answers: list[bytes | Failure]
    first_serial: int = 0


class Done(_Reply, frozen=True):
    """The session is closed, the change committed, or leadership handed over."""


class OutOfOrder(_Reply, frozen=True):
    """Nothing ran, because earlier commands have not arrived. Send again from `next_serial`."""

    next_serial: int


class SessionExpired(_Reply, frozen=True):
    """The session is gone, and with it the record of which commands ran."""

    message: str = (
        "The session has expired, so the outcome of its unanswered commands is unknown: "
        "each ran once or not at all."
    )


class NotLeader(_Reply, frozen=True):
    """Ask the leader, if one is known. The request may still take effect, so keep its serials."""

    leader: str | None
    address: str | None


class Busy(_Reply, frozen=True):
    """The request was not taken. Send it again shortly."""


class Refused(_Reply, frozen=True):
    """The request changed nothing, for a reason that waiting alone will not mend."""

    message: str


Logged = OpenSession | CloseSession | Commands
Request = Logged | Queries | Change | Transfer
Reply = SessionOpened | Answers | Done | OutOfOrder | SessionExpired | NotLeader | Busy | Refused
