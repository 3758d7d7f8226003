"""Lines on standard error that quote a user's text."""

from collections.abc import Iterable

import click


def printable(text: str) -> str:
    """Return text with its control characters spelled out, so that a terminal obeys none."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def tell(text: str) -> None:
    click.echo(printable(text), err=True)


def print_notes(notes: Iterable[str], heading: str = "Note") -> None:
    for note in notes:
        tell(f"{heading}: {note}")
