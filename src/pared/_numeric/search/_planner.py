"""Which way to search dense rows. Every way gives the same answer, so only time is at stake."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pared._numeric import read_only
from pared._numeric.search._coarse import CoarseScan
from pared._numeric.search._direct import Direct
from pared._numeric.search._distance import COSINE, MANHATTAN
from pared._numeric.search._found import Found
from pared._numeric.search._projection import ProjectedScan, principal_axes
from pared._numeric.search._scan import Scan, packing_nanoseconds, scan_nanoseconds
from pared._numeric.search._sketch import Sketcher
from pared._numeric.search._tree import Tree

_TREE_MAX_COLUMNS = 15
_PROJECTION_MIN_COLUMNS = 96
_COARSE_COLUMNS = range(16, 257)
_COARSE_MIN_ROWS = 20_000
_MIN_ROWS = 4000  # Fewer are scanned so quickly that no shortcut repays its making.
_MIN_QUERIES = 400  # Making a shortcut costs about as much as scanning for this many queries.
_MAX_DIRECT_QUERIES = 128
_TRIAL_QUERIES = 16


class Search(Protocol):
    def fill(self, queries: Any, found: Found) -> float:
        """Admit every row that could get in, and estimate the nanoseconds that it took."""


class Planner:
    """Measures every row until there have been queries enough to repay a scan, then a shortcut.

    Threads that race here may build the same thing twice, which is harmless.
    """

    def __init__(self, rows: NDArray[Any], metric: int) -> None:
        self._rows, self._metric = rows, metric
        self._n_queries = 0
        self._direct = Direct(rows, metric)
        self._n_direct = min(
            packing_nanoseconds(*rows.shape) / self._direct.query_nanoseconds, _MAX_DIRECT_QUERIES
        )
        self._scan: Scan | None = None
        self._shortcuts: list[Search] | None = None
        self._trials: dict[int, float] = {}

    def choose(self, n_queries: int, k: int, n_jobs: int | None) -> tuple[Search, float]:
        """Return a search, and roughly how many nanoseconds it takes for one query."""
        self._n_queries += n_queries
        if self._n_queries <= self._n_direct:
            return self._direct, self._direct.query_nanoseconds
        scanning = scan_nanoseconds(*self._rows.shape) + k * (100 + self._rows.shape[1])
        if self._n_queries >= _MIN_QUERIES and len(self._rows) >= _MIN_ROWS:
            if self._shortcuts is None:
                self._shortcuts = self._make_shortcuts(n_jobs)
            for shortcut in self._shortcuts:
                if k not in self._trials:
                    self._trials[k] = self._try_out(shortcut, k)
                if self._trials[k] < scanning:
                    return shortcut, self._trials[k] + 100 * k
        if self._scan is None:
            self._scan = Scan(self._rows, Sketcher(self._rows, self._metric), n_jobs)
        return self._scan, scanning

    def _make_shortcuts(self, n_jobs: int | None) -> list[Search]:
        n_columns = self._rows.shape[1]
        if n_columns <= _TREE_MAX_COLUMNS and self._metric != COSINE:
            return [Tree(self._rows, self._metric)]
        if n_columns >= _PROJECTION_MIN_COLUMNS and self._metric != MANHATTAN:
            axes = principal_axes(self._rows)
            if axes is not None:
                return [ProjectedScan(self._rows, self._metric, axes, n_jobs)]
        is_large = len(self._rows) >= _COARSE_MIN_ROWS
        if is_large and n_columns in _COARSE_COLUMNS and self._metric != MANHATTAN:
            return [CoarseScan(self._rows, self._metric, n_jobs)]
        return []

    def _try_out(self, search: Search, k: int) -> float:
        queries = read_only(self._rows[:: len(self._rows) // _TRIAL_QUERIES], np.float64)
        return search.fill(queries, Found.nearest(len(queries), k + 1)) / len(queries)
