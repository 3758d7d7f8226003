"""Groups of rows that agree on some columns, and sums over how the classes fall in them.

Gain and evidence are both Σ f(rows of a class in a group) − Σ g(rows in a group). Splitting the
groups by one more column takes time only for the cells that the column stores.
"""

from typing import NamedTuple, Self

import numpy as np

from pared._numeric import Floats, Ints, kernel
from pared.selection._gain._sorted import Levels


class Terms(NamedTuple):
    """What a part adds to some sums: `table[offsets[row] + size]`, for any row of the part."""

    table: Floats  # (n_entries, n_sums)
    offsets: Ints  # (n_rows,)


class Partition(NamedTuple):
    """Row i is in part `labels[i]`, of `sizes[labels[i]]` rows. Parts are counted from 0."""

    labels: Ints
    sizes: Ints
    n_parts: int

    @classmethod
    def of(cls, labels: Ints) -> Self:
        return cls(labels, np.bincount(labels, minlength=len(labels)), int(labels.max()) + 1)

    @property
    def is_finest(self) -> bool:
        return self.n_parts == len(self.labels)

    def split(self, levels: Levels, columns: Ints) -> Self:
        if self.is_finest:
            return self
        labels, sizes = self.labels.copy(), self.sizes.copy()
        moved, targets = np.zeros((2, len(labels)), np.int64)
        n_parts = _split(levels, columns, labels, sizes, self.n_parts, moved, targets)
        return type(self)(labels, sizes, n_parts)

    def sums(self, terms: Terms) -> Floats:
        entries = np.empty(self.n_parts, np.int64)
        entries[self.labels] = terms.offsets
        return np.asarray(terms.table.take(entries + self.sizes[: self.n_parts], axis=0).sum(0))

    def changes(self, terms: Terms, levels: Levels, columns: Ints) -> Floats:
        """Return how the sums would change on a split by each column, (len(columns), n_sums)."""
        changes = np.zeros((len(columns), terms.table.shape[1]))
        if not self.is_finest:
            left, moved = self.sizes.copy(), np.zeros(self.n_parts, np.int64)
            _measure_splits(levels, columns, self.labels, self.sizes, terms, left, moved, changes)
        return changes


class Measure(NamedTuple):
    """The terms for the rows of one class in a group, and those for a group."""

    cells: Terms
    groups: Terms


class Grouping(NamedTuple):
    """The rows that agree on some columns, and those that agree on the class as well."""

    cells: Partition
    groups: Partition

    @classmethod
    def undivided(cls, classes: Ints) -> Self:
        return cls(Partition.of(classes), Partition.of(np.zeros_like(classes)))

    def split(self, levels: Levels, columns: Ints) -> Self:
        return type(self)(self.cells.split(levels, columns), self.groups.split(levels, columns))

    def sums(self, measure: Measure) -> Floats:
        return self.cells.sums(measure.cells) - self.groups.sums(measure.groups)

    def changes(self, measure: Measure, levels: Levels, columns: Ints) -> Floats:
        changes = self.cells.changes(measure.cells, levels, columns)
        return changes - self.groups.changes(measure.groups, levels, columns)


@kernel
def _split(
    levels: Levels,
    columns: Ints,
    labels: Ints,
    sizes: Ints,
    n_parts: int,
    moved: Ints,
    targets: Ints,
) -> int:
    """Move each level's rows out of their parts. A part that moves whole keeps its label."""
    for column in columns:
        for level in range(levels.columns[column], levels.columns[column + 1]):
            start, stop = levels.starts[level], levels.starts[level + 1]
            for place in range(start, stop):
                moved[labels[levels.rows[place]]] += 1
            for place in range(start, stop):
                part = labels[levels.rows[place]]
                if moved[part] == sizes[part]:
                    targets[part] = part
                elif moved[part]:
                    targets[part], sizes[n_parts] = n_parts, moved[part]
                    sizes[part] -= moved[part]
                    n_parts += 1
                moved[part] = 0
                labels[levels.rows[place]] = targets[part]
        if n_parts == len(labels):
            break
    return n_parts


@kernel
def _measure_splits(
    levels: Levels,
    columns: Ints,
    labels: Ints,
    sizes: Ints,
    terms: Terms,
    left: Ints,
    moved: Ints,
    changes: Floats,
) -> None:
    firsts, starts, rows = levels
    table, offsets = terms
    for candidate, column in enumerate(columns):
        for level in range(firsts[column], firsts[column + 1]):
            for place in range(starts[level], starts[level + 1]):
                moved[labels[rows[place]]] += 1
            for place in range(starts[level], starts[level + 1]):
                part = labels[rows[place]]
                if 0 < moved[part] < left[part]:
                    before, gone = offsets[rows[place]] + left[part], moved[part]
                    for at in range(table.shape[1]):
                        changes[candidate, at] += table[offsets[rows[place]] + gone, at] + (
                            table[before - gone, at] - table[before, at]
                        )
                    left[part] -= gone
                moved[part] = 0
        for place in range(starts[firsts[column]], starts[firsts[column + 1]]):
            left[labels[rows[place]]] = sizes[labels[rows[place]]]
