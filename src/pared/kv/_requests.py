"""Commands and queries. Commands are a stored format: a tag's layout and meaning never change."""

import reprlib
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from pared.kv._errors import LimitError

MAX_KEY_CHARACTERS = 1_024
MAX_VALUE_BYTES = 4 << 20
MAX_TRANSACTION_STEPS = 1_000
MAX_TRANSACTION_BYTES = 12 << 20
MAX_PAGE_ENTRIES = 1_000
MAX_LEASES = 100_000
MAX_LEASE_KEYS = 10_000
MIN_LEASE_SECONDS, MAX_LEASE_SECONDS = 0.1, 1e9
MIN_INTEGER, MAX_INTEGER = -(2**63), 2**63 - 1

Key = Annotated[str, Meta(min_length=1, max_length=MAX_KEY_CHARACTERS)]
Prefix = Annotated[str, Meta(max_length=MAX_KEY_CHARACTERS)]
Value = Annotated[bytes, Meta(max_length=MAX_VALUE_BYTES)]
Count = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
LeaseId = Annotated[int, Meta(ge=1, le=MAX_INTEGER)]
_FEW = Meta(max_length=MAX_TRANSACTION_STEPS)


class _Request(Struct, frozen=True, array_like=True, gc=False, forbid_unknown_fields=True):
    pass


class Get(_Request, frozen=True, tag="get"):
    """In a transaction, gives the key's `Entry` or None."""

    key: Key


class Put(_Request, frozen=True, tag="put"):
    """In a transaction, gives the key's new revision."""

    key: Key
    value: Value
    lease: LeaseId | None = None


class Delete(_Request, frozen=True, tag="delete"):
    """In a transaction, gives whether the key was there."""

    key: Key


class Increment(_Request, frozen=True, tag="increment"):
    """In a transaction, gives the new number."""

    key: Key
    by: Annotated[int, Meta(ge=MIN_INTEGER, le=MAX_INTEGER)] = 1


class ValueIs(_Request, frozen=True, tag="value"):
    """The condition that a key holds this value or, with None, is absent."""

    key: Key
    value: Value | None


class RevisionIs(_Request, frozen=True, tag="revision"):
    """The condition that a key was last written at this revision or, with 0, is absent."""

    key: Key
    revision: Count


Operation = Get | Put | Delete | Increment
Condition = ValueIs | RevisionIs


class Transaction(_Request, frozen=True, tag="transaction"):
    when: Annotated[list[Condition], _FEW]
    then: Annotated[list[Operation], _FEW]
    otherwise: Annotated[list[Operation], _FEW]


class Grant(_Request, frozen=True, tag="grant"):
    seconds: Annotated[float, Meta(ge=MIN_LEASE_SECONDS, le=MAX_LEASE_SECONDS)]


class Renew(_Request, frozen=True, tag="renew"):
    lease: LeaseId


class Revoke(_Request, frozen=True, tag="revoke"):
    lease: LeaseId


class Expire(_Request, frozen=True, tag="expire"):
    """A leader's finding that time ran out. It is void if a renewal got into the log first."""

    lease: LeaseId
    renewals: Count


class List(_Request, frozen=True, tag="list"):
    prefix: Prefix
    after: Prefix
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_ENTRIES)]


class Follow(_Request, frozen=True, tag="follow"):
    """A watch's long poll, for the changes after `revision`."""

    prefix: Prefix
    is_whole_key: bool
    revision: Count


Command = Put | Delete | Increment | Transaction | Grant | Renew | Revoke | Expire
Query = Get | List
Request = Command | Query | Follow

decode_command = msgspec.msgpack.Decoder(Command).decode
decode_query = msgspec.msgpack.Decoder(Query).decode
decode_follow = msgspec.msgpack.Decoder(Follow).decode
_decode = msgspec.msgpack.Decoder(Request).decode
_encode = msgspec.msgpack.Encoder().encode

_UNFIT = (msgspec.MsgspecError, TypeError, OverflowError, UnicodeError, RecursionError)
_TEXT = f"text of at most {MAX_KEY_CHARACTERS:,} characters"
_OPERATIONS = f"at most {MAX_TRANSACTION_STEPS:,} of Get, Put, Delete and Increment"
_RULES = {
    "key": f"text of 1 to {MAX_KEY_CHARACTERS:,} characters",
    "prefix": _TEXT,
    "after": _TEXT,
    "value": f"bytes, {MAX_VALUE_BYTES >> 20} MiB at most",
    "lease": "the id of a lease",
    "by": "a whole number that fits in 64 bits",
    "revision": "a whole number from 0",
    "seconds": f"a number from {MIN_LEASE_SECONDS} to {MAX_LEASE_SECONDS:,.0f}",
    "limit": f"a whole number from 1 to {MAX_PAGE_ENTRIES:,}",
    "when": f"at most {MAX_TRANSACTION_STEPS:,} of ValueIs and RevisionIs",
    "then": _OPERATIONS,
    "otherwise": _OPERATIONS,
}


def encode(request: Request) -> bytes:
    """Return a request as it is sent, or raise `LimitError` if a server would refuse it."""
    try:
        encoded = _encode(request)
        _decode(encoded)  # The servers' own check, and quicker than one in Python.
    except _UNFIT as error:
        raise LimitError(_fault_in(request) or str(error)) from None
    return encoded


def check_transaction_size(size_bytes: int, verb: str) -> None:
    if size_bytes > MAX_TRANSACTION_BYTES:
        raise LimitError(
            f"The transaction {verb} {size_bytes:,} bytes, and the limit is "
            f"{MAX_TRANSACTION_BYTES >> 20} MiB. Split it."
        )


def _fault_in(request: _Request) -> str | None:
    for field in msgspec.structs.fields(request):
        given = getattr(request, field.name)
        try:
            msgspec.msgpack.decode(_encode(given), type=field.type)
        except _UNFIT:
            steps = given if isinstance(given, list) else []
            faults = (_fault_in(step) for step in steps if isinstance(step, _Request))
            rule = f"`{field.name}` must be {_RULES[field.name]}, not {_describe(given)}."
            return next(filter(None, faults), rule)
    return None


def _describe(given: Any) -> str:
    if isinstance(given, str | bytes | bytearray | list) and len(given) > MAX_TRANSACTION_STEPS:
        return f"{type(given).__name__} of length {len(given):,}"
    if isinstance(given, int) and given.bit_length() > 128:  # Python will not print every int.
        return f"a number of {given.bit_length():,} bits"
    return reprlib.repr(given)
