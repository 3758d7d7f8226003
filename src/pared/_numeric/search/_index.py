"""The index that callers see: it checks its input and shares the queries among threads."""

import math
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array, issparse

from pared._numeric import Floats, Ints, Matrix, map_blocks, read_only, require_memory, thread_count
from pared._numeric.search._distance import COSINE, EUCLIDEAN, METRICS, unit_rows
from pared._numeric.search._found import Found
from pared._numeric.search._neighborhoods import Neighborhoods
from pared._numeric.search._planner import Planner, Search
from pared._numeric.search._projection import ProjectedScan
from pared._numeric.search._sparse import SparseScan
from pared._numeric.search._tree import Tree
from pared._numeric.search.tiles import TILE_QUERIES

_NEIGHBOR_BYTES = 16
_MIN_BLOCK_NANOSECONDS = 400_000  # Less is not worth waking a thread for.
_BLOCK_QUERIES = 256  # Enough to repay fetching the rows from memory.
_BLOCK_CELLS = 2**18
_CACHED_NEIGHBORS = 2**15  # A block's heaps stay in the cache up to here.
_USUAL_NEIGHBORS = 16  # What to plan for within a radius.
_LIKELY_LISTED = 2**20  # Unwritten memory costs nothing, and malloc reuses a list of this size.


class NeighborIndex:
    """Exact neighbours among some finite rows, dense or sparse.

    Neighbours are ordered by their float64 distance, computed from differences, and then by row
    index. The index is safe to use from several threads. It does not copy dense rows, so changing
    them spoils its answers.

    >>> index = NeighborIndex(np.array([[0.0], [2.0], [2.0], [5.0]]))
    >>> index.nearest(np.array([[3.0]]), 2)
    (array([[1., 1.]]), array([[1, 2]]))
    >>> index.within(None, 2.0).indptr
    array([0, 2, 4, 6, 6])
    """

    def __init__(self, rows: Matrix, metric: str = "euclidean") -> None:
        if metric not in METRICS:
            raise ValueError(f"metric must be one of {', '.join(METRICS)}; got {metric!r}.")
        if rows.ndim != 2 or rows.shape[0] == 0:
            raise ValueError(f"There are no rows to search: their shape is {rows.shape}.")
        self.rows, self.metric = rows, metric
        self.n_rows, self.n_columns = rows.shape
        self._metric = METRICS.index(metric)
        self._rows = self._measurable(_canonical(rows))
        self._planner: Planner | SparseScan
        if isinstance(self._rows, csr_array):
            self._planner = SparseScan(self._rows, self._metric)
        else:
            self._planner = Planner(self._rows, self._metric)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out what was derived from the rows."""
        return type(self), (self.rows, self.metric)

    def nearest(
        self, queries: Matrix | None, k: int, n_jobs: int | None = None
    ) -> tuple[Floats, Ints]:
        """Return the distances and the indices, each (n_queries, k), of each query's k nearest.

        With `queries=None` the queries are the rows themselves, and none is its own neighbour.
        """
        own = queries is None
        queries, n_queries = self._checked(queries)
        if not 1 <= k <= self.n_rows - own:
            raise ValueError(f"Cannot find {k} neighbours among {self.n_rows - own} rows.")
        _require_room(n_queries * k, "Ask for fewer neighbours")
        search, nanoseconds = self._planner.choose(n_queries, k + own, n_jobs)
        distances, indices = np.empty((n_queries, k)), np.empty((n_queries, k), np.int64)
        order = self._nearby_order(search, queries, n_queries, n_jobs)

        def work(start: int, stop: int) -> None:
            which = slice(start, stop) if order is None else order[start:stop]
            found = Found.nearest(stop - start, k + own)
            search.fill(self._block(queries, which), found)
            heaps = found.sorted_heaps()
            if own:
                heaps = _without_self(*heaps, np.r_[which])
            distances[which], indices[which] = heaps

        most = TILE_QUERIES * (1 + _CACHED_NEIGHBORS // (TILE_QUERIES * k))
        map_blocks(work, n_queries, min(_block_size(n_queries, nanoseconds, n_jobs), most), n_jobs)
        return distances, indices

    def within(
        self,
        queries: Matrix | None,
        radius: float,
        n_jobs: int | None = None,
        by_distance: bool = True,
    ) -> Neighborhoods:
        """Return the rows at most `radius` from each query, nearest first or else in row order.

        None means the same as in `nearest`.
        """
        queries, n_queries = self._checked(queries)
        if not radius >= 0:
            raise ValueError(f"The radius must be at least 0; got {radius}.")
        search, nanoseconds = self._planner.choose(n_queries, _USUAL_NEIGHBORS, n_jobs)
        n_found, room = 0, _LIKELY_LISTED

        def work(start: int, stop: int) -> tuple[Floats, Ints, Ints]:
            nonlocal n_found, room
            block = self._block(queries, slice(start, stop))
            found = self._list(search, block, radius, room)
            distances, indices, counts = found.sorted_list(by_distance)
            n_found, room = n_found + len(indices), max(room, 2 * len(indices))
            _require_room(n_found, "Use a smaller radius")  # Joining the blocks will copy them.
            if queries is not None:
                return distances, indices, counts
            others = indices != np.repeat(np.arange(start, stop), counts)
            # Under the cosine a row of zeros is 1 from itself, and so may not be in its own list.
            counts[indices[~others] - start] -= 1
            return distances[others], indices[others], counts

        # A radius may hold a good share of the rows, which the planner cannot know.
        block_size = min(
            _block_size(n_queries, nanoseconds + 2 * self.n_rows, n_jobs), _BLOCK_QUERIES
        )
        blocks = map_blocks(work, n_queries, block_size, n_jobs)
        head = np.empty(0), np.empty(0, np.int64), np.zeros(1, np.int64)
        distances, indices, counts = map(np.concatenate, zip(head, *blocks, strict=True))
        return Neighborhoods(distances, indices, counts.cumsum())

    def _list(self, search: Search, block: Matrix, radius: float, room: int) -> Found:
        """Search with room for a likely result, and again if that was too little."""
        n_queries = block.shape[0]
        room = min(n_queries * self.n_rows, room)
        while True:
            found = Found.within(n_queries, radius, room)
            search.fill(block, found)
            if found.counts[-1] <= room:
                return found
            room = int(found.counts[-1])
            _require_room(3 * room, "Use a smaller radius")

    def _checked(self, queries: Matrix | None) -> tuple[Matrix | None, int]:
        if queries is None:
            return None, self.n_rows
        if queries.ndim != 2 or queries.shape[1] != self.n_columns:
            raise ValueError(f"Queries need {self.n_columns} columns; got shape {queries.shape}.")
        return _canonical(queries), queries.shape[0]

    def _measurable(self, rows: Matrix) -> Matrix:
        rows = unit_rows(rows) if self._metric == COSINE else rows
        return rows if isinstance(rows, csr_array) else read_only(rows)

    def _block(self, queries: Matrix | None, which: Ints | slice) -> Any:
        """Return some queries in float64, dense or sparse as the rows are."""
        block = self._rows[which] if queries is None else self._measurable(queries[which])
        if isinstance(self._rows, csr_array):
            return block if isinstance(block, csr_array) else csr_array(block, dtype=np.float64)
        return read_only(block.toarray() if isinstance(block, csr_array) else block, np.float64)

    def _nearby_order(
        self, search: Search, queries: Matrix | None, n_queries: int, n_jobs: int | None
    ) -> Ints | None:
        """Put near queries together, so that they find the rows that they share in cache."""
        if n_queries <= _BLOCK_QUERIES or not isinstance(search, Tree | ProjectedScan):
            return None

        def locate(start: int, stop: int) -> Floats:
            return search.locate(self._block(queries, slice(start, stop)))

        places = map_blocks(locate, n_queries, _BLOCK_CELLS // self.n_columns + 1, n_jobs)
        return Tree(np.concatenate(places), EUCLIDEAN).order


def _canonical(rows: Any) -> Matrix:
    if not issparse(rows):
        return np.ascontiguousarray(
            rows, np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64
        )
    copy: csr_array = csr_array(cast(Any, rows), dtype=np.float64, copy=True)
    copy.check_format()  # Kernels check no bounds.
    copy.sum_duplicates()
    return copy


def _block_size(n_queries: int, query_nanoseconds: float, n_jobs: int | None) -> int:
    """Each block fetches every row, so aim at just two for a thread. No answer depends on this."""
    fewest = max(_MIN_BLOCK_NANOSECONDS / query_nanoseconds, min(2 * TILE_QUERIES, n_queries / 2))
    if n_queries <= fewest:
        return max(n_queries, 1)
    size = min(
        max(n_queries / (2 * thread_count(n_jobs)), fewest), max(_BLOCK_QUERIES, 16 * fewest)
    )
    step = TILE_QUERIES if size > 2 * TILE_QUERIES else 1
    return math.ceil(size / step) * step


def _require_room(n_neighbors: float, remedy: str) -> None:
    job = f"A result of {n_neighbors:,.0f} neighbours"
    require_memory(n_neighbors * _NEIGHBOR_BYTES, job, f"{remedy}, or for fewer rows at a time.")


def _without_self(distances: Floats, indices: Ints, own: Ints) -> tuple[Floats, Ints]:
    """Drop each row from its own list, or the last entry where copies have crowded it out."""
    keep = indices != own[:, None]
    keep[keep.all(axis=1), -1] = False
    return distances[keep].reshape(len(own), -1), indices[keep].reshape(len(own), -1)
