"""A KD-tree, for rows with few columns.

It is our own because a library's tree cannot be told the tie rule: it would have to return every
tied row, and a table of small integers has masses of them. Here each node knows its box and its
lowest row index, and so the earliest place in the order that any of its rows could take.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel
from pared._numeric.search._distance import measure
from pared._numeric.search._found import Found, admit
from pared._numeric.search.heaps import NO_ROW, precedes

_LEAF_ROWS = 24
_SAMPLE_ROWS = 9  # A node is split at the median of these, so no child has fewer than 4 rows.

# The fields of a node. Its children are neighbours in the table; a leaf's first child is 0.
_START, _STOP, _FIRST_CHILD, _LOWEST_INDEX, _HEIGHT = range(5)


class Tree:
    """A copy of the rows, in an `order` that keeps the rows of each node together."""

    def __init__(self, rows: NDArray[Any], metric: int) -> None:
        self._metric = metric
        self._rows = rows.astype(np.float64)
        # NaN has no order, and lopsided splits would overrun the table of nodes.
        if np.isnan(self._rows.min(initial=0)):
            raise ValueError("The rows hold NaN.")
        self.order = np.arange(len(rows))
        nodes = np.empty((len(rows) // 2 + 1, 5), np.int64)
        pending, sample = np.empty(len(nodes), np.int64), np.empty(_SAMPLE_ROWS, np.int64)
        n_nodes = _grow(self._rows, self.order, nodes, pending, sample)
        self._nodes = nodes[:n_nodes].copy()
        self._boxes = np.empty((n_nodes, 2, rows.shape[1]))
        self._height = _enclose(self._rows, self.order, self._nodes, self._boxes)

    def locate(self, queries: Floats) -> Floats:
        """Return a few coordinates, in which near queries are near."""
        return queries

    def fill(self, queries: Floats, found: Found) -> float:
        """Admit every row that could get in, and estimate the nanoseconds that it took."""
        n_columns = self._rows.shape[1]
        stack = np.empty(self._height + 1, np.int64), np.empty(self._height + 1)
        n_measured = _search(
            self._metric, self._rows, self.order, self._nodes, self._boxes, queries,
            np.empty((1, n_columns)), stack, found,
        )  # fmt: skip
        return float(n_measured * (4 + 0.6 * n_columns))


@kernel(uncounted=True)
def _grow(rows: Floats, order: Ints, nodes: Ints, pending: Ints, sample: Ints) -> int:
    """Split depth first, which keeps the work in cache. Return the number of nodes."""
    nodes[0, _START], nodes[0, _STOP] = 0, len(rows)
    pending[0] = 0
    n_nodes = n_pending = 1
    while n_pending:
        n_pending -= 1
        node = pending[n_pending]
        start, stop = nodes[node, _START], nodes[node, _STOP]
        nodes[node, _FIRST_CHILD] = 0
        if stop - start <= _LEAF_ROWS:
            continue
        column, pivot = _choose_split(rows, order, start, stop, sample)
        middle = _partition(rows, order, start, stop, column, pivot)
        nodes[node, _FIRST_CHILD] = n_nodes
        nodes[n_nodes, _START], nodes[n_nodes, _STOP] = start, middle
        nodes[n_nodes + 1, _START], nodes[n_nodes + 1, _STOP] = middle, stop
        pending[n_pending], pending[n_pending + 1] = n_nodes + 1, n_nodes
        n_nodes += 2
        n_pending += 2
    return n_nodes


@kernel
def _choose_split(
    rows: Floats, order: Ints, start: int, stop: int, sample: Ints
) -> tuple[int, int]:
    """Return the column in which a sample is widest, and the sample's median row in it."""
    step = (stop - start) // _SAMPLE_ROWS
    for i in range(_SAMPLE_ROWS):
        # Uneven steps, so as not to fall into step with rows that lie on a grid.
        sample[i] = start + i * step + int(step * (i * 0.618 - int(i * 0.618)))
    widest, widest_spread = 0, 0.0
    for column in range(rows.shape[1]):
        low, high = np.inf, -np.inf
        for i in range(_SAMPLE_ROWS):
            low, high = min(low, rows[sample[i], column]), max(high, rows[sample[i], column])
        if high - low > widest_spread:
            widest, widest_spread = column, high - low
    median = start
    for i in range(_SAMPLE_ROWS):
        row, rank = sample[i], 0
        for j in range(_SAMPLE_ROWS):
            rank += precedes(
                rows[sample[j], widest], order[sample[j]], rows[row, widest], order[row]
            )
        median = row if rank == _SAMPLE_ROWS // 2 else median
    return widest, median


@kernel
def _partition(rows: Floats, order: Ints, start: int, stop: int, column: int, pivot: int) -> int:
    """Move the rows that precede the pivot to the front, and return where they end.

    Every row is swapped, because that is quicker than a branch that cannot be predicted.
    """
    value, index = rows[pivot, column], order[pivot]
    middle = np.uint64(start)
    for row in range(np.uint64(start), np.uint64(stop)):
        goes_first = precedes(rows[row, column], order[row], value, index)
        for each in range(rows.shape[1]):
            rows[row, each], rows[middle, each] = rows[middle, each], rows[row, each]
        order[row], order[middle] = order[middle], order[row]
        middle += np.uint64(goes_first)
    return int(np.int64(middle))


@kernel
def _enclose(rows: Floats, order: Ints, nodes: Ints, boxes: Floats) -> int:
    """Give each node its box, lowest index and height, children first. Return the root's height."""
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, _FIRST_CHILD]
        if child:
            lowest = min(nodes[child, _LOWEST_INDEX], nodes[child + 1, _LOWEST_INDEX])
            height = 1 + max(nodes[child, _HEIGHT], nodes[child + 1, _HEIGHT])
        else:
            lowest, height = NO_ROW, 0
            for row in range(nodes[node, _START], nodes[node, _STOP]):
                lowest = min(lowest, order[row])
        nodes[node, _LOWEST_INDEX], nodes[node, _HEIGHT] = lowest, height
        for column in range(rows.shape[1]):
            if child:
                low = min(boxes[child, 0, column], boxes[child + 1, 0, column])
                high = max(boxes[child, 1, column], boxes[child + 1, 1, column])
            else:
                low, high = np.inf, -np.inf
                for row in range(nodes[node, _START], nodes[node, _STOP]):
                    low, high = min(low, rows[row, column]), max(high, rows[row, column])
            boxes[node, 0, column], boxes[node, 1, column] = low, high
    return int(nodes[0, _HEIGHT])


@kernel(uncounted=True)
def _search(
    metric: int,
    rows: Floats,
    order: Ints,
    nodes: Ints,
    boxes: Floats,
    queries: Floats,
    corner: Floats,
    stack: tuple[Ints, Floats],
    found: Found,
) -> int:
    """Visit nodes depth first, the nearer child first. Return how many distances were taken."""
    pending, bounds = stack
    distances, indices = found.distances, found.indices
    n_measured = 0
    for query in range(len(queries)):
        pending[0], bounds[0], n_pending = 0, 0.0, 1
        while n_pending:
            n_pending -= 1
            node, bound = pending[n_pending], bounds[n_pending]
            if precedes(distances[query, 0], indices[query, 0], bound, nodes[node, _LOWEST_INDEX]):
                continue
            child = nodes[node, _FIRST_CHILD]
            if child == 0:
                for row in range(nodes[node, _START], nodes[node, _STOP]):
                    distance = measure(metric, rows, row, queries, query, rows.shape[1])
                    admit(found, query, distance, order[row])
                n_measured += nodes[node, _STOP] - nodes[node, _START]
                continue
            left = _distance_to_box(metric, boxes, child, queries, query, corner)
            right = _distance_to_box(metric, boxes, child + 1, queries, query, corner)
            left_first = precedes(
                left, nodes[child, _LOWEST_INDEX], right, nodes[child + 1, _LOWEST_INDEX]
            )
            pending[n_pending + left_first], bounds[n_pending + left_first] = child, left
            pending[n_pending + 1 - left_first] = child + 1
            bounds[n_pending + 1 - left_first] = right
            n_pending += 2
            n_measured += 6  # Two boxes cost as much as six rows.
    return n_measured


@kernel(inline=True, uncounted=True)
def _distance_to_box(
    metric: int, boxes: Floats, node: int, queries: Floats, query: int, corner: Floats
) -> float:
    """Measure to the box's nearest point. Rounding is monotonic, so no row inside measures less."""
    for column in range(queries.shape[1]):
        low, high = boxes[node, 0, column], boxes[node, 1, column]
        corner[0, column] = min(max(queries[query, column], low), high)
    return measure(metric, corner, 0, queries, query, queries.shape[1])
