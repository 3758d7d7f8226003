"""The store as a state machine."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.msgpack import encode

from pared.kv import _snapshot
from pared.kv._answers import Listed, Transacted
from pared.kv._draft import Draft
from pared.kv._leases import Leases
from pared.kv._requests import (
    Command,
    Expire,
    Get,
    Grant,
    List,
    Put,
    Renew,
    Revoke,
    Transaction,
    check_transaction_size,
    decode_command,
    decode_follow,
    decode_query,
)
from pared.kv._state import State
from pared.kv._watchers import Watcher, Watchers
from pared.raft import StateMachine

PAGE_BYTES = 1 << 20


class Store(StateMachine):
    """Keys, leases and recent changes. It reads no clock: `_expiry` ends leases through the log.

    `on_lease` is told of each lease that is granted, renewed or ended.
    """

    kind = "kv"

    def __init__(self) -> None:
        self._state = State()
        self.watchers = Watchers(self._state.history)
        self.on_lease: Callable[[int], None] | None = None

    @property
    def leases(self) -> Leases:
        return self._state.leases

    def apply(self, command: bytes) -> bytes:
        request = decode_command(command)
        if type(request) is Put and request.lease is None:  # It cannot fail, so needs no draft.
            state = self._state
            state.put(request.key, request.value, 0)
            return encode(state.history.revision)
        check_transaction_size(len(command), "takes")
        return encode(self._run(request))

    def query(self, query: bytes) -> bytes:
        request = decode_query(query)
        if isinstance(request, Get):
            return self._state.keys.get(request.key)
        return encode(self._list(request))

    def watch(self, query: bytes) -> Watcher:
        return Watcher(self.watchers, decode_follow(query))

    def snapshot(self) -> Iterable[bytes]:
        return _snapshot.freeze(self._state)

    def restore(self, pieces: Iterator[bytes]) -> None:
        old, self._state = self._state, _snapshot.load(pieces)
        self.watchers.history = self._state.history
        for tree in old.trees.values():
            tree.discard()

    def _run(self, command: Command) -> object:
        match command:
            case Transaction():
                return self._transact(command)
            case Grant():
                return self._announce(self.leases.grant(command.seconds))
            case Renew():
                self.leases.renew(command.lease)
                return self._announce(command.lease)
            case Revoke() | Expire():
                return self._end_lease(command)
        draft = Draft(self._state)
        result = draft.run(command)
        draft.commit()
        return result

    def _transact(self, transaction: Transaction) -> Transacted:
        draft = Draft(self._state)
        succeeded = all(map(draft.holds, transaction.when))
        results = list(map(draft.run, transaction.then if succeeded else transaction.otherwise))
        draft.commit()
        return Transacted(succeeded, self._state.history.revision, results)

    def _end_lease(self, command: Revoke | Expire) -> bool:
        terms = self.leases.get(command.lease)
        if terms is None or (isinstance(command, Expire) and command.renewals != terms.renewals):
            return False
        self._state.revoke(command.lease)
        self._announce(command.lease)
        return True

    def _announce(self, lease: int) -> int:
        if self.on_lease is not None:
            self.on_lease(lease)
        return lease

    def _list(self, request: List) -> Listed:
        page = Listed(self._state.history.revision, {}, has_more=False)
        size_bytes = 0
        for key, record in self._state.keys.scan(request.prefix, request.after):
            if len(page.records) == request.limit or size_bytes >= PAGE_BYTES:
                page.has_more = True
                break
            page.records[key] = record
            size_bytes += len(key) + len(record)
        return page
