"""The search that measures every row. It has nothing to prepare, so it suits the first queries."""

from typing import Any

from numpy.typing import NDArray

from pared._numeric import Floats, kernel
from pared._numeric.search._distance import measure
from pared._numeric.search._found import Found, admit


class Direct:
    """The rows as they are."""

    def __init__(self, rows: NDArray[Any], metric: int) -> None:
        self._rows, self._metric = rows, metric
        self.query_nanoseconds: float = len(rows) * (5 + rows.shape[1] / 12)

    def fill(self, queries: Floats, found: Found) -> float:
        """Admit every row that could get in, and estimate the nanoseconds that it took."""
        _measure_all(self._metric, self._rows, queries, found)
        return len(queries) * self.query_nanoseconds


@kernel(uncounted=True)
def _measure_all(metric: int, rows: NDArray[Any], queries: Floats, found: Found) -> None:
    for row in range(len(rows)):
        for query in range(len(queries)):
            admit(found, query, measure(metric, rows, row, queries, query, rows.shape[1]), row)
