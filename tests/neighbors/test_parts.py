"""The tiles and heaps that other kernels build on."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from pared._numeric.search.heaps import NO_ROW, empty_heaps, offer
from pared._numeric.search.tiles import dot_tile, pack_panels, tile


@pytest.mark.parametrize(
    ("tile", "reference"),
    [(dot_tile, np.inner), (partial(tile, True), lambda a, b: cdist(a, b, "cityblock"))],
)
def test_a_tile_pads_rows_with_zeros_and_repeats_the_last_query(tile, reference):
    rng = np.random.default_rng(0)
    rows, queries = rng.integers(-9, 9, (40, 7)), rng.integers(-9, 9, (11, 7)).astype(np.float32)
    out = np.empty((8, 64), np.float32)
    for panel in range(2):
        tile(queries, 8, pack_panels(rows), panel, out, 32 * panel)
    padded = np.vstack([rows, np.zeros((24, 7))])
    assert_array_equal(out, reference(queries[[8, 9, 10, 10, 10, 10, 10, 10]], padded))


def test_a_heap_keeps_the_nearest_under_its_ceiling_in_any_order():
    distances, indices = empty_heaps(1, 4, ceiling=2.0)
    for distance, row in [(2.0, 9), (3.0, 0), (1.0, 7), (2.0, 4)]:
        offer(distances, indices, 0, distance, row)
    assert_array_equal(np.sort(indices), [[4, 7, 9, NO_ROW]])
