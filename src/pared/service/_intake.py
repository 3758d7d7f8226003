"""From an HTTP request to a checked `Call`."""

import asyncio
import hashlib
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from pared.service._access import Headers
from pared.service._endpoints import Call, Endpoint
from pared.service._errors import MediaTypeError, ServiceError, TooLargeError, UnusableError
from pared.service._records import Once
from pared.service._requests import MAX_JSON_BYTES, MAX_MODEL_BYTES, decode

_DIGEST_BYTES = 16
# A web page needs the server's leave to send these types, or any PUT. `curl -T` names no type.
_JSON_TYPES = (b"application/json",)
_FILE_TYPES = (b"application/octet-stream", b"application/zip", b"")


async def take_call(endpoint: Endpoint, scope: Scope, headers: Headers, receive: Receive) -> Call:
    if "\ufffd" in scope["path"] or not scope["path"].isprintable():
        raise ServiceError("The address holds something other than printable text in UTF-8.")
    options = _options(endpoint, scope["query_string"])
    body: Any = b""
    if endpoint.body is bytes:
        _check_type(headers, _FILE_TYPES)
        parts = await _receive_body(headers, receive, MAX_MODEL_BYTES)
        body = await asyncio.to_thread(b"".join, parts)
    elif endpoint.body:
        _check_type(headers, _JSON_TYPES)
        body = b"".join(await _receive_body(headers, receive, MAX_JSON_BYTES))
    once = None
    if endpoint.right == "write" and (key := headers.get(b"idempotency-key")):
        request = repr((endpoint.method, scope["path"], scope["query_string"])).encode()
        once = Once(_digest(key), await asyncio.to_thread(_digest, request, body))
    if endpoint.body and endpoint.body is not bytes:
        body = decode(body, endpoint.body)
    path = scope["path_params"]
    return Call(path.get("name", ""), path.get("id", ""), options, body, once)


def _options(endpoint: Endpoint, query: bytes) -> Any:
    if not query:
        return endpoint.options()
    given = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    try:
        return msgspec.convert(given, endpoint.options, strict=False)
    except msgspec.ValidationError as error:
        known = " or ".join(f"?{name}=true" for name in endpoint.options.__struct_fields__)
        raise UnusableError(f"{error!s:.300}. This takes {known or 'no query'}.") from error


def _check_type(headers: Headers, allowed: tuple[bytes, ...]) -> None:
    given = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
    if given not in allowed:
        raise MediaTypeError(
            f"The Content-Type is {given[:100].decode('latin-1')!r}. Send {allowed[0].decode()}."
        )


async def _receive_body(headers: Headers, receive: Receive, max_bytes: int) -> list[bytes]:
    parts, size_bytes, declared_bytes = [], 0, int(headers.get(b"content-length", 0))
    while max(size_bytes, declared_bytes) <= max_bytes:
        message = await receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        parts.append(message["body"])
        size_bytes += len(parts[-1])
        if not message.get("more_body") and size_bytes <= max_bytes:
            return parts
    raise TooLargeError(f"The body is past the limit of {max_bytes // 2**20} MiB. Send less.")


def _digest(*parts: bytes) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.digest()[:_DIGEST_BYTES]
