"""The options of a command that talks to a cluster, and the cluster's errors as messages."""

import dataclasses
import functools
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pared._errors import InputError
from pared.cli._bundle import Command, bundled
from pared.cli._garbage import seldom_collecting
from pared.cli._node_options import DEFAULT_ADDRESS, certs_option, split_commas

if TYPE_CHECKING:
    from pared.raft import AsyncClient


class NoAnswer(click.ClickException):
    """The cluster did not answer in time. Scripts can tell that from a mistake by the status."""

    exit_code = 3


@dataclasses.dataclass(frozen=True)
class ClientOptions:
    addresses: list[str]
    certs: Path | None
    timeout: float

    def run(self, work: Callable[["AsyncClient"], Awaitable[None]]) -> None:
        """Do some work with a client of any kind of state machine."""
        import asyncio

        from pared.raft import AsyncClient

        async def connected() -> None:
            async with AsyncClient(
                self.addresses, certs=self.certs, timeout=self.timeout
            ) as client:
                await work(client)

        asyncio.run(connected())


def client_options(command: Command, default_timeout: float = 10) -> Command:
    """Add `--at`, `--certs` and `--timeout`, and pass them to the command as `at`.

    A timeout in the command exits with status 3, and a failed command or query with status 2.
    """
    options = {
        "addresses": click.option(
            "--at",
            "addresses",
            metavar="HOST:PORT,...",
            multiple=True,
            default=[DEFAULT_ADDRESS],
            show_default=True,
            callback=_parse_addresses,
            help="Some nodes of the cluster. One that is up is enough.",
        ),
        "certs": certs_option,
        "timeout": click.option(
            "--timeout",
            type=float,
            callback=_check_timeout,
            metavar="SECONDS",
            default=default_timeout,
            show_default=True,
            help="How long to wait for an answer.",
        ),
    }

    @functools.wraps(command)
    @seldom_collecting()
    def with_messages(*arguments: Any, **given: Any) -> Any:
        from pared.raft import ClusterTimeoutError, CommandError

        try:
            return command(*arguments, **given)
        except ClusterTimeoutError as error:
            raise NoAnswer(str(error)) from error
        except CommandError as error:
            raise InputError(error.message) from error

    return bundled(with_messages, "at", options, ClientOptions)


def _check_timeout(_: click.Context, __: click.Parameter, seconds: float) -> float:
    if not seconds > 0:  # A range would let NaN through.
        raise click.BadParameter("It must be above 0.")
    return seconds


def _parse_addresses(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
    if addresses := split_commas(given):
        return addresses
    raise click.BadParameter("It names no node.")
