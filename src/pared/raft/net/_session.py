"""A client's session, under which sending a command again is harmless (§8)."""

from collections import deque
from functools import partial

from pared.raft.net._errors import ClusterTimeoutError
from pared.raft.net._line import Line
from pared.raft.net._outbox import BUSY_SECONDS, Group, OnWork, Outbox
from pared.raft.net._wire import AnyReply, AnyRequest
from pared.raft.replica import (
    Busy,
    CloseSession,
    Commands,
    OpenSession,
    SessionExpired,
    SessionOpened,
)


class CommandOutbox(Outbox):
    def __init__(self, line: Line, timeout_seconds: float, on_work: OnWork) -> None:
        super().__init__(line, timeout_seconds, on_work)
        self._origin: int | None = None
        self._session: int | None = None
        self._is_opening = False
        self._next_serial = 0

    def enter_cluster(self, origin: int) -> None:
        """One that was founded again, or restored, has given our session's number to another."""
        if origin != self._origin:
            self._origin = origin
            self._end_session()

    def close_session(self) -> None:
        if self._session is not None and self._line.leader is not None:
            self._line.ask(CloseSession(self._session), lambda _: None)

    def _request(self, group: Group) -> AnyRequest:
        assert self._session is not None
        if not group.sends:
            group.first_serial = self._next_serial
            self._next_serial += len(group.items)
        settled_below = self._flying[0].first_serial
        return Commands(self._session, group.first_serial, settled_below, group.items)

    def _is_ready(self) -> bool:
        if self._session is None and not self._is_opening:
            self._is_opening = True
            self._line.ask(OpenSession(), self._on_opened)
        return self._session is not None

    def _is_in_doubt(self, group: Group) -> bool:
        return group.sends > 0

    def _on_opened(self, reply: AnyReply | None) -> None:
        self._is_opening = False
        if isinstance(reply, SessionOpened):
            self._session = reply.session
        self._send_soon(BUSY_SECONDS if isinstance(reply, Busy) else 0)

    def _on_setback(self, reply: AnyReply | None) -> None:
        has_expired = isinstance(reply, SessionExpired)
        if has_expired:
            # This sending came too late to run. So a client that was merely idle notices nothing.
            for group in self._flying:
                group.sends -= 1
        super()._on_setback(reply)
        if has_expired:
            self._end_session()

    def _end_session(self) -> None:
        """Go on without the session, failing every command that may have run under it."""
        self._session, self._next_serial = None, 0
        for group in self._waiting:
            if group.sends:
                group.fail(partial(ClusterTimeoutError, "The session has expired.", True))
        self._waiting = deque(group for group in self._waiting if not group.sends)
