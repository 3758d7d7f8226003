from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pared._numeric.eigen.scaling import classical_scaling
from pared._numeric.pairwise import (
    TiledMatrix,
    _scaling,
    _symmetric,
    project,
    rbf_fill,
    scale_tiles,
    squared_manhattan_fill,
)


def rbf(rows, queries):
    return rbf_fill(rows, 0.3), np.exp(-0.3 * cdist(queries, rows, "sqeuclidean"))


def manhattan(rows, queries):
    return squared_manhattan_fill(rows), cdist(queries, rows, "cityblock") ** 2


@pytest.mark.parametrize("pairs", [rbf, manhattan])
@pytest.mark.parametrize(("size", "width"), [(1, 1), (35, 16), (256, 3), (257, 17), (702, 40)])
def test_tiles_stand_for_the_whole_matrix(pairs, size, width):
    random = np.random.default_rng(size)
    rows, block = random.normal(size=(size, 5)), random.normal(size=(size, width))
    fill, expected = pairs(rows, rows)
    tiled = TiledMatrix(fill, rows)

    np.testing.assert_allclose(tiled.whole(), expected, rtol=1e-13)
    np.testing.assert_allclose(tiled.triangle().times(block), expected @ block, atol=1e-10)
    np.testing.assert_allclose(tiled.operator().times(block), expected @ block, atol=1e-10)


@pytest.mark.parametrize("pairs", [rbf, manhattan])
def test_project_multiplies_centred_values(pairs):
    random = np.random.default_rng(0)
    rows, queries = random.normal(size=(530, 3)), random.normal(size=(259, 3))
    means, axes = random.normal(size=530), random.normal(size=(4, 530))
    fill, values = pairs(rows, queries)

    coordinates = project(fill, queries, means, axes)

    np.testing.assert_allclose(coordinates, (values - means) @ axes.T, atol=1e-10)


@pytest.mark.parametrize(("n_kept", "n_jobs"), [(0, 1), (4, 2), (10, 3)])
def test_only_tiles_without_room_are_made_again_and_no_digit_changes(monkeypatch, n_kept, n_jobs):
    random = np.random.default_rng(0)
    rows, block = random.normal(size=(1000, 5)), random.normal(size=(1000, 16))
    fill, made = rbf_fill(rows, 0.3), []
    monkeypatch.setattr(_symmetric, "_ROUND_TILES", 3)
    expected = TiledMatrix(fill, rows).operator().times(block)
    monkeypatch.setattr(_symmetric, "MOST_KEPT_BYTES", n_kept * 8 * 256**2)

    operator = TiledMatrix(lambda *tile: made.append(fill(*tile)), rows, n_jobs).operator()

    np.testing.assert_array_equal(operator.times(block), expected)
    np.testing.assert_array_equal(operator.times(block), expected)
    np.testing.assert_allclose(expected, rbf(rows, rows)[1] @ block, atol=1e-11)
    assert len(made) == 1 + 10 + (10 - n_kept)  # A sample, then two products.


def normal(n_columns):
    return np.random.default_rng(0).normal(size=(900, n_columns))


@pytest.mark.parametrize(
    ("fill", "rows", "squared_distances", "is_enough"),
    [
        (partial(rbf_fill, gamma=0.05), normal(20), False, True),
        (partial(rbf_fill, gamma=1e-7), normal(20), False, False),  # Nearly constant.
        (squared_manhattan_fill, normal(20), True, True),
        (partial(rbf_fill, gamma=0.01), normal(1), False, False),  # Faint axes.
        (partial(rbf_fill, gamma=1.0), normal(20), False, False),  # Nearly the identity.
        (squared_manhattan_fill, normal(20) * 1e-21, True, False),
        (squared_manhattan_fill, normal(20) * 1e21, True, False),
    ],
)
def test_float32_is_used_only_where_it_is_enough(
    monkeypatch, fill, rows, squared_distances, is_enough
):
    tiled = TiledMatrix(fill(rows), rows)
    in_float64 = classical_scaling(
        tiled.operator(), 4, squared_distances=squared_distances, tolerance=1e-10
    )
    expected = in_float64.coordinates
    monkeypatch.setattr(_scaling, "_MOST_TRIANGLE_ROWS", 0)

    coordinates = scale_tiles(tiled, 4, squared_distances).coordinates

    errors = np.linalg.norm(coordinates - expected, axis=0) / np.linalg.norm(expected, axis=0)
    assert errors.max() < 1e-5
    assert errors.any() == is_enough
