"""What a tile is, and the product of a matrix that is never held whole."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pared._numeric import Floats, Matrix, aligned, map_blocks

TILE = 256  # The side of a square that stays in the second cache while it is used.

# `fill(queries, first, tile)` sets `tile[i, j]` to the value of query i and fitted row `first + j`.
# There are at most TILE queries, and `first` is a multiple of TILE. Where the queries or the rows
# end before the tile does, the rest of it may hold anything.
Fill: TypeAlias = Callable[[Any, int, Floats], None]

# `between(queries, rows)` returns the value of each query with each row.
Between: TypeAlias = Callable[[Any, Any], Floats]


def fill_from(between: Between, rows: Matrix) -> Fill:
    """Return the fill that applies a function to these fitted rows."""

    def fill(queries: Matrix, first: int, tile: Floats) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            values = between(queries, rows[first : first + TILE])
        if not np.isfinite(values).all():
            raise ValueError(
                "The kernel or metric gave NaN or infinity for some rows of X. "
                "Check its parameters, or scale X down."
            )
        tile[: values.shape[0], : values.shape[1]] = values

    return fill


@np.errstate(over="ignore")
def squares_fill(distances: Floats, first: int, tile: Floats) -> None:
    """The fill for queries that are themselves distances to the fitted rows."""
    part = distances[:, first : first + TILE]
    np.square(part, out=tile[: part.shape[0], : part.shape[1]], dtype=np.float64)


def project(fill: Fill, queries: Matrix, means: Floats, axes: Floats) -> Floats:
    """Return `(values - means) @ axes.T` for the values of the queries and the fitted rows."""
    coordinates = np.zeros((queries.shape[0], len(axes)))

    @np.errstate(over="ignore", invalid="ignore")
    def project_block(start: int, stop: int) -> None:
        block, tile = queries[start:stop], aligned(np.float64, TILE, TILE)
        for first in range(0, len(means), TILE):
            fill(block, first, tile)
            values = tile[: stop - start, : len(means) - first]
            values -= means[first : first + TILE]
            coordinates[start:stop] += values @ axes[:, first : first + TILE].T

    map_blocks(project_block, len(coordinates), TILE)
    return coordinates
