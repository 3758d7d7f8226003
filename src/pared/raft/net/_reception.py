"""A server's side of clients' requests. Most go to the replica; the rest are answered here."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from pared.raft._machine import StateMachine
from pared.raft.core import Change
from pared.raft.net._addresses import check_members
from pared.raft.net._backups import Backups
from pared.raft.net._driver import Driver
from pared.raft.net._errors import RefusedError
from pared.raft.net._peers import Peers
from pared.raft.net._watches import Watches
from pared.raft.net._wire import (
    AnyReply,
    Ask,
    Backup,
    Elsewhere,
    Forget,
    Index,
    Leading,
    Probe,
    ReadIndex,
    Report,
    Reported,
    Respond,
    Tell,
    Watch,
)
from pared.raft.replica import Answers, Busy, Commands, Queries, Refused, Reply

# An election is worth waiting for, but this server may be cut off from it.
PROBE_WAIT_TICKS = 25


class Caller(Protocol):
    def send(self, frame: Tell, /) -> None: ...


class Reception:
    def __init__(self, driver: Driver, peers: Peers, machine: StateMachine, has_tls: bool) -> None:
        self._driver = driver
        self._replica = driver.replica
        self._raft = driver.replica.raft
        self._peers = peers
        self._has_tls = has_tls
        self._watches = Watches(machine)
        self._backups = Backups(machine)
        self._probes: dict[Caller, Respond] = {}
        self._ticks = 0

    def serve(self, caller: Caller, ask: Ask) -> None:
        respond, request = partial(_respond, caller, ask.id), ask.request
        match request:
            case Commands() | Queries():
                self._driver.submit(respond, request)
            case Probe():
                self._probe(caller, respond)
            case Report(must_lead=True) if self._raft.leadership is None:
                respond(self._replica.redirection())
            case Report():
                respond(Reported(self._replica.status()))
            case ReadIndex():
                self._read_index(respond)
            case Watch(query) if self._is_up_to_date():
                self._watches.add(caller, ask.id, query, respond)
            case Watch():
                respond(Busy() if self._raft.leadership else self._replica.redirection())
            case Forget():
                self._watches.forget(caller, ask.id)
            case Backup(True, number):
                self._backups.expect((caller, number))
                self._after_read(respond, partial(self._backups.begin, (caller, number), respond))
            case Backup(_, number):
                self._backups.go_on((caller, number), respond)
            case Change():
                self._change(request, respond)
            case _:
                self._driver.submit(respond, request)

    def forget(self, caller: Caller) -> None:
        self._probes.pop(caller, None)
        self._watches.forget_all(caller)
        self._backups.forget(caller)

    def tick(self) -> None:
        self._ticks += 1
        if self._ticks % PROBE_WAIT_TICKS == 0:
            self._answer_probes()

    def after_turn(self) -> None:
        state = self._raft.state
        if self._probes and state.leader is not None:
            self._answer_probes()
        if self._raft.leadership is None:
            self._watches.end_all(self._replica.redirection)
        else:
            self._watches.after_turn(state.applied_index)

    def _is_up_to_date(self) -> bool:
        """Return whether we lead, and have applied all that our predecessors did."""
        leadership, state = self._raft.leadership, self._raft.state
        return leadership is not None and state.log.term_at(state.applied_index) == state.term

    def _probe(self, caller: Caller, respond: Respond) -> None:
        if self._raft.state.leader is None:
            self._probes[caller] = respond
        else:
            respond(self._who_leads())

    def _answer_probes(self) -> None:
        if self._probes:
            probes, self._probes, reply = self._probes, {}, self._who_leads()
            for respond in probes.values():
                respond(reply)

    def _who_leads(self) -> AnyReply:
        state = self._raft.state
        configuration = state.log.configuration
        addresses = [member.address for member in configuration.members.values()]
        addresses += self._peers.announced.values()
        if self._raft.leadership is None:
            return Elsewhere(self._replica.redirection().address, addresses, configuration.origin)
        return Leading(state.me.id, configuration.origin, addresses)

    def _read_index(self, respond: Respond) -> None:
        state, leadership = self._raft.state, self._raft.leadership
        # The heartbeats that confirm it carry this index, so a follower need not wait for more.
        known = state.commit_index if leadership and leadership.has_committed else None
        self._after_read(respond, lambda: respond(Index(known or state.applied_index)))

    def _after_read(self, respond: Respond, action: Callable[[], None]) -> None:
        """Act once the state machine holds every write that was acknowledged before now."""

        def on_reply(reply: Reply) -> None:
            if isinstance(reply, Answers):
                action()
            else:
                respond(reply)

        self._driver.submit(on_reply, Queries([]))

    def _change(self, change: Change, respond: Respond) -> None:
        try:
            check_members(change.voters | change.learners, self._has_tls)
        except RefusedError as error:
            respond(Refused(str(error)))
        else:
            self._driver.submit(respond, change)


def _respond(caller: Caller, id: int, reply: AnyReply) -> None:
    caller.send(Tell(id, reply))
