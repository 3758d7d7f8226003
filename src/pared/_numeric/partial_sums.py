"""A sum of arrays that threads share, in parts that do not depend on how many there are."""

from collections.abc import Callable

from pared._numeric import Floats, map_blocks

_MAX_PARTS = 16
_PART_CELLS = 2**18  # Less work than this is not worth a thread.
_SUMS_CELLS = 2**17  # More parts than two must not add up to more partial sums than this.


def sum_over_parts(
    term: Callable[[int, int], Floats], n_items: int, *, work_cells: int, sum_cells: int
) -> Floats:
    """Add up `term(start, stop)` over a power of two of parts."""
    most = min(_MAX_PARTS, max(2, _SUMS_CELLS // sum_cells), max(1, work_cells // _PART_CELLS))
    n_parts = 1 << (most.bit_length() - 1)
    total, *others = map_blocks(term, n_items, -(-n_items // n_parts))
    for other in others:
        total += other
    return total
