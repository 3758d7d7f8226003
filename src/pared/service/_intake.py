"""From an HTTP request to a checked `Call`."""

import asyncio
import hashlib
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from pared.service._access import Access, Headers
from pared.service._endpoints import Call, Endpoint
from pared.service._errors import (
    MediaTypeError,
    ServiceError,
    TooLargeError,
    UnavailableError,
    UnusableError,
)
from pared.service._records import Once
from pared.service._requests import MAX_JSON_BYTES, MAX_MODEL_BYTES, decode

MAX_HELD_BYTES = 2**30
_DIGEST_BYTES = 16
# A web page needs the server's leave to send JSON, or any PUT. For a file, `curl -T` names no type
# and `curl --data-binary` calls it a form.
_JSON_TYPES = (b"application/json",)
_FILE_TYPES = (
    b"application/octet-stream",
    b"application/zip",
    b"application/x-www-form-urlencoded",
    b"",
)


class Intake:
    """`held_bytes` counts the bodies in memory. Whoever has finished a call takes its size off."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self.held_bytes = 0

    async def take(self, endpoint: Endpoint, scope: Scope, receive: Receive) -> Call:
        headers, path, query = dict(scope["headers"]), scope["path"], scope["query_string"]
        self._access.check(headers, endpoint.right)
        if "\ufffd" in path or not path.isprintable():
            raise ServiceError("The address holds something other than printable text in UTF-8.")
        options = _options(endpoint, query) if query else endpoint.options()
        body: Any = b""
        if endpoint.body is bytes:
            parts = await self._receive(headers, receive, _FILE_TYPES, MAX_MODEL_BYTES)
            body = await asyncio.to_thread(b"".join, parts)
        elif endpoint.body:
            body = b"".join(await self._receive(headers, receive, _JSON_TYPES, MAX_JSON_BYTES))
        once, size_bytes = None, len(body)
        if endpoint.right == "write" and (key := headers.get(b"idempotency-key")):
            request = repr((endpoint.method, path, query)).encode()
            once = Once(_digest(key), await asyncio.to_thread(_digest, request, body))
        if endpoint.body and endpoint.body is not bytes:
            body = decode(body, endpoint.body)
        self.held_bytes += size_bytes
        names = scope["path_params"]
        return Call(names.get("name", ""), names.get("id", ""), options, body, once, size_bytes)

    async def _receive(
        self, headers: Headers, receive: Receive, types: tuple[bytes, ...], max_bytes: int
    ) -> list[bytes]:
        if (given := headers.get(b"content-type", b"")) not in types:
            _check_type(given, types)
        if b"upgrade" in headers and b"upgrade" in headers.get(b"connection", b"").lower():
            # httptools drops the body of such a request.
            raise ServiceError("A request with a body cannot ask for an Upgrade. Use HTTP/1.1.")
        parts, size_bytes, declared_bytes = [], 0, int(headers.get(b"content-length", 0))
        try:
            while size_bytes <= max_bytes and declared_bytes <= max_bytes:
                message = await receive()
                if message["type"] != "http.request":
                    raise ClientDisconnect
                parts.append(part := message["body"])
                size_bytes += len(part)
                self.held_bytes += len(part)
                if self.held_bytes > MAX_HELD_BYTES:
                    raise UnavailableError("This node is busy with large requests. Try again.")
                if not message.get("more_body") and size_bytes <= max_bytes:
                    return parts
        finally:
            self.held_bytes -= size_bytes
        raise TooLargeError(f"The body is past the limit of {max_bytes // 2**20} MiB. Send less.")


def _options(endpoint: Endpoint, query: bytes) -> Any:
    given = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    try:
        return msgspec.convert(given, endpoint.options, strict=False)
    except msgspec.ValidationError as error:
        known = " or ".join(f"?{name}=true" for name in endpoint.options.__struct_fields__)
        raise UnusableError(f"{error!s:.300}. This takes {known or 'no query'}.") from error


def _check_type(header: bytes, allowed: tuple[bytes, ...]) -> None:
    if (given := header.partition(b";")[0].strip().lower()) not in allowed:
        raise MediaTypeError(
            f"The Content-Type is {given[:100].decode('latin-1')!r}. Send {allowed[0].decode()}."
        )


def _digest(*parts: bytes) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.digest()[:_DIGEST_BYTES]
