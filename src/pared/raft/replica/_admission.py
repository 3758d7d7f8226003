"""Checks on a request before it is taken. One that reaches the log reaches every server."""

import msgspec

from pared.raft.core import Settings
from pared.raft.replica._requests import Commands, Queries, Request

_MAX_SERIAL = 1 << 62

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Request).decode


class RequestError(ValueError):
    """A request is malformed, or past a limit."""


def admit(request: Request, settings: Settings) -> tuple[Request, int]:
    """Return a private copy of a request, and its size in bytes, or raise `RequestError`."""
    try:
        encoded = _encode(request)
        if len(encoded) > settings.max_request_bytes:
            raise _over_limit(len(encoded), settings.max_request_bytes, "bytes")
        # An entry that did not decode would stop every server, again at each start.
        request = _decode(encoded)
    except (msgspec.MsgspecError, TypeError, OverflowError, UnicodeError) as error:
        raise RequestError(f"The request is malformed: {error}.") from None
    max_count = settings.max_session_commands
    if isinstance(request, Commands):
        if not 0 <= request.settled_below <= request.first_serial < _MAX_SERIAL:
            raise RequestError(
                f"The serial numbers are out of range: the first is {request.first_serial}, "
                f"and those below {request.settled_below} are said to be settled."
            )
        unsettled = request.first_serial + len(request.commands) - request.settled_below
        if unsettled > max_count:
            raise _over_limit(unsettled, max_count, "commands in flight")
    elif isinstance(request, Queries) and len(request.queries) > max_count:
        raise _over_limit(len(request.queries), max_count, "queries")
    return request, len(encoded)


def _over_limit(count: int, limit: int, unit: str) -> RequestError:
    return RequestError(f"{count:,} {unit} are over the limit of {limit:,}. Send fewer at once.")
