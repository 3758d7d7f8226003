"""The HTTP server, on the event loop of a node."""

import asyncio
import contextlib
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Self

import uvicorn

from pared._errors import InputError
from pared.raft import Node
from pared.raft.net import is_loopback, join_address, split_address
from pared.service._access import Access
from pared.service._app import make_app
from pared.service._http import HttpServer
from pared.service._machine import ModelMachine
from pared.service._requests import MAX_MODEL_BYTES, check_name
from pared.service._served import ServedModel
from pared.service._service import Service

_BACKLOG = 2048
_SHUTDOWN_SECONDS = 5

_log = logging.getLogger("pared.service")


class Server:
    """Serves a node's models over HTTP.

    Making one checks the options, takes the port and compiles the models' kernels, all before
    any node has touched its directory or owes a heartbeat. Leaving `with` frees the port.

    Parameters
    ----------
    address
        `HOST:PORT`. Port 0 picks a free one. Off loopback it needs a certificate and a token.
    models
        Files to publish, by name. Starting again with the same files undoes no later version.
    read_token, write_token
        With either one, each request needs the token for what it does.
    certificate, key
        PEM files for HTTPS. The certificate's file may hold the key too.

    Examples
    --------
    >>> async def main():
    ...     with Server("127.0.0.1:8000", {"default": "model.pared"}) as server:
    ...         async with Node(ModelMachine(), "data") as node, server.serving(node):
    ...             await node.wait_stopped()
    """

    def __init__(
        self,
        address: str = "127.0.0.1:8000",
        models: Mapping[str, str | Path] | None = None,
        *,
        read_token: str | None = None,
        write_token: str | None = None,
        certificate: Path | None = None,
        key: Path | None = None,
    ) -> None:
        host, port = split_address(address)
        self._access = Access(read_token, write_token)
        if not is_loopback(host) and not (certificate and self._access.has_tokens):
            raise InputError(
                f"{address} is not on loopback, so it needs TLS and a token. Give --tls-cert, and "
                "--read-token-file or --write-token-file or both."
            )
        _check_certificate(certificate, key)
        self._certificate, self._key = certificate, key
        self._files = {check_name(name): _read(path) for name, path in (models or {}).items()}
        self._socket = _listen(host, port, address)
        scheme = "https" if certificate else "http"
        self.url = f"{scheme}://{join_address(host, self._socket.getsockname()[1])}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._socket.close()

    @contextlib.asynccontextmanager
    async def serving(self, node: Node[ModelMachine]) -> AsyncIterator[None]:
        """Answer requests during the block. A file that cannot be published ends it."""
        service = Service(node)
        http = HttpServer(self._configure(service), self._socket)
        listening = asyncio.create_task(http.serve())
        _log.info("Serving HTTP at %s.", self.url)
        try:
            async with asyncio.TaskGroup() as tasks:
                running = tasks.create_task(service.run(self._files))
                yield
                running.cancel()
        except ExceptionGroup as group:
            error = group.exceptions[0]
            raise error from error.__cause__
        finally:
            http.should_exit = True
            await listening

    def _configure(self, service: Service) -> uvicorn.Config:
        return uvicorn.Config(
            make_app(service, self._access),
            http="httptools",
            ws="none",
            interface="asgi3",
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            ssl_certfile=self._certificate,
            ssl_keyfile=self._key,
        )


def _check_certificate(certificate: Path | None, key: Path | None) -> None:
    if certificate is None:
        if key is not None:
            raise InputError("A key needs its certificate. Give --tls-cert too.")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        raise InputError(
            f"{certificate} cannot be used for HTTPS ({error}). Give a certificate in PEM, with "
            "its key in the same file or in --tls-key."
        ) from error


def _read(path: str | Path) -> bytes:
    with Path(path).open("rb") as opened:
        file = opened.read(MAX_MODEL_BYTES + 1)
    if len(file) > MAX_MODEL_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_MODEL_BYTES // 2**20} MiB for serving.")
    ServedModel.load(file, str(path))
    return file


def _listen(host: str, port: int, address: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise InputError(f"{address}: {reason}. Choose another address for --http.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Connections inherit it.
    return listener
