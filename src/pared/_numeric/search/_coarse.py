"""The scan in 16-bit integers, of which an instruction multiplies twice as many as of float32.

Scores are exact, so only the sketches' coarseness loosens the filter. Where the rows' scales
differ widely it passes over too few, which the planner's trial finds out.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Singles
from pared._numeric.search._scan import Scan, squared_norms
from pared._numeric.search._sketch import WholeSketcher
from pared._numeric.search.tiles import empty_panels, write_panels

_BASE = 2**14  # A squared norm is two digits in this base, in the last two columns.


class CoarseScan(Scan):
    """Rows, and their sketches packed two columns to a cell."""

    def __init__(self, rows: NDArray[Any], metric: int, n_jobs: int | None) -> None:
        self._n_cells = (rows.shape[1] + 3) // 2
        super().__init__(rows, WholeSketcher(rows, metric), n_jobs)

    def _empty_panels(self) -> NDArray[Any]:
        return empty_panels(len(self._rows), self._n_cells, np.int32)

    def _pack(self, sketches: Singles, start: int) -> None:
        digits = np.divmod(self._shrunk_squares(sketches).astype(np.int32), _BASE)
        write_panels(self._cells(sketches, *digits), self._panels, start)

    def _multipliers(self, sketches: Singles) -> NDArray[Any]:
        return self._cells(-2 * sketches, _BASE, 1)

    def _shrunk_squares(self, sketches: Singles) -> Floats:
        return squared_norms(sketches, 1.0)

    def _cells(self, sketches: Singles, high: Any, low: Any) -> NDArray[np.int32]:
        halves = np.zeros((len(sketches), 2 * self._n_cells), np.int16)
        halves[:, : sketches.shape[1]], halves[:, -2], halves[:, -1] = sketches, high, low
        return halves.view(np.int32)
