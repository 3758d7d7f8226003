"""Cutting long work into portions, none of which keeps the GIL from heartbeats for long."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

PORTION_ROWS = 256
PORTION_BYTES = 256 * 1024


def portions(items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Yield the items in order, in lists that end on reaching either limit."""
    portion: list[Item] = []
    size_bytes = 0
    for item in items:
        portion.append(item)
        size_bytes += size_of(item)
        if len(portion) >= PORTION_ROWS or size_bytes >= PORTION_BYTES:
            yield portion
            portion, size_bytes = [], 0
    if portion:
        yield portion


def size_of_value(entry: tuple[bytes, bytes]) -> int:
    return len(entry[1])
