"""Finding a column that gives the target away.

Sort the rows by one column. If it determines the target, neighbours have nearly the same target.
A column's *roughness* is how much they differ, from 0 for the least possible to 1 for random order.
No model is fitted, so any shape of dependence shows, and so does a telling pattern of empty cells.
For a numeric target this is close to one less Chatterjee's (2021) rank correlation.
"""

import numpy as np

from pared._numeric import Bools, Floats, Ints
from pared.table import Dataset
from pared.table._wording import argument, listed, quoted

# The best measurement of an iris has a roughness of about 0.1, and the second best is close behind.
_SMOOTH = 0.05
_SMOOTH_IF_ALONE = 0.15
_LEAD_IF_ALONE = 3  # The next column is at least so many times as rough.
_ODDS_AGAINST_CHANCE = 1000
_MAX_ROWS = 2_000
_MIN_ROWS = 100
_MAX_CELLS = 2_000_000
_MAX_WARNINGS = 3


def leak_warnings(dataset: Dataset) -> list[str]:
    """Return a warning about each column that gives the target away, or one about many.

    Examples
    --------
    >>> from pared.table import ColumnOptions, table_from_frame, understand
    >>> frame = {"age": [30, 41, 52] * 20, "refund": [0, 25.5] * 30, "left": ["no", "yes"] * 30}
    >>> leak_warnings(understand(table_from_frame(frame), ColumnOptions(target="left")))
    ["'refund' gives the target away: ... run again with --drop refund."]
    """
    return warnings_about(leaking_columns(dataset))


def warnings_about(names: list[str]) -> list[str]:
    if len(names) > _MAX_WARNINGS:
        return [
            f"{listed(names)} each give the target away. Leave out with --drop any that you will "
            "not know when you predict."
        ]
    return [
        f"{quoted(name)} gives the target away: this column alone all but settles it. If you will "
        f"not know it when you predict, run again with --drop {argument(name)}."
        for name in names
    ]


def leaking_columns(dataset: Dataset) -> list[str]:
    """Return the names of the columns that give the target away, the plainest first."""
    n_rows = max(_MIN_ROWS, min(_MAX_ROWS, _MAX_CELLS // len(dataset.columns)))
    shuffled = np.random.default_rng(0).permutation(len(dataset.y))
    roughness = _roughness(dataset, dataset.sample_rows(shuffled[: 50 * _MAX_ROWS], n_rows))
    order = np.argsort(roughness, kind="stable")
    ranked = np.append(roughness[order], [1, 1])
    count = np.count_nonzero(ranked <= _SMOOTH)
    count += ranked[count] <= min(_SMOOTH_IF_ALONE, ranked[count + 1] / _LEAD_IF_ALONE)
    return [dataset.columns[column].name for column in order[:count]]


def _roughness(dataset: Dataset, rows: Ints) -> Floats:
    """Return each column's roughness, or 1 where there are too few rows to rule out chance."""
    values, y = np.nan_to_num(dataset.values[rows].T, nan=np.inf), dataset.y[rows]
    order = np.argsort(values, axis=1, kind="stable")
    # Copies of a row, and rows of one group, agree whatever the column. Categories have no order.
    units = _copies(values, y) if dataset.groups is None else dataset.groups[rows]
    counted = _changes(units[order])
    counted &= ~(dataset.categorical[:, None] & _changes(np.take_along_axis(values, order, 1)))
    n_pairs = counted.sum(axis=1)

    shares = np.unique_counts(y).counts / len(y)
    agreement = float(shares @ shares)
    if dataset.n_classes:
        steps, least, by_chance = _changes(y[order]), len(shares) - 1, 1 - agreement
    else:
        ranks = np.searchsorted(np.sort(y), y)  # Or one outlier would decide everything.
        steps, least, by_chance = np.abs(np.diff(ranks[order])), ranks.max(), _mean_gap(ranks)
    allowed = np.where(dataset.categorical, 0, least)
    found, expected = (steps * counted).sum(axis=1) - allowed, n_pairs * by_chance - allowed

    # Each pair that agrees is evidence, though for no more than the toss of a coin.
    evidence = n_pairs * -np.log(max(agreement, 0.5))
    telling = (evidence >= np.log(_ODDS_AGAINST_CHANCE * len(values))) & (expected > allowed)
    return np.where(telling, found / np.where(telling, expected, 1), 1)


def _changes(sequences: Floats | Ints) -> Bools:
    return np.not_equal(sequences[:, 1:], sequences[:, :-1])


def _copies(columns: Floats, y: Floats) -> Ints:
    """Return one code for rows that are equal in everything."""
    rows = np.ascontiguousarray(np.vstack([columns, y]).T)
    return np.unique_inverse(rows.view(f"V{rows[0].nbytes}").ravel()).inverse_indices


def _mean_gap(ranks: Ints) -> float:
    """Return the mean distance between two of the ranks."""
    n_below = np.arange(1, len(ranks))
    return float(np.dot(np.diff(np.sort(ranks)), n_below * n_below[::-1]) / n_below.sum())
