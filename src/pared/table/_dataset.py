"""A table that has been understood."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Bools, Floats, Ints
from pared.table._column import Column, Target

# A sample takes this many rows of every class before it takes rows in proportion.
_RARE_CLASS_ROWS = 50


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of a table that have a target, as numbers.

    Attributes
    ----------
    columns
        Those in use, in the table's order.
    values : (n_rows, n_columns)
        A number, a category's code, or a date or time as a number. NaN is missing.
    y : (n_rows,)
        Class codes or numbers. Zeros if there is no target.
    groups : (n_rows,) or None
        Codes from 0.
    kept_rows : (n_rows,)
        Positions in the table.
    set_aside
        The reason why each other column is not in use.
    notes
        Sentences on everything that needed care.
    """

    columns: tuple[Column, ...]
    values: Floats
    target: Target | None
    y: NDArray[Any]
    groups: Ints | None
    kept_rows: Ints
    set_aside: dict[str, str]
    notes: tuple[str, ...]

    @property
    def n_classes(self) -> int:
        """0 where the target is a number, or there is none."""
        return len(self.target.classes) if self.target else 0

    @cached_property
    def categorical(self) -> Bools:
        return np.array([column.kind == "category" for column in self.columns], dtype=np.bool_)

    def sample_rows(self, shuffled_rows: Ints, n_rows: int) -> Ints:
        """Return at most `n_rows` of the rows, still shuffled, without losing a rare class."""
        if len(shuffled_rows) <= n_rows or not self.n_classes:
            return shuffled_rows[:n_rows]
        classes = self.y[shuffled_rows]
        counts = np.bincount(classes)
        place_in_class = np.argsort(np.argsort(classes, kind="stable"))
        place_in_class -= (counts.cumsum() - counts)[classes]
        turn = place_in_class - _RARE_CLASS_ROWS
        turn = np.where(turn < 0, turn, turn / counts[classes])
        return shuffled_rows[np.sort(np.argsort(turn, kind="stable")[:n_rows])]
