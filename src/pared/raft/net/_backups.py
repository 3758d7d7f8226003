"""Frozen views of a leader's state machine, which clients pull a few pieces at a time."""

import asyncio
from collections.abc import Iterator
from functools import partial

from pared.raft._machine import StateMachine
from pared.raft.net._lanes import Pacer
from pared.raft.net._wire import Pieces, Respond
from pared.raft.replica import Refused

# A view keeps alive whatever has been overwritten since, so the oldest gives way.
MAX_BACKUPS = 2

_REPLY_BYTES = 1 << 20
_PIECE_OVERHEAD_BYTES = 64

Key = tuple[object, int]  # A caller, and its number for the backup.


class Backups:
    def __init__(self, machine: StateMachine) -> None:
        self._machine = machine
        self._views: dict[Key, Iterator[bytes] | None] = {}  # None while it is not at rest.

    def expect(self, key: Key) -> None:
        self._views.pop(key, None)
        self._views[key] = None
        if len(self._views) > MAX_BACKUPS:
            del self._views[next(iter(self._views))]

    def begin(self, key: Key, respond: Respond) -> None:
        if key in self._views:
            try:
                self._views[key] = Pacer()(self._machine.snapshot(), is_awaited=True)
            except Exception as error:
                respond(_failed(error))
                return
        self.go_on(key, respond)

    def go_on(self, key: Key, respond: Respond) -> None:
        view = self._views.get(key)
        if view is None:
            respond(Refused(f"The backup gave way to later ones: {MAX_BACKUPS} can run at once."))
            return
        self._views[key] = None
        taking = asyncio.get_running_loop().run_in_executor(None, _take_pieces, view)
        taking.add_done_callback(partial(self._send, key, view, respond))

    def forget(self, caller: object) -> None:
        self._views = {key: view for key, view in self._views.items() if key[0] is not caller}

    def _send(
        self,
        key: Key,
        view: Iterator[bytes],
        respond: Respond,
        taken: asyncio.Future[list[bytes]],
    ) -> None:
        error = taken.exception()
        respond(_failed(error) if error else Pieces(self._machine.kind, taken.result()))
        if error or not taken.result():
            self._views.pop(key, None)
        elif key in self._views:
            self._views[key] = view


def _take_pieces(view: Iterator[bytes]) -> list[bytes]:
    pieces, size_bytes = [], 0
    for piece in view:
        pieces.append(piece)
        size_bytes += len(piece) + _PIECE_OVERHEAD_BYTES
        if size_bytes >= _REPLY_BYTES:
            break
    return pieces


def _failed(error: BaseException) -> Refused:
    return Refused(f"The state machine could not make a snapshot: {error!r}")
