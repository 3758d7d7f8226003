"""Users' text and counts, as they appear in notes and errors."""

import shlex
from collections.abc import Sequence

_SHOWN_CHARACTERS = 60
_SHOWN_ITEMS = 5


def quoted(text: object) -> str:
    """Return text in quotes, cut short, and with control characters spelled out."""
    return repr(shortened(str(text)))


def shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."


def argument(text: str) -> str:
    """Return text as it would be typed after an option."""
    typable = text.isprintable() and len(text) <= _SHOWN_CHARACTERS
    return shlex.quote(text) if typable else quoted(text)


def listed(texts: Sequence[object]) -> str:
    more = len(texts) - _SHOWN_ITEMS
    return ", ".join(map(quoted, texts[:_SHOWN_ITEMS])) + f" and {more:,} more" * (more > 0)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
