"""The index that callers see: it checks its input, picks a way to search, and shares out work."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from pared._numeric import Floats, Ints, Matrix, map_blocks, require_memory
from pared._numeric.search._distance import COSINE, METRICS, unit_rows
from pared._numeric.search._scan import Scan
from pared._numeric.search._sketch import Sketcher
from pared._numeric.search._sparse import SparseScan
from pared._numeric.search.heaps import NO_ROW, empty_heaps, sort_heaps

_NEIGHBOR_BYTES = 16


class Neighborhoods(NamedTuple):
    """Query q's neighbours are at `indptr[q]:indptr[q + 1]`, as in a CSR matrix, nearest first."""

    distances: Floats
    indices: Ints
    indptr: Ints


class NeighborIndex:
    def __init__(self, rows: Matrix, metric: str = "euclidean") -> None:
        self._metric = METRICS.index(metric)
        self._rows = self._prepared(_canonical(rows))
        self.n_rows, self.n_columns = self._rows.shape
        if isinstance(self._rows, csr_array):
            self._search: Any = SparseScan(self._rows, self._metric)
        else:
            self._search = Scan(self._rows, Sketcher(self._rows, self._metric), None)

    def _prepared(self, rows: Matrix) -> Any:
        rows = unit_rows(rows) if self._metric == COSINE else rows
        if not issparse(rows):
            rows = rows.view()
            rows.flags.writeable = False
        return rows

    def _block(self, queries: Any, which: Any) -> Any:
        block = self._rows[which] if queries is None else self._prepared(queries[which])
        if issparse(self._rows):
            return csr_array(block)
        block = np.array(block.toarray() if issparse(block) else block, np.float64)
        block.flags.writeable = False
        return block

    def nearest(
        self, queries: Matrix | None, k: int, n_jobs: int | None = None
    ) -> tuple[Floats, Ints]:
        own = queries is None
        queries = None if queries is None else _canonical(queries)
        if not 1 <= k <= self.n_rows - own:
            raise ValueError(f"Cannot find {k} neighbours among {self.n_rows - own} rows.")
        n = self.n_rows if queries is None else queries.shape[0]
        require_memory(n * k * _NEIGHBOR_BYTES, "The search", "Ask for fewer neighbours.")
        distances, indices = empty_heaps(n, k + own)

        def work(start: int, stop: int) -> None:
            heaps = distances[start:stop], indices[start:stop]
            self._search.fill(self._block(queries, slice(start, stop)), *heaps)
            sort_heaps(*heaps)

        map_blocks(work, n, 256, n_jobs)
        if own:
            keep = indices != np.arange(n)[:, None]
            keep[keep.all(axis=1), -1] = False
            return distances[keep].reshape(n, k), indices[keep].reshape(n, k)
        return distances, indices

    def within(
        self, queries: Matrix | None, radius: float, n_jobs: int | None = None
    ) -> Neighborhoods:
        queries = None if queries is None else _canonical(queries)
        n = self.n_rows if queries is None else queries.shape[0]

        def work(start: int, stop: int) -> Any:
            k = 32
            while True:
                distances, indices = empty_heaps(stop - start, k, radius)
                self._search.fill(self._block(queries, slice(start, stop)), distances, indices)
                if (indices[:, 0] == NO_ROW).all():
                    break
                k *= 4
            sort_heaps(distances, indices)
            keep = indices != NO_ROW
            if queries is None:
                keep &= indices != np.arange(start, stop)[:, None]
            return distances[keep], indices[keep], keep.sum(axis=1)

        distances, indices, counts = map(np.concatenate, zip(*map_blocks(work, n, 256, n_jobs)))
        return Neighborhoods(distances, indices, np.append(0, counts.cumsum()))


def _canonical(rows: Any) -> Any:
    if issparse(rows):
        rows = csr_array(rows, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        return rows
    return np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
