"""Who may ask for what."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, TypeAlias

from pared._errors import InputError
from pared.raft.net import is_loopback
from pared.service._errors import ForbiddenError, UnauthorizedError

Right: TypeAlias = Literal["read", "write"]
Headers: TypeAlias = Mapping[bytes, bytes]

MIN_TOKEN_CHARACTERS = 16
_TOKEN = re.compile(f"[!-~]{{{MIN_TOKEN_CHARACTERS},}}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.]+))(?::[0-9]*)?")


class Access:
    """With no tokens, any program on this machine may do anything, and no web page may."""

    def __init__(self, read_token: str | None = None, write_token: str | None = None) -> None:
        tokens: dict[Right, str | None] = {"read": read_token, "write": write_token}
        self._digests: dict[Right, bytes] = {}
        for right, token in tokens.items():
            if token is None:
                continue
            if not _TOKEN.fullmatch(token):
                raise InputError(
                    f"The {right} token must be at least {MIN_TOKEN_CHARACTERS} ASCII characters, "
                    "without spaces. Make one with `openssl rand -hex 32`."
                )
            self._digests[right] = _digest(token.encode())
        if read_token is not None and read_token == write_token:
            raise InputError("The read token and the write token are the same. Make one for each.")

    @property
    def has_tokens(self) -> bool:
        return bool(self._digests)

    def check(self, headers: Headers, needed: Right | None) -> None:
        host = headers.get(b"host", b"")
        # A page can point its own name at 127.0.0.1, but cannot hide that name.
        if not self._digests and not _names_this_machine(host):
            raise ForbiddenError(
                f"The Host header is {host[:100].decode('latin-1')!r}. Without tokens, only "
                "localhost and loopback addresses are served."
            )
        if b"origin" in headers and headers[b"origin"].partition(b"://")[2] != host:
            raise ForbiddenError("The Origin header is another site's. Web pages are not served.")
        if self._digests and needed:
            self._check_token(headers.get(b"authorization", b""), needed)

    def _check_token(self, authorization: bytes, needed: Right) -> None:
        scheme, _, token = authorization.partition(b" ")
        given = _digest(token.strip())
        rights = [right for right, own in self._digests.items() if hmac.compare_digest(own, given)]
        if scheme.lower() != b"bearer" or not rights:
            raise UnauthorizedError(f"Send the {needed} token, as Authorization: Bearer TOKEN.")
        if needed not in rights:
            raise ForbiddenError(f"That is the {rights[0]} token. This needs the {needed} token.")


def _digest(token: bytes) -> bytes:
    """Digests have one length, so comparing them does not give away a token's."""
    return hashlib.sha256(token).digest()


@lru_cache(16)
def _names_this_machine(host: bytes) -> bool:
    match = _HOST.fullmatch(host.decode("latin-1").lower())
    return match is not None and is_loopback(match[1] or match[2])
