"""What Isomap and LLE both promise."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from msgspec.structs import replace

from pared._numeric.eigen.scaling import MissingAxesWarning
from pared._numeric.graph import DisconnectedGraphWarning
from pared.model._file import read_record, write_record
from pared.reduction import Isomap, LocallyLinearEmbedding
from tests.contract import assert_keeps_contract
from tests.reduction.shapes import disparity, roll, survey

ROOT = Path(__file__).resolve().parents[2]
METHODS = {
    "isomap": partial(Isomap, n_neighbors=10),
    "landmarks": partial(Isomap, n_neighbors=10, n_landmarks=40),
    "lle": partial(LocallyLinearEmbedding, n_neighbors=10),
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


@pytest.mark.filterwarnings("ignore:The neighbour graph is in|Only . of the . axes")
@pytest.mark.parametrize(
    "estimator",
    [Isomap(), Isomap(n_landmarks=8), Isomap(metric="precomputed"), LocallyLinearEmbedding()],
)
def test_it_keeps_scikit_learns_contract(estimator):
    assert_keeps_contract(estimator)


@every_method
def test_a_fitted_row_gets_its_embedding_alone_or_among_many(method):
    X = roll(500)
    fitted = method().fit(X)
    for rows in (np.s_[:], np.s_[7:8], np.s_[::100], np.s_[::20]):
        np.testing.assert_allclose(fitted.transform(X[rows]), fitted.embedding_[rows], atol=1e-9)


@every_method
def test_repeated_rows_count_once(method):
    X = roll(400)
    which = np.append(np.arange(400), np.random.default_rng(0).integers(400, size=5000))
    np.testing.assert_array_equal(
        method().fit_transform(X[which]), method().fit_transform(X)[which]
    )


@every_method
@pytest.mark.parametrize("n_distinct", [1, 2])
def test_too_few_distinct_rows_give_zeros_and_a_warning(method, n_distinct):
    X = np.tile(roll(n_distinct), (30, 1))
    with pytest.warns(MissingAxesWarning, match=f"Only {n_distinct - 1} of the 2"):
        fitted = method().fit(X)
    assert np.count_nonzero(np.ptp(fitted.embedding_, axis=0)) == n_distinct - 1
    np.testing.assert_allclose(fitted.transform(X), fitted.embedding_)


@every_method
def test_one_hot_rows_get_every_axis(method):
    X = survey(1500)
    fitted = method(n_components=8).fit(X[:1000])
    assert np.linalg.matrix_rank(fitted.embedding_) == 8
    np.testing.assert_allclose(fitted.transform(X)[:1000], fitted.embedding_, atol=1e-9)


@every_method
@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e8)])
def test_unit_and_offset_change_nothing(method, scale, offset):
    X = roll(400)
    plain, moved = method().fit(X[:300]), method().fit(X[:300] * scale + offset)
    coordinates = moved.transform(X * scale + offset)
    coordinates /= np.abs(coordinates).max()
    assert disparity(coordinates, plain.transform(X)) < 1e-10


@every_method
def test_dtype_memory_order_and_threads_change_nothing(method):
    X = (roll(1200) * 1000 + 20_000).astype(np.uint16)
    expected = method(n_jobs=1).fit_transform(X.astype(float))
    np.testing.assert_array_equal(method(n_jobs=3).fit_transform(np.asfortranarray(X)), expected)
    single = method().fit_transform(X.astype(np.float32))
    np.testing.assert_array_equal(single, expected.astype(np.float32))


@every_method
def test_one_fit_serves_smaller_sizes_even_in_pieces(method):
    X = np.vstack([roll(200), roll(200, seed=1) + 50])
    with pytest.warns(DisconnectedGraphWarning):
        wide, narrow = method(n_components=3).fit(X), method(n_components=1).fit(X)
    leading = wide.map_.leading(1)
    assert (leading.n_inputs, leading.n_outputs) == (3, 1)
    np.testing.assert_allclose(leading(X + 0.1), narrow.transform(X + 0.1), atol=1e-7)


@every_method
def test_the_map_is_small_and_owns_its_rows(method, tmp_path):
    X = roll(1000)
    fitted, new = method().fit(X), X + 0.1
    expected = fitted.transform(new)
    X[:], fitted.embedding_[:] = 0, 0
    path = tmp_path / "map"
    write_record(fitted.map_, path)
    assert path.stat().st_size < 250 * len(X)
    np.testing.assert_array_equal(read_record(path, type(fitted.map_))(new), expected)


@every_method
@pytest.mark.parametrize("name", ["n_neighbors", "n_components"])
def test_more_neighbours_or_axes_than_rows_are_refused(method, name):
    with pytest.raises(ValueError, match=f"{name} = 30 must be less than .* n_samples = 30"):
        method(**{name: 30}).fit(np.eye(30))


@every_method
def test_distances_that_overflow_are_refused(method):
    X = np.random.default_rng(0).choice([-1.7e308, 1.7e308], size=(50, 20))
    with pytest.raises(ValueError, match="too large"):
        method().fit(X)


def test_the_picture_in_the_docs_can_be_drawn(tmp_path):
    runpy.run_path(ROOT / "examples" / "unroll.py")["main"](tmp_path / "roll.png")
    drawn, shown = imread(tmp_path / "roll.png"), imread(ROOT / "docs" / "images" / "roll.png")
    assert np.mean(drawn != shown) < 0.05


def changed(array, value):
    return np.where(np.arange(len(array)) == 3, value, array).astype(array.dtype)


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("rows", lambda rows: rows[1:]),
        ("metric", lambda _: "chebyshev"),
        ("n_neighbors", lambda _: 0),
        ("n_neighbors", lambda _: None),
        ("radius", lambda _: 1.0),
        ("nodes", lambda nodes: changed(nodes, 100)),
        ("indptr", lambda indptr: changed(indptr, 10**6)),
        ("indptr", lambda indptr: np.append(-1, indptr[1:])),
        ("neighbors", lambda neighbors: changed(neighbors, -1)),
        ("neighbors", lambda neighbors: neighbors // 2),
        ("neighbors", lambda neighbors: neighbors.astype(np.int64)),
        ("lengths", lambda lengths: lengths[1:]),
        ("lengths", lambda lengths: changed(lengths, -0.5)),
        ("unit", lambda _: 0.0),
        ("landmarks", lambda landmarks: changed(landmarks, 100)),
        ("landmarks", lambda landmarks: landmarks[1:]),
        ("landmarks", lambda _: None),
    ],
)
def test_a_damaged_geodesic_map_is_refused(field, damage):
    whole = METHODS["landmarks"]().fit(roll(100)).map_
    damaged = {field: damage(getattr(whole.graph, field))}
    with pytest.raises(ValueError, match="Geodesic"):
        replace(whole, graph=replace(whole.graph, **damaged))


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("rows", np.ravel),
        ("coordinates", lambda coordinates: coordinates[1:]),
        ("pieces", lambda pieces: pieces[1:]),
        ("n_neighbors", lambda _: 101),
        ("reg", lambda _: -1.0),
    ],
)
def test_a_damaged_barycentric_map_is_refused(field, damage):
    whole = METHODS["lle"]().fit(roll(100)).map_
    with pytest.raises(ValueError, match=f"BarycentricMap.{field}"):
        replace(whole, **{field: damage(getattr(whole, field))})
