"""A node as a process: its logs, metrics, signals and exit status. Import this late."""

import asyncio
import contextlib
import gc
import logging
import os
import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager
from typing import Any

import click
import uvloop

from pared._errors import InputError
from pared.cli._node_options import NodeOptions
from pared.raft import Node, StateMachine, StoppedError
from pared.raft.net import is_loopback, split_address

Companion = Callable[[Node[Any]], AbstractAsyncContextManager[object]]

# The usual soft limit of 1,024 is below the connections that a node accepts.
_WANTED_OPEN_FILES = 65_536

_log = logging.getLogger("pared.raft")


def run_node(
    options: NodeOptions, machine: StateMachine, companion: Companion = contextlib.nullcontext
) -> None:
    """Serve until SIGTERM or SIGINT, and then hand over. If the node fails, exit with status 1.

    `companion(node)` is entered on the node's event loop once the node has started, and left
    before it stops. It must leave the signals alone.
    """
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    _fill_standard_streams()
    _allow_open_files()
    _tune_collector()
    try:
        uvloop.run(_serve(options, machine, companion))  # A write takes a seventh less time.
    except StoppedError as error:
        raise click.ClickException(_explain(error)) from error


async def _serve(options: NodeOptions, machine: StateMachine, companion: Companion) -> None:
    should_end = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, should_end.set)
    node = options.make_node(machine)
    with _metrics(options.metrics) as expose:
        async with node, companion(node):
            expose(node)
            _log.info("%s listens at %s, with its data in %s.", node.id, node.address, options.data)
            node.driver.stopped.add_done_callback(lambda _: should_end.set())
            node.driver.stopped.add_done_callback(lambda _: _say_farewell(node))
            await should_end.wait()


def _say_farewell(node: Node[Any]) -> None:
    successor = node.status().leader
    news = "" if successor in (None, node.id) else f"; {successor} leads"
    _log.info("%s stops%s.", node.id, news)


@contextlib.contextmanager
def _metrics(address: str | None) -> Iterator[Callable[[Node[Any]], None]]:
    """Take the port before the node touches its directory, and yield a way to show the node."""
    if address is None:
        yield lambda _: None
        return
    import prometheus_client

    from pared.raft.net import NodeCollector

    host, port = split_address(address)
    if not is_loopback(host):
        raise InputError(
            f"--metrics {address} is not on loopback, and metrics have no TLS. "
            "Use 127.0.0.1, and collect them on this machine."
        )
    registry = prometheus_client.CollectorRegistry()
    prometheus_client.ProcessCollector(registry=registry)
    try:
        server, _ = prometheus_client.start_http_server(port, host, registry)
    except OSError as error:
        raise InputError(f"--metrics {address}: {error.strerror}. Choose another.") from error
    with server:
        try:
            yield lambda node: registry.register(NodeCollector(node))
        finally:
            server.shutdown()


def _tune_collector() -> None:
    # A full collection of the libraries' objects would take as long as two heartbeats.
    gc.freeze()
    # Requests in flight alone pass the default of 700 objects, which costs a sixth of the speed.
    gc.set_threshold(20_000)


def _fill_standard_streams() -> None:
    # Started with one closed, uvloop would take its number, and abort on closing that.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = _WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    with contextlib.suppress(ValueError):  # macOS can refuse less than its hard limit.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))


def _explain(error: StoppedError) -> str:
    cause = error.__cause__
    if not isinstance(cause, OSError):
        return str(error)
    where = f"{cause.filename}: " if cause.filename else ""
    return (
        f"{where}{cause.strerror or cause}. The node has stopped, and nothing acknowledged is "
        "lost. Free space or mend the disk, and start it again."
    )
