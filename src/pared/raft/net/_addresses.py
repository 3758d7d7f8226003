"""Servers' names and addresses, and the rule that only loopback goes without TLS."""

import ipaddress
import re
from collections.abc import Mapping

from pared.raft.net._errors import RefusedError

DEFAULT_ADDRESS = "127.0.0.1:7001"

_ADDRESS = re.compile(
    r"(?:\[([0-9a-fA-F:.]{2,45})\]|((?:[\w-]{1,63}\.?){1,8}+)):(\d{1,5})", re.ASCII
)
_ID = re.compile(r"\w[\w.-]{0,63}")
_MAX_PORT = 65_535


def split_address(address: str) -> tuple[str, int]:
    """Return the host and port of `host:port` or `[host]:port`."""
    match = _ADDRESS.fullmatch(address)
    if match is None or int(match[3]) > _MAX_PORT:
        raise RefusedError(f"{address[:100]!r} is not an address. Write HOST:PORT.")
    return match[1] or match[2], int(match[3])


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    """Return whether a host is this machine. No name is looked up, so only `localhost` counts."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_wildcard(host: str) -> bool:
    return host in ("0.0.0.0", "::")


def check_address(address: str, has_tls: bool) -> None:
    if not is_loopback(split_address(address)[0]) and not has_tls:
        raise RefusedError(
            f"{address} is not on loopback, so it needs mutual TLS. Make certificates with "
            "`pared cluster certs DIR`, and give every node and client `--certs DIR`."
        )


def check_id(id: str) -> None:
    if not _ID.fullmatch(id):
        raise RefusedError(
            f"{id[:100]!r} cannot be a server's id. Use up to 64 letters, digits, '_', '.' and '-'."
        )


def check_members(members: Mapping[str, str], has_tls: bool) -> None:
    """Refuse ids and addresses that other servers could not use."""
    owners: dict[str, str] = {}
    for id, address in members.items():
        check_id(id)
        host, port = split_address(address)
        if port == 0 or is_wildcard(host):
            raise RefusedError(f"Nobody can reach {id!r} at {address}. Give its host and port.")
        check_address(address, has_tls)
        if owners.setdefault(address, id) != id:
            raise RefusedError(f"{owners[address]!r} and {id!r} cannot both be at {address}.")
