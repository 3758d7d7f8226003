import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import manifold
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline

from pared._numeric.eigen.scaling import MissingAxesWarning
from pared._numeric.graph import DisconnectedGraphWarning
from pared.reduction import Isomap, _isomap, _isomap_solver
from tests.reduction.shapes import coil20, digits, disparity, roll, sheet, split


def assert_agrees_with_scikit_learn(X, **parameters):
    fitted, new = split(X)
    ours = Isomap(**parameters).fit(fitted)
    theirs = manifold.Isomap(**parameters).fit(fitted)
    assert disparity(ours.embedding_, theirs.embedding_) < 1e-8
    assert disparity(ours.transform(new), theirs.transform(new)) < 1e-8
    return ours, theirs


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_neighbors": 10},
        {"n_neighbors": 8, "n_components": 4, "p": 1},
        {"n_neighbors": 20, "metric": "cosine"},
        {"n_neighbors": None, "radius": 4.5},
    ],
)
def test_a_roll_gets_scikit_learns_answers(parameters):
    ours, theirs = assert_agrees_with_scikit_learn(roll(600), **parameters)
    geodesics = squareform(theirs.dist_matrix_, checks=False)
    correlation = np.corrcoef(geodesics, pdist(theirs.embedding_))[0, 1]

    assert ours.n_landmarks_ is None
    np.testing.assert_allclose(ours.embedding_, theirs.embedding_, atol=1e-8)
    np.testing.assert_allclose(ours.dist_matrix_, theirs.dist_matrix_)
    np.testing.assert_allclose(ours.eigenvalues_, theirs.kernel_pca_.eigenvalues_)
    assert ours.reconstruction_error() == pytest.approx(theirs.reconstruction_error())
    assert ours.residual_variance_ == pytest.approx(1 - correlation**2)


@pytest.mark.filterwarnings("ignore::pared._numeric.graph.DisconnectedGraphWarning")
@pytest.mark.parametrize(
    "parameters",
    [
        {"n_neighbors": 8},
        {"n_neighbors": 2},
        {"n_neighbors": 8, "n_landmarks": 40},
        {"n_neighbors": None, "radius": 2.5},
    ],
)
def test_precomputed_distances_give_what_their_rows_give(parameters):
    fitted, new = split(roll(700).round())  # With ties and copies.
    new[0] += 30  # Beyond the radius.
    of_rows = Isomap(**parameters).fit(fitted)
    ours = Isomap(metric="precomputed", **parameters).fit(cdist(fitted, fitted))

    np.testing.assert_allclose(ours.embedding_, of_rows.embedding_, atol=1e-9)
    np.testing.assert_allclose(ours.dist_matrix_, of_rows.dist_matrix_)
    np.testing.assert_allclose(
        ours.transform(cdist(new, fitted)), of_rows.transform(new), atol=1e-9
    )


def test_a_sparse_graph_of_neighbours_serves_as_distances():
    fitted, new = split(roll(600))
    steps = KNeighborsTransformer(n_neighbors=12), Isomap(n_neighbors=10, metric="precomputed")
    expected = manifold.Isomap(n_neighbors=10).fit(fitted).transform(new)
    np.testing.assert_allclose(
        make_pipeline(*steps).fit(fitted).transform(new), expected, atol=1e-8
    )


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        (np.ones((4, 5)), None, "must be square"),
        (csr_array(np.ones((4, 5))), None, "must be square"),
        (np.tri(4, k=-1), None, "must be symmetric"),
        (csr_array(np.eye(4) - 1), None, "Negative values"),
        (csr_array(np.eye(4)[::-1]), None, "cannot join"),
        (1 - np.eye(4), -np.ones((1, 4)), "Negative values"),
        (1 - np.eye(4), csr_array((1, 4)), "stores no distance"),
    ],
)
def test_bad_distances_are_refused(fitted, new, message):
    isomap = Isomap(n_neighbors=2, n_components=1, metric="precomputed")
    with pytest.raises(ValueError, match=message):
        isomap.fit(fitted).transform(new)


def test_digits_agree_with_scikit_learn():
    assert_agrees_with_scikit_learn(digits(), n_neighbors=12, n_components=10)


def test_coil20_agrees_with_scikit_learn(outside_data):
    assert_agrees_with_scikit_learn(coil20(outside_data), n_neighbors=70, n_components=5)


def test_geodesics_kept_in_float32_agree_too(monkeypatch):
    monkeypatch.setattr(_isomap_solver, "_MOST_FLOAT64_ROWS", 100)
    assert_agrees_with_scikit_learn(roll(600), n_neighbors=10)


@pytest.mark.parametrize("n_landmarks", [None, 300])
@pytest.mark.filterwarnings("ignore:The neighbour graph is in")
def test_a_far_off_piece_hides_no_axis(monkeypatch, n_landmarks):
    X = np.vstack([roll(500), roll(50, seed=1) + 99_999])
    expected = Isomap(n_neighbors=10, n_components=3).fit_transform(X)
    monkeypatch.setattr(_isomap_solver, "_MOST_FLOAT64_ROWS", 100)
    found = Isomap(n_neighbors=10, n_components=3, n_landmarks=n_landmarks).fit_transform(X)
    assert disparity(found[:500, 1:], expected[:500, 1:]) < 1e-3


def test_sparse_rows_stay_sparse_and_give_the_same():
    X = digits()[:300]
    X[X < 1] = 0
    dense, sparse = Isomap(n_neighbors=20).fit(X), Isomap(n_neighbors=20).fit(csr_array(X))
    assert isinstance(sparse.map_.graph.rows, csr_array)
    np.testing.assert_array_equal(sparse.embedding_, dense.embedding_)
    np.testing.assert_array_equal(sparse.transform(csr_array(2 * X)), dense.transform(2 * X))


def test_landmarks_unroll_the_sheet_and_place_new_rows_on_it():
    fitted, new = split(roll(3000))
    isomap = Isomap(n_neighbors=10, n_landmarks=50).fit(fitted)
    placed = np.vstack([isomap.embedding_, isomap.transform(new)])
    assert isomap.n_landmarks_ == 50
    assert disparity(placed, sheet(np.vstack([fitted, new]))) < 1e-3
    assert 0 < isomap.residual_variance_ < 1e-3


@pytest.mark.parametrize(
    ("n_rows", "n_landmarks", "expected"),
    [(400, "auto", None), (401, "auto", 256), (401, None, None), (400, 400, None)],
)
def test_the_attribute_says_whether_the_fit_was_exact(monkeypatch, n_rows, n_landmarks, expected):
    assert _isomap.MOST_EXACT_ROWS == 20_000
    monkeypatch.setattr(_isomap, "MOST_EXACT_ROWS", 400)
    isomap = Isomap(n_neighbors=10, n_landmarks=n_landmarks).fit(roll(n_rows))
    assert isomap.n_landmarks_ == expected


def test_a_graph_in_hundreds_of_pieces_is_joined():
    X = roll(1000)
    with pytest.warns(DisconnectedGraphWarning, match="373 disconnected.*larger radius"):
        isomap = Isomap(n_neighbors=None, radius=1).fit(X)
    np.testing.assert_allclose(isomap.transform(X), isomap.embedding_, atol=1e-8)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_two_pieces_are_joined_as_scikit_learn_joins_them():
    X = np.vstack([roll(200), roll(200, seed=1) + 1000])
    with pytest.warns(UserWarning, match="components"):
        assert_agrees_with_scikit_learn(X, n_neighbors=10)


def test_a_row_with_none_in_its_radius_is_linked_to_the_nearest():
    isomap = Isomap(n_neighbors=None, radius=1.5, n_components=1).fit([[0], [1], [2], [3.4]])
    placed = isomap.transform([[-7], [1.5], [20], [9]])
    np.testing.assert_allclose(placed[:, 0], np.array([-7, 1.5, 20, 9]) - 1.6)


@pytest.mark.parametrize("n_landmarks", [None, 40])
def test_a_line_has_no_second_axis(n_landmarks):
    X = np.linspace(0, 1, 300)[:, None] ** 1.5 * [3, 4]
    with pytest.warns(MissingAxesWarning, match="Only 1 of the 2"):
        isomap = Isomap(n_landmarks=n_landmarks).fit(X)
    assert np.ptp(isomap.embedding_, axis=0) == pytest.approx([5, 0])
    assert isomap.residual_variance_ == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"radius": 1.0}, "Both n_neighbors and radius"),
        ({"n_neighbors": None}, "n_neighbors must be an integer"),
        ({"n_neighbors": None, "radius": 0}, "radius must be a finite number above 0"),
        ({"n_landmarks": 2}, "n_landmarks must be an integer of at least 3"),
        ({"n_landmarks": "many"}, "n_landmarks must be one of 'auto'"),
        ({"metric": "hamming"}, "metric must be one of"),
        ({"p": 3}, "p must be 1"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        Isomap(**parameters).fit(roll(50))


@pytest.mark.parametrize("n_landmarks", [None, 10**6])
def test_a_job_too_large_is_refused_before_the_search(monkeypatch, n_landmarks):
    monkeypatch.setattr(_isomap, "neighbor_graph", None)
    with pytest.raises(MemoryError, match=r"Isomap on 3,000,000 rows.* GB.*n_landmarks"):
        Isomap(n_landmarks=n_landmarks).fit(np.zeros((3_000_000, 1)))
