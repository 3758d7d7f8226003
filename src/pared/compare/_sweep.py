"""Nearest-neighbour predictions from the first few coordinates, then from a few more, and so on.

Squared distances add up over coordinates, so every width together costs one pass over the widest.
They are summed in float64 from differences, and rows that tie are taken in order, as in a search.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, aligned, kernel
from pared._numeric.simd import (
    LANES,
    at_most,
    count_bits,
    load,
    lowest_bit,
    minimum,
    multiply_add,
    splat,
    store,
)

_TILE_QUERIES = 4
_GROUPS = 4 * LANES  # A bit of one integer for each. No count of neighbours may be higher.


class _Voters(NamedTuple):
    targets: Floats
    class_weights: Floats  # Empty for a number.
    counts: Ints


class _Scratch(NamedTuple):
    squares: Floats  # (_TILE_QUERIES, n_padded): from each query to every row, so far.
    listed: Floats
    listed_rows: Ints
    ties: Ints
    nearest: Floats
    nearest_rows: Ints
    votes: Floats


def sweep_neighbors(
    rows: Floats,
    y: NDArray[Any],
    class_weights: Floats | None,
    queries: Floats,
    widths: Sequence[int],
    counts: Sequence[int],
) -> Floats:
    """Return inverse-distance votes or means, (n_widths, n_counts, n_queries), of finite rows.

    Neither `widths` nor `counts` may fall.
    """
    assert max(counts) <= _GROUPS
    n_rows, n_columns = rows.shape
    n_padded = -(-n_rows // _GROUPS) * _GROUPS
    panels = aligned(np.float64, n_padded // LANES, n_columns, LANES)
    padded = _pad(rows, n_padded, np.inf)
    panels[:] = padded.reshape(-1, LANES, n_columns).transpose(0, 2, 1)
    tiled = _pad(queries, -(-len(queries) // _TILE_QUERIES) * _TILE_QUERIES, 0)
    weights = np.empty(0) if class_weights is None else class_weights
    voters = _Voters(y.astype(np.float64), weights, np.minimum(counts, n_rows))
    scratch = _Scratch(
        aligned(np.float64, _TILE_QUERIES, n_padded),
        aligned(np.float64, n_padded + LANES),
        np.empty(n_padded, np.int64),
        np.empty(_GROUPS, np.int64),
        np.empty(_GROUPS),
        np.empty(_GROUPS, np.int64),
        np.empty(len(weights)),
    )
    predictions = np.empty((len(widths), len(tiled), len(counts)))
    _sweep(panels, tiled, np.array([0, *widths]), voters, scratch, predictions)
    return predictions[:, : len(queries)].transpose(0, 2, 1)


def _pad(rows: Floats, n_rows: int, filler: float) -> Floats:
    padded = np.empty((n_rows, rows.shape[1]))
    padded[: len(rows)], padded[len(rows) :] = rows, filler
    return padded


@kernel(uncounted=True)
def _sweep(
    panels: Floats,
    queries: Floats,
    bounds: Ints,
    voters: _Voters,
    scratch: _Scratch,
    predictions: Floats,
) -> None:
    for first in range(0, len(queries), _TILE_QUERIES):
        for step in range(len(predictions)):
            _add_columns(panels, queries, first, bounds[step], bounds[step + 1], scratch.squares)
            for slot in range(_TILE_QUERIES):
                _find_nearest(scratch.squares[slot], voters.counts[-1], scratch)
                _decide(voters, scratch, predictions[step, first + slot])


@kernel(inline=True, uncounted=True)
def _add_columns(
    panels: Floats, queries: Floats, first: int, start: int, stop: int, squares: Floats
) -> None:
    """Four queries share each load of the rows."""
    for panel in range(len(panels)):
        at = panel * LANES
        a = b = c = d = splat(0.0)
        if start:
            a, b = load(squares, (0, at)), load(squares, (1, at))
            c, d = load(squares, (2, at)), load(squares, (3, at))
        for column in range(np.uint64(start), np.uint64(stop)):
            values = load(panels, (panel, column, 0))
            a = _add_square(values, queries[first, column], a)
            b = _add_square(values, queries[first + 1, column], b)
            c = _add_square(values, queries[first + 2, column], c)
            d = _add_square(values, queries[first + 3, column], d)
        store(squares, (0, at), a)
        store(squares, (1, at), b)
        store(squares, (2, at), c)
        store(squares, (3, at), d)


@kernel(inline=True)
def _add_square(values: Any, query: float, sums: Any) -> Any:
    gaps = values - splat(query)
    return multiply_add(gaps, gaps, sums)


@kernel(inline=True, uncounted=True)
def _find_nearest(squares: Floats, k: int, scratch: _Scratch) -> None:
    """Sort the k lowest into `nearest` by counting ranks, where a heap would mispredict."""
    listed, ties = scratch.listed, scratch.ties
    n_listed = _list_up_to(squares, _ceiling(squares, k, listed), k, listed, scratch.listed_rows)
    store(listed, n_listed, splat(np.inf))
    for place in range(k):
        ties[place] = 0
    for place in range(n_listed):
        rank = _count_below(listed, n_listed, listed[place])
        if rank < k and rank + ties[rank] < k:
            scratch.nearest[rank + ties[rank]] = listed[place]
            scratch.nearest_rows[rank + ties[rank]] = scratch.listed_rows[place]
            ties[rank] += 1


@kernel(inline=True, uncounted=True)
def _ceiling(squares: Floats, k: int, minima: Floats) -> float:
    """Return the k-th lowest of the groups' minima. Few more than k values lie below it."""
    for group in range(0, _GROUPS, LANES):
        lowest = load(squares, group)
        for at in range(group + _GROUPS, len(squares), _GROUPS):
            lowest = minimum(load(squares, at), lowest)
        store(minima, group, lowest)
    kth = 0.0
    for group in range(_GROUPS):
        kth = max(kth, minima[group] if _count_below(minima, _GROUPS, minima[group]) < k else 0.0)
    return kth


@kernel(inline=True, uncounted=True)
def _list_up_to(squares: Floats, ceiling: float, k: int, listed: Floats, rows: Ints) -> int:
    """List the values below the ceiling, and of those that equal it at least the first k."""
    n_listed, n_level, just_below = 0, 0, np.nextafter(ceiling, -np.inf)
    for start in range(0, len(squares), _GROUPS):
        limit = splat(ceiling if n_level < k else just_below)
        hits = 0
        for lane in range(0, _GROUPS, LANES):
            hits |= at_most(load(squares, start + lane), limit) << lane
        while hits:
            row = start + lowest_bit(hits)
            listed[n_listed], rows[n_listed] = squares[row], row
            n_listed, n_level = n_listed + 1, n_level + (squares[row] == ceiling)
            hits &= hits - 1
    return n_listed


@kernel(inline=True, uncounted=True)
def _count_below(values: Floats, n_values: int, value: float) -> int:
    count = 0
    for at in range(0, n_values, LANES):
        count += LANES - count_bits(at_most(splat(value), load(values, at)))
    return count


@kernel(inline=True, uncounted=True)
def _decide(voters: _Voters, scratch: _Scratch, predictions: Floats) -> None:
    """Predict as `NeighborsLearner` does. Each count of neighbours adds to the last one's votes."""
    nearest, votes, factors = scratch.nearest, scratch.votes, voters.class_weights
    for code in range(len(votes)):
        votes[code] = 0
    n_heard, total, weighted = 0, 0.0, 0.0
    for learner in range(len(voters.counts)):
        for place in range(n_heard, voters.counts[learner]):
            weight = 1.0 if nearest[place] == nearest[0] else math.sqrt(nearest[0] / nearest[place])
            target = voters.targets[scratch.nearest_rows[place]]
            total, weighted = total + weight, weighted + weight * target
            if len(votes):
                votes[int(target)] += weight
        n_heard, winner = voters.counts[learner], 0
        for code in range(len(votes)):
            if votes[code] * factors[code] > votes[winner] * factors[winner]:
                winner = code
        predictions[learner] = winner if len(votes) else weighted / total
