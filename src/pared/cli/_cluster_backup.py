"""`pared cluster backup` and `restore`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pared._errors import InputError
from pared.cli._client_options import ClientOptions, client_options
from pared.cli._outputs import force_option

if TYPE_CHECKING:
    from pared.raft import AsyncClient


@click.command(short_help="Save the cluster's state to a file.")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@force_option
@client_options
def backup(at: ClientOptions, file: Path, force: bool) -> None:
    """Write every acknowledged write to FILE, while the cluster goes on serving."""
    from pared.raft.backup import save_backup

    if file.exists() and not force:
        raise InputError(f"{file} exists. Pass --force to replace it, or choose another name.")

    async def save(client: "AsyncClient") -> None:
        kind, pieces = await client.backup()
        await save_backup(file, kind, pieces, replace=force)
        click.echo(f"Wrote a backup of {kind!r} to {file}: {file.stat().st_size:,} bytes.")

    at.run(save)


@click.command(short_help="Prepare a new cluster from a backup.")
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option(
    "--data",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    required=True,
    help="A new or empty data directory.",
)
def restore(file: Path, data: Path) -> None:
    """Put the backup FILE into a data directory.

    A node started there, with any --id and --listen, is a new cluster of one that holds the
    backup's state. Add other nodes to it with `pared cluster change`.
    """
    from pared.raft.backup import restore_backup

    kind = restore_backup(file, data).kind
    click.echo(
        f"Restored a backup of {kind!r}. Start one node with --data {shlex.quote(str(data))}, "
        "and then add the others."
    )
