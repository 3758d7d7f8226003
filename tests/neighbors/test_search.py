"""Every way of searching, against sorting all the distances."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from pared._numeric.search import METRICS, NeighborIndex
from pared._numeric.search._coarse import CoarseScan
from pared._numeric.search._direct import Direct
from pared._numeric.search._planner import Planner
from pared._numeric.search._projection import ProjectedScan
from pared._numeric.search._scan import Scan
from pared._numeric.search._sketch import Sketcher
from pared._numeric.search._tree import Tree

WAYS = [
    *[(way, metric) for way in ("direct", "scan", "sparse") for metric in METRICS],
    ("tree", "euclidean"),
    ("tree", "manhattan"),
    ("coarse", "euclidean"),
    ("coarse", "cosine"),
    ("projection", "euclidean"),
    ("projection", "cosine"),
]
SUMMED_WAYS = [(way, metric) for way, metric in WAYS if metric != "cosine"]


def index_by(way, rows, metric="euclidean"):
    """Return an index that searches one way, however few its rows."""
    index = NeighborIndex(csr_array(rows) if way == "sparse" else rows, metric)
    code = METRICS.index(metric)
    if way == "direct":
        search = Direct(index._rows, code)
    elif way == "scan":
        search = Scan(index._rows, Sketcher(index._rows, code), None)
    elif way == "tree":
        search = Tree(index._rows, code)
    elif way == "coarse":
        search = CoarseScan(index._rows, code, None)
    elif way == "projection":
        # Columns of zeros make up the 16 that a projection needs.
        axes, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(rows.shape[1], 5)))
        axes = np.pad(axes, [(0, 0), (0, 11)])
        search = ProjectedScan(index._rows, code, axes.astype(np.float32), None)
    else:
        return index
    index._planner.choose = lambda *_: (search, 1e4)
    return index


def all_distances(queries, rows, metric="euclidean"):
    return cdist(queries, rows, metric.replace("manhattan", "cityblock"))


def assert_nearest(found, distances):
    order = np.argsort(distances, axis=1, kind="stable")[:, : found[1].shape[1]]
    assert_array_equal(found[1], order)
    assert_allclose(found[0], np.take_along_axis(distances, order, axis=1), rtol=1e-11)


def assert_within(found, distances, radius):
    order = np.argsort(distances, axis=1, kind="stable")
    ordered = np.take_along_axis(distances, order, axis=1)
    assert_array_equal(found.sizes, (ordered <= radius).sum(axis=1))
    assert_array_equal(found.indices, order[ordered <= radius])
    assert_allclose(found.distances, ordered[ordered <= radius], rtol=1e-11)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("way", "metric"), WAYS)
@pytest.mark.parametrize("n_columns", [5, 16, 41])
def test_finds_what_sorting_finds(rng, way, metric, n_columns):
    rows, queries = rng.normal(size=(777, n_columns)), rng.normal(size=(301, n_columns))
    index, distances = index_by(way, rows, metric), all_distances(queries, rows, metric)
    for k in (1, 7, 100, 777):
        assert_nearest(index.nearest(queries, k), distances)
    for radius in (0, np.quantile(distances, 0.01), np.inf):
        assert_within(index.within(queries, radius), distances, radius)
        in_row_order = index.within(queries, radius, by_distance=False)
        assert_array_equal(in_row_order.indices, (distances <= radius).nonzero()[1])
        assert_allclose(in_row_order.distances, distances[distances <= radius], rtol=1e-11)


@pytest.mark.parametrize(("way", "metric"), SUMMED_WAYS)
def test_ties_go_to_the_lowest_row_and_no_row_is_its_own_neighbour(rng, way, metric):
    rows = rng.integers(0, 3, (2000, 5)).astype(float)
    index, distances = index_by(way, rows, metric), all_distances(rows, rows, metric)
    assert_nearest(index.nearest(rows, 12), distances)
    np.fill_diagonal(distances, np.inf)
    assert_nearest(index.nearest(None, 4), distances)
    assert_within(index.within(None, 1), distances, 1)


@pytest.mark.parametrize(("way", "metric"), WAYS)
def test_every_way_rounds_near_ties_alike(rng, way, metric):
    rows = rng.integers(0, 4, (400, 53)) * (rng.random((400, 53)) < 0.2) * 0.1
    expected = NeighborIndex(rows, metric).nearest(csr_array(rows), 20)
    assert_array_equal(index_by(way, rows, metric).nearest(rows, 20), expected)


@pytest.mark.parametrize(("way", "metric"), SUMMED_WAYS)
@pytest.mark.parametrize(("offset", "dtype"), [(1e8, np.float64), (1000, np.float32)])
def test_an_offset_loses_no_neighbour(rng, way, metric, offset, dtype):
    rows = (rng.normal(size=(1000, 32)) + offset).astype(dtype)
    found = index_by(way, rows, metric).nearest(rows[:50], 10)
    assert_nearest(found, all_distances(rows[:50], rows, metric))


@pytest.mark.parametrize(("way", "metric"), WAYS)
@pytest.mark.parametrize("unit", [2.0**-1000, 2.0**-530, 2.0**-80, 2.0**70, 2.0**511, 2.0**1000])
def test_the_unit_changes_nothing(rng, way, metric, unit):
    rows, queries = rng.normal(size=(300, 20)), rng.normal(size=(30, 20))
    distances = all_distances(queries, rows, metric) * (1 if metric == "cosine" else unit)
    assert_nearest(index_by(way, rows * unit, metric).nearest(queries * unit, 5), distances)


@pytest.mark.parametrize(("way", "metric"), SUMMED_WAYS)
@pytest.mark.parametrize("far", [1e3, 1e6, 1e13])
def test_far_clusters_and_outliers_are_searched_exactly(rng, way, metric, far):
    rows = rng.normal(size=(600, 20))
    rows[rng.random(600) < 0.3] += far
    rows[0], rows[7, 3] = 1e150, -1e40
    found = index_by(way, rows, metric).nearest(rows[8:], 6)
    assert_nearest(found, all_distances(rows[8:], rows, metric))


@pytest.mark.parametrize(("way", "metric"), WAYS)
def test_gaps_too_fine_for_float32_are_told_apart(rng, way, metric):
    directions = rng.normal(size=(500, 24))
    norms = np.linalg.norm(directions, 1 if metric == "manhattan" else 2, axis=1, keepdims=True)
    query = rng.normal(size=(1, 24))
    if metric == "cosine":
        rows = directions[:1] + 1e-9 * directions
    else:
        rows = query + directions / norms * (1 + 1e-11 * rng.permutation(500)[:, None])
    assert_nearest(
        index_by(way, rows, metric).nearest(query, 9), all_distances(query, rows, metric)
    )


@pytest.mark.parametrize(("way", "metric"), WAYS)
@given(rows=arrays(float, (60, 6), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_no_filter_drops_a_neighbour_among_any_finite_numbers(way, metric, rows):
    # With k the number of rows, nothing is filtered.
    distances, indices = NeighborIndex(rows, metric).nearest(rows, len(rows))
    found = index_by(way, rows, metric).nearest(rows, 3)
    assert_array_equal(found, (distances[:, :3], indices[:, :3]))


@pytest.mark.parametrize("way", ["scan", "sparse"])
def test_cosine_is_exactly_one_from_zeros_and_from_rows_with_no_column_in_common(way):
    rows = np.array([[0, 0, 0], [0.3, 0.7, 0], [0, 0, 0.1], [0, 0, 0.3]])
    index = index_by(way, rows, "cosine")
    distances, indices = index.nearest(None, 3)
    assert_array_equal(distances, [[1, 1, 1], [1, 1, 1], [0, 1, 1], [0, 1, 1]])
    assert_array_equal(indices, [[1, 2, 3], [0, 2, 3], [3, 0, 1], [2, 0, 1]])
    assert_array_equal(index.within(None, 0.5).sizes, [0, 0, 1, 1])


@pytest.mark.parametrize("n_columns", [2, 20])
def test_a_mass_of_copies_takes_little_memory(n_columns):
    index = NeighborIndex(np.ones((20_000, n_columns)))
    index.nearest(None, 3)  # Compiling allocates too.
    tracemalloc.start()
    _, indices = index.nearest(None, 3)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 20e6
    assert (indices[3:] == [0, 1, 2]).all()


@pytest.mark.parametrize(("way", "metric"), WAYS)
def test_a_radius_among_rows_too_wide_for_a_whole_strip(rng, way, metric):
    rows = rng.normal(size=(333, 400))
    distances = all_distances(rows[:20], rows, metric)
    radius = np.quantile(distances, 0.3)
    found = index_by(way, rows, metric).within(rows[:20], radius)
    assert_array_equal(found.sizes, (distances <= radius).sum(axis=1))


def test_a_radius_result_that_outgrows_its_room_is_whole(rng, monkeypatch):
    monkeypatch.setattr("pared._numeric.search._index._LIKELY_LISTED", 10)
    rows = rng.normal(size=(200, 4))
    assert_within(NeighborIndex(rows).within(rows, 1.5), all_distances(rows, rows), 1.5)


@pytest.mark.parametrize(
    ("n_columns", "rank", "expected"),
    [
        (3, 3, Tree),
        (15, 15, Scan),
        (32, 32, CoarseScan),
        (200, 20, ProjectedScan),
        (200, 200, Scan),
    ],
)
def test_a_shortcut_is_taken_where_it_helps(rng, n_columns, rank, expected):
    axes, _ = np.linalg.qr(rng.normal(size=(n_columns, rank)))
    rows = rng.normal(size=(30_000 if n_columns < 100 else 8000, rank)) @ axes.T
    index = NeighborIndex(rows)
    distances, indices = index.nearest(rows[:500] + 0.1, 5)
    assert type(index._planner.choose(1, 5, None)[0]) is expected
    fresh = Planner(index._rows, 0)
    assert [type(fresh.choose(n, 5, None)[0]) for n in (1, 200)] == [Direct, Scan]
    assert_nearest((distances[:40], indices[:40]), all_distances(rows[:40] + 0.1, rows))


def test_whole_numbers_are_passed_over_where_scales_differ_widely(rng):
    rows = rng.normal(size=(20_000, 16)) * rng.lognormal(0, 5, (20_000, 1))
    assert type(NeighborIndex(rows)._planner.choose(500, 5, None)[0]) is Scan


@pytest.mark.parametrize("n_columns", [16, 17, 256])
def test_whole_numbers_at_opposite_corners_do_not_overflow(rng, n_columns):
    rows = rng.normal(size=(300, n_columns))
    rows[1:5] = 1e3 * np.array([[1], [-1], [2], [-2]])
    found = index_by("coarse", rows).nearest(rows[:5], 299)
    assert_nearest(found, all_distances(rows[:5], rows))


def test_threads_share_an_index_and_change_no_result(rng):
    rows, queries = rng.normal(size=(20_000, 3)), rng.normal(size=(8, 300, 3))
    index = NeighborIndex(rows)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda each: index.nearest(each, 5), queries))
    for each, result in zip(queries, results, strict=True):
        assert_array_equal(result, NeighborIndex(rows).nearest(each, 5, n_jobs=1))


def test_sparse_rows_may_be_unsorted_repeated_and_very_wide():
    rows = csr_array(([1.0, 2, 2, 7], [999_999, 5, 5, 5], [0, 3, 4, 4]), shape=(3, 1_000_000))
    distances, indices = NeighborIndex(rows, "manhattan").nearest(None, 2)
    assert_array_equal(distances, [[4, 5], [4, 7], [5, 7]])
    assert_array_equal(indices, [[1, 2], [0, 2], [0, 1]])
    assert rows.nnz == 4


def test_a_pickled_index_gives_the_same_answers(rng):
    index = NeighborIndex(rng.normal(size=(50, 20)), "cosine")
    assert_array_equal(index.nearest(None, 3), pickle.loads(pickle.dumps(index)).nearest(None, 3))


def test_no_queries_have_no_neighbours():
    index = NeighborIndex(np.eye(3))
    assert index.nearest(np.empty((0, 3)), 2)[1].shape == (0, 2)
    assert_array_equal(index.within(np.empty((0, 3)), 2).indptr, [0])


@pytest.mark.parametrize("n_columns", [3, 100])
def test_rows_spoilt_after_indexing_raise(rng, n_columns):
    rows = rng.normal(size=(5000, n_columns))
    index = NeighborIndex(rows)
    rows[:] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        index.nearest(np.zeros((400, n_columns)), 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.nearest(None, 3), "3 neighbours among 2 rows"),
        (lambda index: index.nearest(np.eye(3), 0), "0 neighbours"),
        (lambda index: index.nearest(np.eye(4), 1), "need 3 columns"),
        (lambda index: index.nearest(np.full((1, 3), np.nan), 1), "NaN"),
        (lambda index: index.within(None, np.nan), "at least 0"),
        (lambda index: NeighborIndex(np.empty((0, 3))), "no rows"),
        (lambda index: NeighborIndex(np.eye(3), "hamming"), "one of euclidean"),
    ],
)
def test_bad_questions_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(NeighborIndex(np.eye(3)))


def test_a_result_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="fewer neighbours"):
        NeighborIndex(np.zeros((1_000_000, 1))).nearest(None, 999_999)
