"""The Gram matrix of centred and weighted rows, by tiles whose sums stay in registers.

BLAS would need a centred copy, and would then pack that again.
"""

from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, aligned, block_length, kernel, map_blocks
from pared._numeric.simd import LANES, load, multiply_add, splat, store

# Two panels fit the first cache. At a power of two, all would compete for the same places in it.
_PANEL_ROWS = 127
_CELLS_BETWEEN_INTERRUPTS = 2**21


@np.errstate(over="ignore", invalid="ignore")
def weighted_gram(
    X: NDArray[Any], means: Floats, root_weights: Floats, targets: Floats, n_jobs: int | None
) -> Floats:
    """Return the Gram matrix of the columns of `(X - means) * root_weights`, then the targets."""
    width = X.shape[1] + len(targets)
    n_panels, n_at_once = -(-width // LANES), _PANEL_ROWS + _CELLS_BETWEEN_INTERRUPTS // width
    X = X.view()
    X.flags.writeable = False  # One compiled version serves read-only input too.

    def upper_tiles(start: int, stop: int) -> Floats:
        panels = aligned(np.float64, n_panels, _PANEL_ROWS, LANES)
        tiles = aligned(np.float64, n_panels * (n_panels + 1) // 2, LANES, LANES)
        panels[-1] = tiles[:] = 0
        for first in range(start, stop, n_at_once):
            last = min(first + n_at_once, stop)
            _add_tiles(X, means, root_weights, targets, first, last, panels, tiles)
        return tiles

    # Blocks taller than they are wide keep the partial sums smaller than X.
    length = max(block_length(len(X), n_panels * LANES), width)
    gram = np.empty((width, width))
    _unpack(reduce(iadd, map_blocks(upper_tiles, len(X), length, n_jobs)), gram)
    return gram


@kernel(uncounted=True)
def _add_tiles(
    X: NDArray[Any],
    means: Floats,
    root_weights: Floats,
    targets: Floats,
    start: int,
    stop: int,
    panels: Floats,
    tiles: Floats,
) -> None:
    n_columns, width = X.shape[1], X.shape[1] + len(targets)
    for first in range(start, stop, _PANEL_ROWS):
        rows = slice(first, min(first + _PANEL_ROWS, stop))
        _pack(X[rows], means, root_weights[rows], panels)
        for j in range(n_columns, width):
            for i, value in enumerate(targets[j - n_columns, rows]):
                panels[j // LANES, i, j % LANES] = value
        _add_products(panels, rows.stop - first, width, tiles)


@kernel(inline=True, uncounted=True)
def _pack(X: NDArray[Any], means: Floats, root_weights: Floats, panels: Floats) -> None:
    """Put each 16 columns in a panel, reading X in the order in which it lies."""
    if X.strides[0] < X.strides[1]:
        for j in range(X.shape[1]):
            for i in range(len(X)):
                panels[j // LANES, i, j % LANES] = (X[i, j] - means[j]) * root_weights[i]
    else:
        for i in range(len(X)):
            for j in range(X.shape[1]):
                panels[j // LANES, i, j % LANES] = (X[i, j] - means[j]) * root_weights[i]


@kernel(inline=True, uncounted=True)
def _add_products(panels: Floats, n_rows: int, width: int, tiles: Floats) -> None:
    tile = 0
    for top in range(len(panels)):
        for left in range(top, len(panels)):
            for lane in range(0, min(LANES, width - top * LANES), 4):
                a = b = c = d = splat(0.0)
                for i in range(n_rows):
                    row = load(panels, (left, i, 0))
                    a = multiply_add(splat(panels[top, i, lane]), row, a)
                    b = multiply_add(splat(panels[top, i, lane + 1]), row, b)
                    c = multiply_add(splat(panels[top, i, lane + 2]), row, c)
                    d = multiply_add(splat(panels[top, i, lane + 3]), row, d)
                for at, sums in enumerate((a, b, c, d), lane):
                    store(tiles, (tile, at, 0), load(tiles, (tile, at, 0)) + sums)
            tile += 1


@kernel(uncounted=True)
def _unpack(tiles: Floats, gram: Floats) -> None:
    tile = 0
    for top in range(0, len(gram), LANES):
        for left in range(top, len(gram), LANES):
            for i in range(min(LANES, len(gram) - top)):
                for j in range(min(LANES, len(gram) - left)):
                    gram[top + i, left + j] = gram[left + j, top + i] = tiles[tile, i, j]
            tile += 1
