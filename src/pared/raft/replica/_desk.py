"""Clients' requests, from their arrival to their one reply."""

import itertools
from collections.abc import Sequence
from typing import Generic, TypeVar

import msgspec

from pared.raft.core import Change, ChangeError, Entry, Leader, Raft, Ready
from pared.raft.replica._admission import RequestError, admit
from pared.raft.replica._requests import (
    Busy,
    CloseSession,
    Commands,
    Done,
    Logged,
    NotLeader,
    OpenSession,
    Queries,
    Refused,
    Reply,
    Request,
    Transfer,
)
from pared.raft.replica._sessions import Batch, Sessions, size_of_answers

Ticket = TypeVar("Ticket")

_LOGGED = (Commands, OpenSession, CloseSession)  # Faster in `isinstance` than their union.
_decode_batch = msgspec.msgpack.Decoder(Batch).decode


class Desk(Generic[Ticket]):
    def __init__(self, raft: Raft, sessions: Sessions) -> None:
        self._raft = raft
        self._settings = raft.state.settings
        self._sessions = sessions
        self._replies: list[tuple[Ticket, Reply]] = []
        self._elapsed_ticks = 0  # As leader, since the last batch.

        self._batch: list[tuple[Ticket, Logged]] = []
        self._batch_bytes = 0
        self._proposed: dict[tuple[int, int], list[Ticket]] = {}  # By index and term.
        self._reads: dict[int, tuple[Ticket, Queries, int]] = {}  # With their sizes.
        self._read_bytes = 0
        self._read_tokens = itertools.count()
        self._changes: list[Ticket] = []  # This and the next hold one at most.
        self._transfers: list[tuple[Ticket, str]] = []
        self._transfer_ticks = 0
        self._unanswered = 0

    def tick(self) -> None:
        self._elapsed_ticks += self._raft.leadership is not None
        self._transfer_ticks += 1

    def submit(self, ticket: Ticket, request: Request) -> None:
        self._unanswered += 1
        try:
            request, size_bytes = admit(request, self._settings)
            reply = self._take(ticket, request, size_bytes)
        except (ChangeError, RequestError) as error:
            reply = Refused(str(error))
        if reply is not None:
            self._reply(ticket, reply)

    def propose(self) -> None:
        """Append all requests that have gathered, as one entry."""
        if not self._batch or self._raft.leadership is None:
            return
        state, settings = self._raft.state, self._settings
        batch = Batch(
            self._elapsed_ticks,
            settings.session_idle_ticks,
            settings.max_sessions,
            settings.max_session_bytes,
            settings.max_answer_bytes,
            [request for _, request in self._batch],
        )
        index = state.append(msgspec.msgpack.encode(batch))
        self._proposed[index, state.term] = [ticket for ticket, _ in self._batch]
        self._batch, self._batch_bytes, self._elapsed_ticks = [], 0, 0

    def settle(self, ready: Ready) -> list[tuple[Ticket, Reply]]:
        """Apply what is committed, and return every reply that can now be given."""
        for entry in ready.committed:
            self._apply(entry)
        if ready.reads:
            self._answer_reads(ready.reads)
        if ready.change_result is not None:
            error = ready.change_result.error
            self._reply(self._changes.pop(), Refused(error) if error else Done())
        if self._unanswered and self._raft.leadership is None:
            self._redirect_all()
        if self._transfers:
            self._settle_transfer()
        replies, self._replies = self._replies, []
        return replies

    def _take(self, ticket: Ticket, request: Request, size_bytes: int) -> Reply | None:
        leadership = self._raft.leadership
        if leadership is None:
            return self.redirection()
        if self._unanswered > self._settings.max_waiting_requests:
            return Busy()
        if isinstance(request, _LOGGED):
            return self._take_logged(ticket, request, size_bytes, leadership)
        if isinstance(request, Queries):
            return self._take_read(ticket, request, size_bytes, leadership)
        return self._take_order(ticket, request, leadership)

    def _take_logged(
        self, ticket: Ticket, request: Logged, size_bytes: int, leadership: Leader
    ) -> Reply | None:
        if not self._batch and not leadership.takes_commands:  # Asked once for each entry.
            return Busy()
        self._batch.append((ticket, request))
        self._batch_bytes += size_bytes
        if self._batch_bytes >= self._settings.max_append_bytes:
            self.propose()
        return None

    def _take_read(
        self, ticket: Ticket, request: Queries, size_bytes: int, leadership: Leader
    ) -> Reply | None:
        if self._read_bytes >= self._settings.max_backlog_bytes:
            return Busy()
        # Tokens are ours and never used twice, whatever a client does when it retries.
        token = next(self._read_tokens)
        self._reads[token] = ticket, request, size_bytes
        self._read_bytes += size_bytes
        leadership.reads.add(token)
        return None

    def _take_order(
        self, ticket: Ticket, order: Change | Transfer, leadership: Leader
    ) -> Reply | None:
        if self._changes or self._transfers or not leadership.membership.is_settled:
            return Busy()
        if isinstance(order, Change):
            leadership.membership.start(order)
            self._changes.append(ticket)
        elif order.successor == self._raft.state.me.id:
            return Done()
        else:
            self._transfers.append((ticket, leadership.hand_over(order.successor)))
            self._transfer_ticks = 0
        return None

    def _apply(self, entry: Entry) -> None:
        if isinstance(entry.data, bytes):
            replies = self._sessions.apply(_decode_batch(entry.data))
            if tickets := self._proposed.pop((entry.index, entry.term), None):
                self._replies += zip(tickets, replies, strict=True)
                self._unanswered -= len(tickets)

    def _answer_reads(self, tokens: Sequence[int]) -> None:
        room_bytes = self._settings.max_answer_bytes
        for token in tokens:
            ticket, request, size_bytes = self._reads.pop(token)
            self._read_bytes -= size_bytes
            if room_bytes <= 0:
                self._reply(ticket, Busy())
                continue
            reply = self._sessions.query(request.queries, room_bytes)
            room_bytes -= size_of_answers(reply.answers)
            self._reply(ticket, reply)

    def _settle_transfer(self) -> None:
        leader, leadership = self._raft.state.leader, self._raft.leadership
        if leader is None:
            # One election timeout for the handover, and two for the election that follows it.
            if self._transfer_ticks > 3 * self._settings.election_ticks:
                self._reply(self._transfers.pop()[0], self.redirection())
        elif leadership is None or leadership.handover is None:
            ticket, successor = self._transfers.pop()
            failure = Refused(f"{successor} did not take over; {leader.id} leads. Is it running?")
            self._reply(ticket, Done() if leader.id == successor else failure)

    def _redirect_all(self) -> None:
        waiting = [ticket for tickets in self._proposed.values() for ticket in tickets]
        waiting += [ticket for ticket, _ in self._batch]
        waiting += [ticket for ticket, _, _ in self._reads.values()]
        for ticket in waiting + self._changes:
            self._reply(ticket, self.redirection())
        self._proposed, self._reads, self._changes = {}, {}, []
        self._batch, self._batch_bytes, self._read_bytes = [], 0, 0

    def redirection(self) -> NotLeader:
        state = self._raft.state
        if state.leader is None:
            return NotLeader(None, None)
        member = state.log.configuration.members.get(state.leader.id)
        return NotLeader(state.leader.id, member.address if member else None)

    def _reply(self, ticket: Ticket, reply: Reply) -> None:
        self._replies.append((ticket, reply))
        self._unanswered -= 1
