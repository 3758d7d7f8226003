"""`pared cluster`."""

import click

from pared.cli._cluster_backup import backup, restore
from pared.cli._cluster_members import certs, change, transfer
from pared.cli._cluster_simulate import simulate
from pared.cli._cluster_status import status


@click.group(
    short_help="Work with Raft clusters.",
    commands=[status, change, transfer, backup, restore, certs, simulate],
)
def cluster() -> None:
    """Work with Raft clusters: those of `pared kv serve`, `pared serve` or your own program."""
