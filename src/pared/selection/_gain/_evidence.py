"""Information gain that chance cannot earn.

Plain gain measures each group's class shares on the very rows that it then explains. Here each row
is predicted from the earlier rows of its group alone, starting from the overall shares p: a class
seen c times in n rows gets (c + s·p) / (n + s). The bits that this saves over using p throughout
are the *evidence*. They do not depend on the order of the rows (this is the Dirichlet-multinomial
likelihood), a group of one row saves none, and with large groups they approach the plain gain.
"""

import math
from typing import NamedTuple

import numpy as np

from pared._numeric import Bools, Floats, Ints, map_blocks
from pared.selection._gain._cuts import median_cut, paying_cuts
from pared.selection._gain._histogram import n_log_n
from pared.selection._gain._partition import Grouping, Measure, Terms
from pared.selection._gain._sorted import Levels, SortedColumns, offsets_of
from pared.selection._gain._table import Table

# The values of s, of which the best counts. An infinite one would save 0 bits.
_PRIOR_ROWS: Floats = np.logspace(-2, 5, 8, base=5)
_FEW_LEVELS = 10
_LEAST_PRICE_BITS = 2.0
_BLOCK_CELLS = 2**17


class _Reading(NamedTuple):
    levels: Levels
    evidence: Floats  # Of each column alone.
    is_useless: Bools


class Evidence:
    """The evidence, in bits, for groupings of a table's rows, and the price of each column.

    The best of d useless columns earns about log₂ d bits by luck, and the price is above that.
    It falls as a column's own evidence grows, since such a column was no lucky find. So where
    groups are too small to tell anything, prices alone put the columns in a sensible order.
    """

    def __init__(self, table: Table, n_jobs: int | None) -> None:
        self._table, self._n_jobs = table, n_jobs
        self.n_rows, n_columns = table.values.shape
        self.undivided = Grouping.undivided(table.classes)
        self._measure = _predictive_measure(table.classes)
        self._n_log_n = n_log_n(np.arange(self.n_rows + 1))

        levels, evidence, is_useless = zip(
            *table.map_sorted(self._read, np.arange(n_columns), n_jobs), strict=True
        )
        self.levels = Levels.side_by_side(levels)
        luck = 1.5 * math.log2(n_columns + 1)
        self.prices = _LEAST_PRICE_BITS + luck * luck / (luck + np.concatenate(evidence))
        self.prices[np.concatenate(is_useless)] *= 2

    def of(self, grouping: Grouping) -> float:
        if grouping.groups.is_finest:
            return 0.0
        return float(grouping.sums(self._measure).max(initial=0))

    def of_splits(self, grouping: Grouping, columns: Ints) -> Floats:
        """Return the evidence that there would be after a split by each one of some columns."""
        evidence = np.zeros(len(columns))

        def measure(start: int, stop: int) -> None:
            evidence[start:stop] = self._of_splits(grouping, self.levels, columns[start:stop])

        if not grouping.groups.is_finest:
            column_cells = len(self.levels.rows) // len(self.prices) + 1
            block_size = max(_BLOCK_CELLS, 8 * self.n_rows) // column_cells + 1
            map_blocks(measure, len(columns), block_size, self._n_jobs)
        return evidence

    def _of_splits(self, grouping: Grouping, levels: Levels, columns: Ints) -> Floats:
        sums = grouping.sums(self._measure) + grouping.changes(self._measure, levels, columns)
        return np.asarray(sums.max(axis=1, initial=0))

    def _read(self, block: SortedColumns, columns: Ints) -> _Reading:
        """Read each column as categories or as halves, unless another way tells clearly more."""
        categories = block.category_breaks()
        n_values = block.tally(categories)
        whole = self._table.guess & block.are_whole()
        is_id = whole & self._count_off_rows(block, n_values)
        unordered = self._table.declared[columns] | is_id

        few = unordered | (whole & (n_values <= _FEW_LEVELS))
        breaks = np.where(block.spread(few), categories, median_cut(block))
        evidence = self._alone(block, breaks)

        n_rounds = max(2, math.ceil(math.log2(self.undivided.cells.n_parts)))
        cuts = paying_cuts(block, self._n_log_n, n_rounds)
        n_cuts = block.tally(cuts & ~block.missing_breaks())
        for other, allowed, cost in [
            (cuts, ~unordered & (n_cuts > 0), n_cuts * np.log2(n_values)),
            (categories, whole & ~few, np.log2(n_values)),
        ]:
            if allowed.any():
                net = self._alone(block, other) - cost
                better = allowed & (net > evidence + _LEAST_PRICE_BITS)
                breaks = np.where(block.spread(better), other, breaks)
                evidence = np.where(better, net, evidence)

        n_levels = block.tally(breaks)
        return _Reading(block.levels(breaks), evidence, (n_levels == 1) | (n_levels == self.n_rows))

    def _count_off_rows(self, block: SortedColumns, n_values: Ints) -> Bools:
        """Ids are distinct, with few gaps. In a table sorted by class, a cut flatters them."""
        lowest, highest = block.values[block.starts[:-1]], block.values[block.starts[1:] - 1]
        return np.asarray((n_values == self.n_rows) & (highest < lowest + 2 * self.n_rows))

    def _alone(self, block: SortedColumns, breaks: Bools) -> Floats:
        columns = np.arange(len(block.starts) - 1)
        return self._of_splits(self.undivided, block.levels(breaks), columns)


def _predictive_measure(classes: Ints) -> Measure:
    totals = np.bincount(classes)
    cells = [_log_growth(total, _PRIOR_ROWS * total / len(classes)) for total in map(int, totals)]
    return Measure(
        Terms(np.concatenate(cells), offsets_of(totals + 1)[classes]),
        Terms(_log_growth(len(classes), _PRIOR_ROWS), np.zeros_like(classes)),
    )


def _log_growth(n_rows: int, priors: Floats) -> Floats:
    """Return Σ log₂(1 + i / prior) over i < n, for each n up to `n_rows` and each prior."""
    table = np.zeros((n_rows + 1, len(priors)))
    np.cumsum(np.log2(1 + np.arange(n_rows)[:, None] / priors), axis=0, out=table[1:])
    return table
