"""The map of every feature selector."""

import numpy as np

from pared._maps._record import Record
from pared._numeric import Floats, Ints


class ColumnSubset(Record, frozen=True, tag="columns"):
    """Keeps some columns, in the order given."""

    n_inputs: int
    columns: Ints

    def __post_init__(self) -> None:
        self.check_array("columns", np.int64, None)
        self.check_indices("columns", self.n_inputs)

    @property
    def n_outputs(self) -> int:
        return len(self.columns)

    def __call__(self, rows: Floats) -> Floats:
        return rows.take(self.columns, axis=1)
