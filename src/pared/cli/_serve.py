"""`pared serve`."""

import os
import sys
from pathlib import Path

import click

from pared.cli._node_options import NodeOptions, node_options

_FILE = click.Path(path_type=Path, exists=True, dir_okay=False)


@click.command(short_help="Serve a model over HTTP.")
@click.argument("model", type=_FILE, required=False)
@click.option("--name", default="default", show_default=True, help="The name to serve MODEL under.")
@click.option(
    "--http",
    metavar="HOST:PORT",
    default="127.0.0.1:8000",
    show_default=True,
    help="Where to answer. Beyond loopback it needs --tls-cert and a token.",
)
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this certificate, in PEM.")
@click.option("--tls-key", type=_FILE, help="Its key, if that is in another file.")
@click.option(
    "--read-token-file", type=_FILE, help="The token for reading.  [or: $PARED_READ_TOKEN]"
)
@click.option(
    "--write-token-file", type=_FILE, help="The token for writing.  [or: $PARED_WRITE_TOKEN]"
)
@node_options("pared-serve-data")
def serve(
    model: Path | None,
    name: str,
    http: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    read_token_file: Path | None,
    write_token_file: Path | None,
    options: NodeOptions,
) -> None:
    """Answer predictions over HTTP, and keep the examples that are added.

    MODEL is published as a new version, but starting again with the same file changes nothing. With
    no node options this is a cluster of one, which resumes from its data.
    """
    from pared.cli._node_process import run_node
    from pared.service import ModelMachine, Server

    with Server(
        http,
        {name: model} if model else {},
        read_token=_token(read_token_file, "PARED_READ_TOKEN"),
        write_token=_token(write_token_file, "PARED_WRITE_TOKEN"),
        certificate=tls_cert,
        key=tls_key,
    ) as server:
        # The event loop gives up the GIL at each socket call, and would wait 5 ms to regain it.
        sys.setswitchinterval(0.0005)
        run_node(options, ModelMachine(), server.serving)


def _token(file: Path | None, variable: str) -> str | None:
    """A token is never an argument, which any user of the machine could see."""
    token = file.read_text("utf-8-sig", "replace") if file else os.environ.get(variable)
    return token and token.strip()
