"""The weights with which a point's neighbours come nearest to it (Saul and Roweis, 2003, §3.2).

Each point has a small system of its own, too small for LAPACK or for vectors along its rows. So 16
points are solved at once, one in each lane.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, kernel, map_blocks
from pared._numeric.simd import LANES, load, maximum, multiply_add, splat, store

ABSENT = -1

_LEAST_REG = 1e-12  # With less, rounding would decide a system that has many solutions.
_TINY = 1e-290
_BLOCK_PRODUCTS = 2**21


def barycentric_weights(
    rows: Floats,
    points: NDArray[Any],
    neighbors: Ints,
    reaches: Floats,
    reg: float,
    n_jobs: int | None = None,
) -> Floats:
    """Solve (C + reg · trace(C) · I) w = 1 for each point, and scale w to sum to 1.

    C holds the inner products of the gaps between the point and `rows[neighbors[point]]`. A
    neighbour that is `ABSENT` gets weight 0. `reaches` are the gaps' rough lengths, one for each
    point, which keep the products in range.

    >>> rows, point = np.array([[0.0], [4.0]]), np.array([[1.0]])
    >>> barycentric_weights(rows, point, np.array([[0, 1, ABSENT]]), np.ones(1), 0).round(6)
    array([[0.75, 0.25, 0.  ]])
    """
    k = neighbors.shape[1]
    weights, scales = np.empty(neighbors.shape), 1 / np.maximum(reaches, _TINY)

    def solve_block(start: int, stop: int) -> None:
        block = slice(start, stop)
        _solve_points(
            rows, np.array(points[block], np.float64, order="C"), neighbors[block], scales[block],
            max(reg, _LEAST_REG), np.zeros((k, LANES)), np.empty((k + 1, k, LANES)), weights[block],
        )  # fmt: skip

    block_size = LANES * (_BLOCK_PRODUCTS // (LANES * k * k * (k + rows.shape[1])) + 1)
    map_blocks(solve_block, len(points), block_size, n_jobs)
    return weights


@kernel(uncounted=True)
def _solve_points(
    rows: Floats,
    points: Floats,
    neighbors: Ints,
    scales: Floats,
    reg: float,
    gaps: Floats,
    systems: Floats,
    weights: Floats,
) -> None:
    """`systems` holds each lane's lower triangle, and below it the right-hand side."""
    k = neighbors.shape[1]
    for first in range(0, len(points), LANES):
        group = slice(first, min(first + LANES, len(points)))
        _set_up(rows, points[group], neighbors[group], scales[group], gaps, systems)
        _regularize(systems, reg)
        _solve(systems)
        for lane in range(group.stop - first):
            total = 0.0
            for j in range(k):
                total += systems[k, j, lane]
            for j in range(k):
                weights[first + lane, j] = systems[k, j, lane] / total


@kernel(uncounted=True)
def _set_up(
    rows: Floats, points: Floats, neighbors: Ints, scales: Floats, gaps: Floats, systems: Floats
) -> None:
    k = len(gaps)
    for i in range(k):
        for j in range(i + 1):
            store(systems, (i, j, 0), splat(0.0))
        for lane in range(LANES):
            systems[k, i, lane] = lane < len(points) and neighbors[lane, i] != ABSENT
    for column in range(rows.shape[1]):
        for lane in range(len(points)):
            own, scale = points[lane, column], scales[lane]
            for i in range(k):
                row = neighbors[lane, i]
                gaps[i, lane] = 0.0 if row == ABSENT else (rows[row, column] - own) * scale
        for i in range(k):
            for j in range(i + 1):
                known = load(systems, (i, j, 0))
                store(
                    systems, (i, j, 0), multiply_add(load(gaps, (i, 0)), load(gaps, (j, 0)), known)
                )


@kernel(uncounted=True)
def _regularize(systems: Floats, reg: float) -> None:
    trace = splat(0.0)
    for i in range(systems.shape[1]):
        trace += load(systems, (i, i, 0))
    ridge = maximum(splat(reg) * trace, splat(_TINY))
    for i in range(systems.shape[1]):
        store(systems, (i, i, 0), load(systems, (i, i, 0)) + ridge)


@kernel(uncounted=True)
def _solve(systems: Floats) -> None:
    """Overwrite the right-hand side with the solution, by elimination from the lower triangle."""
    k = systems.shape[1]
    for pivot in range(k):
        inverse = splat(1.0) / load(systems, (pivot, pivot, 0))
        # From the bottom up, so that the rows above still hold their entries in this column.
        for i in range(k, pivot, -1):
            factor = load(systems, (i, pivot, 0)) * inverse
            for j in range(pivot + 1, min(i + 1, k)):
                rest = load(systems, (i, j, 0)) - factor * load(systems, (j, pivot, 0))
                store(systems, (i, j, 0), rest)
            store(systems, (i, pivot, 0), factor)
    for i in range(k - 1, -1, -1):
        value = load(systems, (k, i, 0))
        for j in range(i + 1, k):
            value -= load(systems, (j, i, 0)) * load(systems, (k, j, 0))
        store(systems, (k, i, 0), value)
