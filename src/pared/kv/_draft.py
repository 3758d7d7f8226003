"""Operations tried aside, so that a command that fails at any step has changed nothing."""

import re
import reprlib

from pared.kv._answers import ABSENT, HEADER_BYTES, lease_of, pack_header, revision_of, value_of
from pared.kv._errors import LimitError, NotANumberError
from pared.kv._requests import (
    MAX_INTEGER,
    MIN_INTEGER,
    Condition,
    Delete,
    Get,
    Increment,
    Operation,
    Put,
    ValueIs,
    check_transaction_size,
)
from pared.kv._state import State

# Not all that `int` takes, which depends on Python's version and settings.
_NUMBER = re.compile(rb"\s{0,8}[-+]?\d{1,19}\s{0,8}")


class Draft:
    def __init__(self, state: State) -> None:
        self._state = state
        self._changes: list[tuple[str, bytes]] = []
        self._latest: dict[str, bytes] = {}
        self._lease_growth: dict[int, int] = {}
        self._read_bytes = 0

    def holds(self, condition: Condition) -> bool:
        record = self._record(condition.key)
        if isinstance(condition, ValueIs):
            size_fits = len(record) <= HEADER_BYTES + len(condition.value or b"")  # Spares a copy.
            return size_fits and value_of(record) == condition.value
        return revision_of(record) == condition.revision

    def run(self, operation: Operation) -> bytes | bool | int | None:
        old = self._record(operation.key)
        match operation:
            case Increment():
                return self._increment(operation.key, old, operation.by)
            case Put():
                return self._put(operation.key, old, operation.value, operation.lease or 0)
            case Delete():
                if old:
                    self._change(operation.key, old, ABSENT)
                return bool(old)
            case Get():
                self._read_bytes += len(old)
                check_transaction_size(self._read_bytes, "reads at least")
                return old or None

    def commit(self) -> None:
        for key, record in self._changes:
            if record:
                self._state.put(key, record[HEADER_BYTES:], lease_of(record))
            else:
                self._state.delete(key)

    def _record(self, key: str) -> bytes:
        return self._latest[key] if key in self._latest else self._state.keys.get(key)

    def _increment(self, key: str, old: bytes, by: int) -> int:
        if old and not _NUMBER.fullmatch(old, HEADER_BYTES):
            found = reprlib.repr(old[HEADER_BYTES : HEADER_BYTES + 100])
            raise NotANumberError(f"{key!r} holds {found}, which is not a whole number of 64 bits.")
        number = int(value_of(old) or 0) + by
        if not MIN_INTEGER <= number <= MAX_INTEGER:
            raise LimitError(f"{key!r} would hold {number}, which does not fit in 64 bits.")
        if by:
            self._put(key, old, b"%d" % number, lease_of(old))
        return number

    def _put(self, key: str, old: bytes, value: bytes, lease: int) -> int:
        revision = self._state.history.revision + len(self._changes) + 1
        self._change(key, old, pack_header(revision, lease) + value)
        return revision

    def _change(self, key: str, old: bytes, new: bytes) -> None:
        growth = self._lease_growth
        if lease := lease_of(old):
            growth[lease] = growth.get(lease, 0) - 1
        if lease := lease_of(new):
            growth[lease] = growth.get(lease, 0) + 1
            self._state.leases.require_room(lease, growth[lease])
        self._changes.append((key, new))
        self._latest[key] = new
