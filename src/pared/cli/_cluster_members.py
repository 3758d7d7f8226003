"""`pared cluster change`, `transfer` and `certs`: who belongs, who leads, and who is let in."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pared.cli._client_options import ClientOptions, client_options
from pared.cli._node_options import members_option, split_commas

if TYPE_CHECKING:
    from pared.raft import AsyncClient


@click.command(short_help="Add and remove nodes.")
@members_option("--add", "Add this voter, or promote this learner.")
@members_option("--learner", "Add this node without a vote, or demote this voter.")
@click.option("--remove", metavar="ID,...", multiple=True, help="Remove this node.")
@client_options
def change(
    at: ClientOptions, add: dict[str, str], learner: dict[str, str], remove: tuple[str, ...]
) -> None:
    """Change any number of members at once. Start new nodes with --join.

    Returns once the change has committed. It waits a minute for a new node to come up, and then
    for as long as that node makes progress. Repeating a change is harmless.
    """
    removed = split_commas(remove)
    if not (add or learner or removed):
        raise click.UsageError("Pass --add, --learner or --remove.")

    async def make(client: "AsyncClient") -> None:
        before = await client.status()
        for name in removed:
            if name not in before.addresses:
                click.echo(f"{name} is not a member, so there is nothing to remove.", err=True)
        if newcomers := sorted((add | learner).keys() - before.addresses.keys()):
            click.echo(f"Waiting for {', '.join(newcomers)} to come up and catch up.", err=True)
        await client.change(voters=add, learners=learner, remove=removed)
        after = await client.status()
        click.echo(f"voters    {', '.join(after.voters)}")
        click.echo(f"learners  {', '.join(after.learners) or 'none'}")

    at.run(make)


@click.command(short_help="Hand leadership to another node.")
@click.argument("successor", metavar="[ID]", required=False)
@client_options
def transfer(at: ClientOptions, successor: str | None) -> None:
    """Make the voter ID the leader: by default, the one that is furthest along."""

    async def hand_over(client: "AsyncClient") -> None:
        await client.transfer(successor)
        click.echo(f"{(await client.status()).id} leads.")

    at.run(hand_over)


@click.command(short_help="Make the files for mutual TLS.")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@click.option(
    "--host",
    "hosts",
    metavar="NAME,...",
    multiple=True,
    help="A name or IP address by which HTTPS clients reach a node. Raft itself needs none.",
)
def certs(directory: Path, hosts: tuple[str, ...]) -> None:
    """Make a cluster's own authority, a certificate for its nodes and one for its clients."""
    from pared.raft.net import make_certificates

    try:
        make_certificates(directory, split_commas(hosts))
    except UnicodeError as error:
        raise click.BadParameter("That is not a host's name.", param_hint="--host") from error
    click.echo(
        f"Wrote four files in {directory}. Give nodes ca.pem and node.pem, clients ca.pem and "
        "client.pem, and nobody ca-key.pem."
    )
