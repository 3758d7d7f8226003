"""Merging equal rows, so that a heavily repeated row costs no more than any other."""

from typing import NamedTuple, Protocol

import numpy as np

from pared._numeric import Bools, Floats, Ints

# Where a missing cell stands in a key, in a column that is scaled to run from 0 to 1.
MISSING_POSITION = 2**0.5


class Comparable(Protocol):
    def keys(self) -> Floats:
        """Return a number for each row that is the same for equal rows, and seldom otherwise."""

    def equal(self, first: Ints, second: Ints) -> Bools:
        """Say for each pair of rows whether they are the same, missing cells and all."""


class Points(NamedTuple):
    """The distinct rows of each class, in an order that does not depend on that of the rows."""

    members: Ints  # Every row. Point p stands for `members[starts[p]:starts[p + 1]]`.
    starts: Ints
    rows: Ints  # The first member of each point.
    counts: Ints
    classes: Ints
    class_starts: Ints  # Class c has the points from `class_starts[c]` up to the next start.


def merge_rows(rows: Comparable, classes: Ints, targets: Floats | Ints) -> Points:
    """Sort rows by class, key and target, and merge neighbours that differ in the target alone."""
    keys = rows.keys()
    members = np.lexsort((targets, keys, classes))
    repeats = (np.diff(keys[members]) == 0) & (np.diff(classes[members]) == 0)
    if repeats.any():
        repeats[repeats] = rows.equal(members[:-1][repeats], members[1:][repeats])
    starts = np.flatnonzero(np.concatenate([[True], ~repeats, [True]]))
    firsts = members[starts[:-1]]
    class_starts = np.append(0, np.bincount(classes[firsts]).cumsum())
    return Points(members, starts, firsts, np.diff(starts), classes[firsts], class_starts)


def key_weights(n_columns: int) -> Floats:
    """Return fixed weights with no pattern, so that different rows have different sums."""
    return np.asarray(np.sin(np.arange(1.0, n_columns + 1) ** 1.5 * 1000))
