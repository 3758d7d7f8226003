"""A user's X and y, as the columns and the classes that information gain counts."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array

from pared._estimator import float_matrix, plain_numbers
from pared._numeric import Bools, Floats, Ints, map_blocks
from pared.selection._column_keys import ColumnKeys
from pared.selection._features import read_features
from pared.selection._gain._sorted import SortedColumns
from pared.selection._target import read_target

Result = TypeVar("Result")

_BLOCK_CELLS = 2**17
_TARGET_PARTS = 4


class Table(NamedTuple):
    """Columns of numbers with NaN for a missing cell, and a class from 0 up for each row."""

    values: Any  # An array or a CSC matrix.
    declared: Bools  # The columns that are known to be categories.
    guess: bool  # Whether whole numbers may be categories too.
    classes: Ints

    def map_sorted(
        self, work: Callable[[SortedColumns, Ints], Result], columns: Ints, n_jobs: int | None
    ) -> list[Result]:
        """Sort some columns a block at a time, and call `work` with each block and its columns."""

        def sort_block(start: int, stop: int) -> Result:
            block = columns[start:stop]
            return work(SortedColumns.of(self.values[:, block], self.classes), block)

        column_cells = self.values.size // self.values.shape[1] + int(self.classes.max()) + 1
        return map_blocks(sort_block, len(columns), _BLOCK_CELLS // column_cells + 1, n_jobs)


def read_table(X: Any, y: Any, categorical_features: Any, task: str) -> Table:
    """Read X as `read_features` does, and cut a numeric y at its quartiles."""
    guess = isinstance(categorical_features, str) and categorical_features == "auto"
    declared = None if guess else categorical_features
    values = plain_numbers(X)
    if values is not None:  # Turning integers into floats would take longer than counting them.
        values = values if values.dtype.kind in "iu" else float_matrix(values)
        categorical = ColumnKeys(X, values.shape[1]).categories(declared)
    else:
        values, categorical = read_features(X, declared)
    by_column = values.tocsc() if isinstance(values, csr_array) else values
    return Table(by_column, categorical, guess, _read_classes(y, values.shape[0], task))


def _read_classes(y: Any, n_rows: int, task: str) -> Ints:
    is_plain = type(y) is np.ndarray and y.shape == (n_rows,) and y.dtype.kind == "i"
    # Codes that repeat, from 0 without a gap, are classes as they stand, and need no sorting.
    if (
        is_plain
        and task == "auto"
        and y.min() == 0 < y.max() < n_rows // 2
        and np.bincount(y).all()
    ):
        return np.require(y, np.int64, ["C", "W"])
    target = read_target(y, n_rows, task)
    return target.values if target.task == "classification" else _quarters(target.values)


def _quarters(numbers: Floats) -> Ints:
    """Equal numbers stay together, in the quarter where the middle one of them falls."""
    _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    quarters = _TARGET_PARTS * (2 * counts.cumsum() - counts) // (2 * len(numbers))
    return np.unique(quarters, return_inverse=True)[1][places]
