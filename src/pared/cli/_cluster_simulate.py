"""`pared cluster simulate`."""

import sys
from collections import Counter

import click


@click.command(short_help="Test Raft under simulated faults.")
@click.option(
    "--seeds",
    type=click.IntRange(min=1),
    metavar="N",
    default=100,
    show_default=True,
    help="How many runs to make.",
)
@click.option(
    "--first-seed",
    type=click.IntRange(min=0),
    metavar="S",
    default=0,
    show_default=True,
    help="The seed of the first run. A seed replays its run exactly.",
)
def simulate(seeds: int, first_seed: int) -> None:
    """Run random clusters through crashes, partitions and changes, and check every guarantee.

    Prints what the runs reached. The exit status is 1 if one of them breaks a guarantee.
    """
    counts: Counter[str] = Counter()
    runs = range(first_seed, first_seed + seeds)
    with click.progressbar(runs, file=sys.stderr, hidden=not sys.stderr.isatty()) as progress:
        for seed in progress:
            counts += _run(seed)
    span = f"Seed {runs[0]}" if seeds == 1 else f"Seeds {runs[0]} to {runs[-1]}"
    click.echo(f"{span} kept every guarantee, through:")
    for event, count in sorted(counts.items()):
        click.echo(f"{count:>12,}  {event}")


def _run(seed: int) -> Counter[str]:
    from pared.raft import sim

    try:
        return sim.simulate(seed)
    except sim.Violation as violation:
        raise click.ClickException(
            f"Seed {seed} broke {violation}.\n"
            f"To replay it: pared cluster simulate --first-seed {seed} --seeds 1"
        ) from violation
