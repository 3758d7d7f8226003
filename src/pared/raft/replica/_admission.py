"""Checks on a request before it is taken. One that reaches the log reaches every server."""

from pared.raft.core import Settings
from pared.raft.replica._requests import Commands, Queries, Request

_MAX_SERIAL = 1 << 62
# Counted for every request and command, so that limits in bytes also bound empty ones.
_OVERHEAD_BYTES = 8


class RequestError(ValueError):
    """A request is malformed, or past a limit."""


def checked_size(request: Request, settings: Settings) -> int:
    """Return a request's size, or raise `RequestError`."""
    if isinstance(request, Commands):
        _check_serials(request, settings)
        items = request.commands
    else:
        items = request.queries if isinstance(request, Queries) else []
    if not set(map(type, items)) <= {bytes}:
        raise RequestError("Commands and queries must be bytes. Encode them first.")
    size_bytes = sum(map(len, items)) + _OVERHEAD_BYTES * (len(items) + 1)
    if size_bytes > settings.max_request_bytes:
        raise RequestError(
            f"The request has {size_bytes:,} bytes, and the limit is "
            f"{settings.max_request_bytes:,}. Send less at a time."
        )
    return size_bytes


def _check_serials(request: Commands, settings: Settings) -> None:
    if not 0 <= request.settled_below <= request.first_serial < _MAX_SERIAL:
        raise RequestError(
            f"The serial numbers are out of range: the first is {request.first_serial}, "
            f"and those below {request.settled_below} are said to be settled."
        )
    unsettled = request.first_serial + len(request.commands) - request.settled_below
    if unsettled > settings.max_session_commands:
        raise RequestError(
            f"The session has {unsettled:,} commands in flight, and the limit is "
            f"{settings.max_session_commands:,}. Wait for some answers first."
        )
