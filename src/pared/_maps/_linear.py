"""The map of PCA and of learned metrics."""

from typing import Self

import numpy as np

from pared._maps._record import Record
from pared._numeric import Floats


class LinearMap(Record, frozen=True, tag="linear"):
    """Takes a row x to `axes @ (x - center)`."""

    center: Floats  # (n_inputs,)
    axes: Floats  # (n_outputs, n_inputs)

    def __post_init__(self) -> None:
        self.check_array("center", np.float64, None)
        self.check_array("axes", np.float64, None, self.n_inputs)

    @property
    def n_inputs(self) -> int:
        return len(self.center)

    @property
    def n_outputs(self) -> int:
        return len(self.axes)

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.center) @ self.axes.T

    def leading(self, n_outputs: int) -> Self:
        return type(self)(self.center, self.axes[:n_outputs])
