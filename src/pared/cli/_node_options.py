"""The options of a command that runs a node. `_node_process` runs it."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pared.cli._bundle import Command, bundled

if TYPE_CHECKING:
    from pared.raft import Node, StateMachine

# As in `pared.raft`, which `--help` should not wait for.
DEFAULT_ADDRESS = "127.0.0.1:7001"

certs_option = click.option(
    "--certs",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    metavar="DIR",
    help="Use mutual TLS, with the files that `pared cluster certs` made.",
)


@dataclasses.dataclass(frozen=True)
class NodeOptions:
    id: str
    data: Path
    listen: str | None
    peers: dict[str, str]
    join: bool
    snapshot_bytes: int | None
    certs: Path | None
    metrics: str | None

    def make_node(self, machine: "StateMachine") -> "Node[Any]":
        from pared.raft import Node, Settings

        size_bytes = self.snapshot_bytes
        return Node(
            machine,
            self.data,
            id=self.id,
            listen=self.listen,
            peers=self.peers,
            join=self.join,
            certs=self.certs,
            settings=Settings(snapshot_bytes=size_bytes) if size_bytes else None,
        )


def node_options(default_data: str) -> Callable[[Command], Command]:
    """Add the options of a node, and pass them to the command as `options`, a `NodeOptions`."""
    options = {
        "id": click.option(
            "--id", metavar="ID", default="a", show_default=True, help="This node's name."
        ),
        "data": click.option(
            "--data",
            type=click.Path(path_type=Path, file_okay=False),
            metavar="DIR",
            default=default_data,
            show_default=True,
            help="Where this node keeps its log and snapshots.",
        ),
        "listen": click.option(
            "--listen",
            metavar="HOST:PORT",
            help="The address for peers and clients. Beyond loopback it needs --certs.  "
            f"[default: this node's in --peers, or {DEFAULT_ADDRESS}]",
        ),
        "peers": members_option("--peers", "Found a cluster of these nodes, this one included."),
        "join": click.option("--join", is_flag=True, help="Wait to be added to a cluster."),
        "snapshot_bytes": click.option(
            "--snapshot-bytes",
            type=click.IntRange(min=1),
            metavar="N",
            help="Take a snapshot when the log passes this size.  [default: 64 MiB]",
        ),
        "certs": certs_option,
        "metrics": click.option(
            "--metrics", metavar="HOST:PORT", help="Serve Prometheus metrics here, on loopback."
        ),
    }

    return lambda command: bundled(command, "options", options, NodeOptions)


def members_option(flag: str, help: str) -> Command:
    """An option of ids and addresses, repeated or joined by commas, which becomes a dict."""
    return click.option(
        flag, metavar="ID=HOST:PORT,...", multiple=True, callback=_parse_members, help=help
    )


def split_commas(values: tuple[str, ...]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def _parse_members(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    members: dict[str, str] = {}
    for member in split_commas(given):
        name, _equals, address = (part.strip() for part in member.partition("="))
        if not name or not address:
            raise click.BadParameter(f"{member!r} is not like a={DEFAULT_ADDRESS}.")
        if name in members:
            raise click.BadParameter(f"{member!r} repeats an id.")
        members[name] = address
    if given and not members:
        raise click.BadParameter("It names no node.")
    return members
