"""A client that keeps many commands in flight, follows redirects and retries under its session."""

from collections.abc import Mapping
from functools import partial

from pared.raft.replica import (
    Answers,
    Commands,
    NotLeader,
    OpenSession,
    Queries,
    Refused,
    Reply,
    Request,
    SessionExpired,
    SessionOpened,
)
from pared.raft.sim._history import Call, History
from pared.raft.sim._network import Network
from pared.raft.sim._server import OnReply, Server
from pared.raft.sim._world import World

_RETRY_TICKS = 2.0


class Client:
    def __init__(
        self, world: World, network: Network, servers: Mapping[str, Server], history: History
    ) -> None:
        self._world = world
        self._network = network
        self._servers = servers
        self._history = history
        self.target = world.random.choice(list(servers))
        self._session: int | None = None
        self._next_serial = 0
        self._commands: dict[int, Call] = {}  # Unanswered, by serial.
        self._queries: list[Call] = []
        self._was_served = True
        world.after(world.random.random() * _RETRY_TICKS, self._retry)

    @property
    def unanswered(self) -> int:
        return len(self._commands) + len(self._queries)

    def write(self, *commands: bytes) -> list[Call]:
        calls = [self._history.begin(command, is_read=False) for command in commands]
        first_serial = self._next_serial
        self._commands.update(enumerate(calls, first_serial))
        self._next_serial += len(calls)
        self._send_commands(first_serial)
        return calls

    def read(self, query: bytes) -> Call:
        call = self._history.begin(query, is_read=True)
        self._queries.append(call)
        self._send_queries([call])
        return call

    def give_up(self) -> None:
        """Stop waiting for the oldest command, whose outcome stays unknown."""
        if self._commands:
            del self._commands[next(iter(self._commands))]
            self._world.counts["unknown outcomes"] += 1

    def _retry(self) -> None:
        self._world.after(_RETRY_TICKS, self._retry)
        if self.unanswered and not self._was_served:
            self.target = self._world.random.choice(list(self._servers))
            self._resend()
        self._was_served = not self.unanswered

    def _resend(self) -> None:
        self._world.counts["retries"] += 1
        if self._commands:
            self._send_commands(next(iter(self._commands)))
        if self._queries:
            self._send_queries(self._queries[:])

    def _send_commands(self, first_serial: int) -> None:
        if self._session is None:
            self._send(OpenSession(), self._on_opened)
            return
        serials = range(first_serial, self._next_serial)
        commands = [self._commands[serial].numbered for serial in serials]
        request = Commands(self._session, first_serial, next(iter(self._commands)), commands)
        self._send(request, partial(self._on_commands, self._session))

    def _send_queries(self, calls: list[Call]) -> None:
        self._send(Queries([call.numbered for call in calls]), partial(self._on_queries, calls))

    def _send(self, request: Request, on_reply: OnReply) -> None:
        carry_back = partial(self._network.carry, self._on_reply, on_reply)
        self._network.carry(self._servers[self.target].submit, carry_back, request)

    def _on_reply(self, on_reply: OnReply, reply: Reply) -> None:
        assert not isinstance(reply, Refused), reply
        if not isinstance(reply, NotLeader):
            on_reply(reply)
        elif reply.leader not in (None, self.target) and self.unanswered:
            self.target = reply.leader
            self._resend()

    def _on_opened(self, reply: Reply) -> None:
        if isinstance(reply, SessionOpened) and self._session is None:
            self._session = reply.session
            self._resend()

    def _on_commands(self, session: int, reply: Reply) -> None:
        if session != self._session:
            return
        if isinstance(reply, SessionExpired):
            self._world.counts["sessions expired"] += 1
            self._world.counts["unknown outcomes"] += len(self._commands)
            self._session, self._commands = None, {}
        elif isinstance(reply, Answers):
            for serial, answer in enumerate(reply.answers, reply.first_serial):
                if serial in self._commands:
                    self._history.end(self._commands[serial], answer)
                    self._was_served = True
            self._forget_answered()

    def _forget_answered(self) -> None:
        # Only from the front, so that those left have consecutive serials.
        for serial, call in list(self._commands.items()):
            if call.answer is None:
                return
            del self._commands[serial]

    def _on_queries(self, calls: list[Call], reply: Reply) -> None:
        if isinstance(reply, Answers):
            for call, answer in zip(calls, reply.answers, strict=False):
                self._history.end(call, answer)
            self._queries = [call for call in self._queries if call.answer is None]
            self._was_served |= not self._commands
