from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pared._numeric.eigen.scaling import classical_scaling
from pared._numeric.pairwise import (
    TiledMatrix,
    Triangle,
    _scaling,
    _triangle,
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
    for triangle in (tiled.triangle(), tiled.triangle(shift=0.5)):
        for operator in (triangle.narrow_operator(), triangle.wide_operator()):
            np.testing.assert_allclose(operator.times(block), expected @ block, atol=1e-10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 33, 256, 1100])
def test_a_triangle_set_by_columns_sums_in_float64_for_any_number_of_threads(size, dtype):
    random = np.random.default_rng(size)
    half, block = random.random((size, size), dtype), random.normal(size=(size, 3))
    matrix, triangles = half + half.T, [Triangle(size, dtype, n_jobs) for n_jobs in (1, 3)]
    for triangle in triangles:
        for first in range(0, size, 32):
            triangle.set_columns(first, matrix[:, first : first + 32])

    alone, shared = (triangle.narrow_operator().times(block) for triangle in triangles)

    np.testing.assert_allclose(alone, matrix @ block, atol=1e-11)
    np.testing.assert_array_equal(alone, shared)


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
    monkeypatch.setattr(_triangle, "_ROUND_TILES", 3)
    monkeypatch.setattr(_triangle, "_ALWAYS_KEPT_TILES", 0)
    expected = TiledMatrix(fill, rows).triangle().wide_operator().times(block)
    monkeypatch.setattr(_triangle, "MOST_KEPT_BYTES", n_kept * 8 * 256**2)

    tiled = TiledMatrix(lambda *tile: made.append(fill(*tile)), rows, n_jobs)
    operator = tiled.triangle().wide_operator()

    np.testing.assert_array_equal(operator.times(block), expected)
    np.testing.assert_array_equal(operator.times(block), expected)
    np.testing.assert_allclose(expected, rbf(rows, rows)[1] @ block, atol=1e-11)
    assert len(made) == n_kept + 2 * (10 - n_kept)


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
    operator = tiled.triangle(shift=tiled.tile(0, 0).mean()).wide_operator()
    in_float64 = classical_scaling(
        operator, 4, squared_distances=squared_distances, tolerance=1e-10
    )
    expected = in_float64.coordinates
    monkeypatch.setattr(_scaling, "_MOST_NARROW_ROWS", 0)

    coordinates = scale_tiles(tiled, 4, squared_distances).coordinates

    errors = np.linalg.norm(coordinates - expected, axis=0) / np.linalg.norm(expected, axis=0)
    assert errors.max() < 1e-5
    assert errors.any() == is_enough


def test_a_wide_tile_on_the_diagonal_equals_one_that_is_made_in_full():
    rows = np.random.default_rng(0).normal(size=(150, 1000))
    fill = rbf_fill(rows, 1e-3)
    mirrored, in_full = (TiledMatrix(fill, each).whole() for each in (rows, rows.copy()))
    np.testing.assert_array_equal(mirrored, in_full)
