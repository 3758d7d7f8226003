"""Learning which columns an encoder writes, and the centre and scale of each."""

from typing import Any, NamedTuple

import numpy as np

from pared._numeric import Bools, Floats, Ints, kernel

MAX_LEVELS = 32

# What an encoded column shows, where that is not whether the cell is a certain category.
MISSING = -1
NUMBER = -2
NOTHING = -3


class Outputs(NamedTuple):
    sources: Ints
    shown: Ints
    centers: Floats
    scales: Floats


def is_telling(n_missing: Any, n_rows: int) -> Any:
    """Say whether enough cells are missing for a learner to find out what that means."""
    return n_missing >= max(3, 0.02 * n_rows)


def fit_numbers(values: Floats, numeric: Bools) -> list[Outputs]:
    """Return the standardised numbers, and the flags of those that are often missing."""
    moments = np.zeros((4, values.shape[1]))
    _add_moments(values, moments[0], moments[1], moments[2], moments[3])
    counts, origins, sums, squares = moments[:, numeric]
    means = sums / np.maximum(counts, 1)
    spreads = np.sqrt(np.maximum(squares / np.maximum(counts, 1) - means**2, 0))
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    columns, n_rows = np.flatnonzero(numeric), len(values)

    # A cell filled with the mean lies too near the others by a squared distance of 1, on average.
    # An unscaled flag adds just that.
    flagged = is_telling(n_rows - counts, n_rows) & (counts > 0)
    shares = 1 - counts[flagged] / n_rows
    return [
        Outputs(columns, np.full(len(columns), NUMBER), origins + means, scales),
        Outputs(columns[flagged], np.full(len(shares), MISSING), shares, np.ones(len(shares))),
    ]


@kernel
def _add_moments(
    values: Floats, counts: Floats, origins: Floats, sums: Floats, squares: Floats
) -> None:
    # Measuring from a column's first value keeps the digits, and gives a constant exactly 0.
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            value = values[i, j]
            present = not np.isnan(value)
            origin = value if present and counts[j] == 0 else origins[j]
            step = value - origin if present else 0.0
            origins[j] = origin
            counts[j] += present
            sums[j] += step
            squares[j] += step * step


def fit_categories(values: Floats, columns: Ints) -> tuple[Outputs, Ints]:
    """Return the one-hot columns, and for each category the level that goes without one."""
    owners, codes, counts = _commonest_levels(values, columns)
    n_levels = np.bincount(owners)
    shares = counts / np.maximum(np.bincount(owners, counts), 1)[owners]
    impurity = 1 - np.bincount(owners, shares**2)
    # The impurity is the variance. Its floor is that of two even levels, which end up 2 apart.
    scales = np.where(n_levels == 2, 2.0, 1 / np.sqrt(np.maximum(impurity, 0.5))) * (n_levels > 1)

    seconds = np.cumsum(n_levels)[n_levels == 2] - 1
    implied = np.full(len(columns), NOTHING)
    implied[n_levels == 2] = codes[seconds]
    kept = np.delete(np.arange(len(codes)), seconds)
    return Outputs(columns[owners[kept]], codes[kept], shares[kept], scales[owners[kept]]), implied


def _commonest_levels(values: Floats, columns: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the column, code and count of each level to keep. Every column has at least one."""
    # Each column has a run of slots, the first for its missing cells, so one count serves all.
    cells = values.take(columns, axis=1)
    np.fmax(cells, MISSING, out=cells)
    sizes = cells.max(axis=0, initial=MISSING).astype(np.int64) + 2
    starts = np.cumsum(sizes) - sizes
    cells += starts + 1
    counts = np.bincount(cells.astype(np.int64).ravel(), minlength=sizes.sum())
    counts[starts] *= is_telling(counts[starts], len(values))

    owners = np.repeat(np.arange(len(columns)), sizes)
    places = np.arange(len(counts)) - starts[owners]
    by_count = np.lexsort((-counts, owners))
    kept = np.sort(by_count[(places == 0) | ((places < MAX_LEVELS) & (counts[by_count] > 0))])
    return owners[kept], places[kept] - 1, counts[kept]
