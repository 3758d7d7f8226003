"""Majorities of one set of voters, or of two at once (§6)."""

import enum
import sys
from collections.abc import Iterable, Mapping, Sequence

# What an empty set of voters agrees to, so that it never holds back the other set.
EVERYTHING = sys.maxsize


class Outcome(enum.Enum):
    WON = enum.auto()
    LOST = enum.auto()
    PENDING = enum.auto()


def agreed(voter_sets: Iterable[Sequence[str]], reached: Mapping[str, int]) -> int:
    """Return the highest number that a majority of every set has reached."""
    lowest = EVERYTHING
    for voters in voter_sets:
        if voters:
            ascending = sorted([reached.get(voter, 0) for voter in voters])
            lowest = min(lowest, ascending[(len(voters) - 1) // 2])
    return lowest


def tally(voter_sets: Sequence[Sequence[str]], votes: Mapping[str, bool]) -> Outcome:
    """Return whether a majority of every set has said yes, or still could."""
    if agreed(voter_sets, votes):
        return Outcome.WON
    at_best = {voter: votes.get(voter, True) for voters in voter_sets for voter in voters}
    return Outcome.PENDING if agreed(voter_sets, at_best) else Outcome.LOST
