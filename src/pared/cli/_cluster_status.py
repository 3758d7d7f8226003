"""`pared cluster status`."""

import json
from functools import partial
from typing import TYPE_CHECKING

import click

from pared.cli._client_options import ClientOptions, NoAnswer, client_options

if TYPE_CHECKING:
    from pared.cli._cluster_survey import Survey


@click.command(short_help="Show the leader, and each node's view.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@partial(client_options, default_timeout=3)
def status(at: ClientOptions, as_json: bool) -> None:
    """Ask every node for its view. If none leads within the timeout, the exit status is 3."""
    import asyncio

    from pared.cli._cluster_survey import survey_until_led

    survey = asyncio.run(survey_until_led(at))
    if not survey.views:
        reasons = "".join(
            f"\n  {address}: {_reason(why)}" for address, why in survey.silences.items()
        )
        raise NoAnswer(f"No node answered. Check --at and --certs.{reasons}")
    click.echo(_as_json(survey) if as_json else _as_text(survey))
    if survey.leader is None:
        raise NoAnswer(
            "No node leads. A majority of the voters must be up and reach each other, "
            "and at the founding all of them."
        )


def _reason(error: Exception) -> str:
    return "nothing listens there" if isinstance(error, ConnectionRefusedError) else str(error)


def _as_json(survey: "Survey") -> str:
    import msgspec

    best = survey.best_view
    summary = {
        "leader": survey.leader,
        "term": best.term,
        "voters": best.voters,
        "learners": best.learners,
        "addresses": best.addresses,
        "nodes": {address: msgspec.to_builtins(view) for address, view in survey.views.items()},
        "unreachable": {address: _reason(why) for address, why in survey.silences.items()},
    }
    return json.dumps(summary, indent=2)


def _as_text(survey: "Survey") -> str:
    best = survey.best_view
    names = {address: name for name, address in best.addresses.items()}
    rows = [
        [view.id, address, *_state(survey, address)] for address, view in survey.views.items()
    ] + [[names.get(address, "?"), address, "no answer"] for address in survey.silences]
    header = ["ID", "ADDRESS", "ROLE", "TERM", "LOG", "APPLIED", "SNAPSHOT", "LAG"]
    return "\n".join(
        [
            f"leader    {survey.leader or 'none'}",
            f"voters    {', '.join(best.voters) or 'none'}{' (changing)' if best.is_joint else ''}",
            f"learners  {', '.join(best.learners) or 'none'}",
            "",
            *_aligned([header, *sorted(rows)]),
        ]
    )


def _state(survey: "Survey", address: str) -> list[str]:
    view, best = survey.views[address], survey.best_view
    role: str = view.role
    if view.has_lost_data:
        role = "lost its data"
    elif view.id not in best.voters + best.learners:
        role = "not a member"
    indexes = [view.last_index, view.applied_index, view.snapshot_index]
    return [role, *map(str, [view.term, *indexes, best.lag_entries.get(view.id, "")])]


def _aligned(rows: list[list[str]]) -> list[str]:
    columns = range(len(rows[0]))
    widths = [max(len(row[at]) for row in rows if at < len(row)) for at in columns]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
