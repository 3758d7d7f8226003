"""The k nearest training rows of each test row, for each change to a subset of columns.

Tiles score every pair over the chosen columns once, in float32, and each candidate adds or takes
away its own terms. With m columns in all and γ = 4(m + 4)·2⁻²⁴, a score of a row at distance t is
within γ(3Q + 2t) of the truth. Here distances and norms are squared, unless Manhattan, and Q is the
query's norm, plus for a dropped column the most that it could have added. Rows are measured in
float64, as pared's estimators measure them, only where scores within that error leave a doubt.
"""

from typing import NamedTuple

import numpy as np

from pared._numeric import Bools, Floats, Ints, Singles, kernel
from pared._numeric.search._distance import EUCLIDEAN, MANHATTAN, measure
from pared._numeric.search.heaps import offer
from pared._numeric.search.tiles import PANEL_ROWS, TILE_QUERIES, tile
from pared._numeric.simd import LANES, at_most, load, lowest_bit, minimum, splat, store
from pared.selection._column_groups import ColumnGroups
from pared.selection._counting import kth_by_counting

_CHANGED = TILE_QUERIES  # The row of scores that holds a candidate's.
_UNDERFLOW = 1e-30
NEAR_TIE = 1e-9


class Step(NamedTuple):
    chosen: Ints
    pool: ColumnGroups
    adding: bool
    manhattan: bool
    needs_distances: bool
    knows_ties: bool
    blur: Floats  # For each group, the estimator's own error in a squared distance.


class Rough(NamedTuple):
    panels: Singles
    queries: Singles
    norms: Singles  # Of the queries, over the chosen columns.
    train: Singles  # (n_columns, n_padded)
    test: Singles  # (n_test, n_columns)
    peaks: Floats  # Each column's largest term of a norm.
    unit: float  # The score of a distance of 1.


class Exact(NamedTuple):
    rows: Floats
    train: Ints
    test: Ints
    shrink: Floats
    targets: Floats  # Of the training rows.


class Scratch(NamedTuple):
    scores: Singles
    lows: Singles
    near: Ints
    distances: Floats
    columns: Ints
    gaps: Floats


class Found(NamedTuple):
    """A heap for each group and query. A doubtful group's heaps are left unfinished."""

    distances: Floats
    indices: Ints
    doubtful: Bools


@kernel(uncounted=True)
def find_nearest(step: Step, rough: Rough, exact: Exact, scratch: Scratch, found: Found) -> None:
    """Fill the heaps. Unless the step needs distances, they may get indices alone, in any order."""
    n_test, k = len(exact.test), found.indices.shape[1]
    scores, near = scratch.scores, scratch.near
    for first in range(0, n_test, TILE_QUERIES):
        for panel in range(len(rough.panels)):
            tile(
                step.manhattan,
                rough.queries,
                first,
                rough.panels,
                panel,
                scores,
                panel * PANEL_ROWS,
            )
        for group in range(len(found.doubtful)):
            for query in range(first, min(first + TILE_QUERIES, n_test)):
                if found.doubtful[group]:
                    break
                n_near = _shortlist(step, rough, scratch, group, query, k)
                heap = group * n_test + query
                if n_near == k and not step.needs_distances:
                    for place in range(k):
                        found.indices[heap, place] = near[place]
                else:
                    _settle(step, exact, scratch, found, group, query, n_near)


@kernel(inline=True, uncounted=True)
def _shortlist(step: Step, rough: Rough, scratch: Scratch, group: int, query: int, k: int) -> int:
    """List in `near`, in rising order, the rows that could be among the k nearest."""
    scores, lows, near = scratch.scores, scratch.lows, scratch.near
    row, norm = query % TILE_QUERIES, np.float64(rough.norms[query])
    offset = 0.0 if step.manhattan else norm
    start, stop = step.pool.starts[group], step.pool.starts[group + 1]
    for place in range(start, stop):
        column = step.pool.columns[place]
        value = rough.test[query, column]
        _add_term(step, scores, row, rough.train, column, value)
        term = abs(value) if step.manhattan else np.float64(value) ** 2
        row, norm = _CHANGED, norm + (term if step.adding else 2 * (term + rough.peaks[column]))
    error = 4 * (len(step.chosen) + stop - start + 4) * 2.0**-24
    slack = 8 * error * norm + 4 * step.blur[group] * rough.unit + _UNDERFLOW

    # The k-th lowest of the lanes' minima bounds the k-th lowest score, and is rarely far above it.
    _lane_minima(scores, row, lows)
    kth = kth_by_counting(lows, 0, len(lows), k)
    n_near = _list_at_most(scores, row, kth + slack + 6 * error * max(kth + offset, 0.0), near)
    if not k < n_near <= len(lows):
        return n_near
    for place in range(len(lows)):
        lows[place] = scores[row, near[place]] if place < n_near else np.inf
    kth = kth_by_counting(lows, 0, len(lows), k)
    limit, n_kept = kth + slack + 6 * error * max(kth + offset, 0.0), 0
    for place in range(n_near):
        near[n_kept] = near[place]
        n_kept += lows[place] <= limit
    return n_kept


@kernel(inline=True, uncounted=True)
def _add_term(
    step: Step, scores: Singles, row: int, train: Singles, column: int, value: np.float32
) -> None:
    sign, query = splat(np.float32(1 if step.adding else -1)), splat(value)
    for at in range(0, scores.shape[1], LANES):
        gaps = load(train, (column, at)) - query
        terms = abs(gaps) if step.manhattan else gaps * gaps
        store(scores, (_CHANGED, at), load(scores, (row, at)) + sign * terms)


@kernel(inline=True, uncounted=True)
def _lane_minima(scores: Singles, row: int, lows: Singles) -> None:
    for lane in range(0, len(lows), PANEL_ROWS):
        first = second = splat(np.float32(np.inf))
        for at in range(lane, scores.shape[1], len(lows)):
            first = minimum(load(scores, (row, at)), first)
            second = minimum(load(scores, (row, at + LANES)), second)
        store(lows, lane, first)
        store(lows, lane + LANES, second)


@kernel(inline=True, uncounted=True)
def _list_at_most(scores: Singles, row: int, limit: float, near: Ints) -> int:
    n_near, cut = 0, splat(np.float32(limit))
    for at in range(0, scores.shape[1], PANEL_ROWS):
        hits = at_most(load(scores, (row, at)), cut)
        hits |= at_most(load(scores, (row, at + LANES)), cut) << LANES
        while hits:
            near[n_near] = at + lowest_bit(hits)
            n_near += 1
            hits &= hits - 1
    return n_near


@kernel(uncounted=True)
def _settle(
    step: Step, exact: Exact, scratch: Scratch, found: Found, group: int, query: int, n_near: int
) -> None:
    """Measure the shortlist, and keep its nearest rows."""
    heap, columns, gaps = group * len(exact.test) + query, scratch.columns, scratch.gaps
    width = _toggle(step.chosen, step.pool, group, columns)
    metric, own = MANHATTAN if step.manhattan else EUCLIDEAN, exact.test[query]
    for place in range(n_near):
        row = exact.train[scratch.near[place]]
        for at in range(width):
            column = columns[at]
            gaps[0, at] = (exact.rows[row, column] - exact.rows[own, column]) * exact.shrink[column]
        scratch.distances[place] = measure(metric, gaps, 0, gaps, 1, width)
        offer(found.distances, found.indices, heap, scratch.distances[place], scratch.near[place])
        if step.knows_ties and found.distances[heap, 0] == 0:
            break  # No later row can precede k copies of the query.
    if not step.knows_ties:
        found.doubtful[group] = _tie_matters(exact, scratch, found, heap, n_near, step.blur[group])


@kernel(inline=True, uncounted=True)
def _toggle(chosen: Ints, pool: ColumnGroups, group: int, columns: Ints) -> int:
    """List, in rising order, the columns that are either chosen or in the group, but not both."""
    at, stop, width = pool.starts[group], pool.starts[group + 1], 0
    for column in chosen:
        while at < stop and pool.columns[at] < column:
            columns[width] = pool.columns[at]
            at, width = at + 1, width + 1
        if at < stop and pool.columns[at] == column:
            at += 1
        else:
            columns[width] = column
            width += 1
    for place in range(at, stop):
        columns[width + place - at] = pool.columns[place]
    return int(width + stop - at)


@kernel(inline=True, uncounted=True)
def _tie_matters(
    exact: Exact, scratch: Scratch, found: Found, heap: int, n_near: int, blur: float
) -> bool:
    """Say whether rows with different targets are about equally near for the last place."""
    last, target = found.distances[heap, 0] ** 2, exact.targets[found.indices[heap, 0]]
    margin = NEAR_TIE * last + 2 * blur
    n_within, differ = 0, False
    for place in range(n_near):
        excess = scratch.distances[place] ** 2 - last
        n_within += excess <= margin
        differ |= abs(excess) <= margin and exact.targets[scratch.near[place]] != target
    return bool(differ and n_within > found.indices.shape[1])
