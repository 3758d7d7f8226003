"""Columns that enter and leave a subset together."""

from typing import Any, NamedTuple, Self

import numpy as np

from pared._numeric import Ints
from pared.selection._column_keys import ColumnKeys


class ColumnGroups(NamedTuple):
    """Group g is `columns[starts[g]:starts[g + 1]]`, in rising order. A search picks groups."""

    starts: Ints
    columns: Ints

    @classmethod
    def read(cls, feature_groups: Any, keys: ColumnKeys) -> Self:
        """Take None, lists of columns, or a label for each column. Order groups by first column."""
        labels = _labels(feature_groups, keys)
        _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
        leaders = firsts[places]
        columns = np.argsort(leaders, kind="stable")
        return cls(np.append(np.flatnonzero(leaders[columns] == columns), len(labels)), columns)

    @property
    def n_groups(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def members(self, group: int) -> Ints:
        return self.columns[self.starts[group] : self.starts[group + 1]]

    def take(self, groups: Ints) -> Self:
        """Return some of the groups, in the order given."""
        sizes = self.starts[groups + 1] - self.starts[groups]
        starts = np.concatenate([[0], sizes.cumsum()])
        places = np.arange(starts[-1]) + np.repeat(self.starts[groups] - starts[:-1], sizes)
        return type(self)(starts, self.columns[places])

    def columns_of(self, groups: Ints) -> Ints:
        """Return the columns of some groups, in rising order."""
        is_one_each = self.n_groups == len(self.columns)
        return np.sort(self.columns[groups] if is_one_each else self.take(groups).columns)

    def holding(self, columns: Ints) -> Ints:
        """Return the groups that hold any of some columns."""
        owners = np.repeat(np.arange(self.n_groups), self.sizes)
        return np.unique(owners[np.isin(self.columns, columns)])


def _labels(feature_groups: Any, keys: ColumnKeys) -> Any:
    n_columns = keys.n_columns
    labels = np.arange(n_columns)
    if feature_groups is None:
        return labels
    is_listed = np.iterable(feature_groups) and not isinstance(feature_groups, str)
    if is_listed and not any(np.isscalar(group) for group in feature_groups):
        for place, group in enumerate(feature_groups):
            columns = keys.places(group, "A group of feature_groups")
            if (repeated := columns[labels[columns] < 0]).size:
                raise ValueError(f"feature_groups has column {repeated[0]} in two groups.")
            labels[columns] = -1 - place
        return labels
    if (
        not is_listed
        or len(feature_groups) != n_columns
        or not all(map(np.isscalar, feature_groups))
    ):
        raise ValueError(
            f"feature_groups must be lists of columns, or a label for each of the {n_columns} "
            f"columns; got {feature_groups!r}."
        )
    return np.asarray(feature_groups)
