"""The map of a metric with one weight for each column."""

from typing import Any

import numpy as np

from pared._maps import Record
from pared._numeric import Floats


class DiagonalMap(Record, frozen=True, tag="diagonal"):
    """Takes a row x to `(x - center) * factors`, without a matrix of mostly zeros."""

    center: Floats
    factors: Floats

    @property
    def n_inputs(self) -> int:
        return len(self.center)

    @property
    def n_outputs(self) -> int:
        return len(self.center)

    @np.errstate(over="ignore", invalid="ignore")
    def __call__(self, rows: Any) -> Floats:
        centred: Floats = (rows if isinstance(rows, np.ndarray) else rows.toarray()) - self.center
        return centred * self.factors
