import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import spearmanr
from sklearn import manifold

from pared._numeric.barycenters import ABSENT, barycentric_weights
from pared._numeric.graph import DisconnectedGraphWarning
from pared.reduction import LocallyLinearEmbedding, _lle, _lle_spectrum
from pared.reduction._lle_spectrum import bottom_eigenpairs
from tests.reduction.shapes import coil20, digits, disparity, roll, sheet, split


def assert_agrees_with_scikit_learn(X, **parameters):
    fitted, new = split(X)
    ours = LocallyLinearEmbedding(**parameters).fit(fitted)
    theirs = manifold.LocallyLinearEmbedding(eigen_solver="dense", **parameters).fit(fitted)
    assert disparity(ours.embedding_, theirs.embedding_) < 1e-8
    assert disparity(ours.transform(new), theirs.transform(new)) < 1e-8
    assert ours.reconstruction_error_ == pytest.approx(theirs.reconstruction_error_, rel=1e-5)
    np.testing.assert_allclose(np.linalg.norm(ours.embedding_, axis=0), 1)
    np.testing.assert_allclose(ours.embedding_.sum(axis=0), 0, atol=1e-10)


@pytest.mark.parametrize("n_rows", [30, 1000])
@pytest.mark.parametrize("parameters", [{}, {"reg": 0.1, "n_components": 3}])
def test_a_roll_agrees_with_scikit_learn(n_rows, parameters):
    assert_agrees_with_scikit_learn(roll(n_rows), n_neighbors=12, **parameters)


def test_digits_agree_with_scikit_learn():
    assert_agrees_with_scikit_learn(digits(), n_neighbors=15, n_components=10)


def test_coil20_agrees_with_scikit_learn(outside_data):
    assert_agrees_with_scikit_learn(coil20(outside_data), n_neighbors=80, n_components=5)


@pytest.mark.parametrize(("n_columns", "k"), [(1, 1), (3, 12), (40, 5)])
def test_weights_solve_each_points_own_system(n_columns, k):
    random = np.random.default_rng(k)
    rows, points = random.normal(size=(50, n_columns)), random.normal(size=(37, n_columns))
    neighbors = np.where(random.random((37, k)) < 0.2, ABSENT, random.integers(50, size=(37, k)))
    neighbors[:, 0] = 0
    weights = barycentric_weights(rows, points, neighbors, np.full(37, 3.0), 1e-3)
    for point, near, found in zip(points, neighbors, weights, strict=True):
        gaps = rows[near[near != ABSENT]] - point
        system = gaps @ gaps.T + 1e-3 * np.sum(gaps**2) * np.eye(len(gaps))
        expected = np.linalg.solve(system, np.ones(len(gaps)))
        np.testing.assert_allclose(found[near != ABSENT], expected / expected.sum())
        assert not found[near == ABSENT].any()


def test_two_rolls_far_apart_are_each_embedded_on_their_own():
    first, second = roll(500), roll(300, seed=1) + 1000
    with pytest.warns(DisconnectedGraphWarning, match="2 disconnected"):
        lle = LocallyLinearEmbedding(n_neighbors=12).fit(np.vstack([first, second]))
    left, right = np.split(lle.embedding_, [500])
    for rows, coordinates in ((first, left), (second, right)):
        alone = LocallyLinearEmbedding(n_neighbors=12).fit(rows)
        assert disparity(coordinates, alone.embedding_) < 1e-16
        assert disparity(lle.transform(rows + 0.1), alone.transform(rows + 0.1)) < 1e-16
    assert right[:, 0].min() - left[:, 0].max() >= np.ptp(left[:, 0]) - 1e-12
    np.testing.assert_allclose(left.std(axis=0), right.std(axis=0))


def test_a_new_row_between_two_pieces_is_placed_by_the_nearer_alone():
    X = np.array([[0.0], [1], [2.5], [10], [11], [12.5]])
    with pytest.warns(DisconnectedGraphWarning):
        lle = LocallyLinearEmbedding(n_neighbors=2, n_components=1).fit(X)
    np.testing.assert_array_equal(lle.transform([[6.2], [6.3]]), lle.embedding_[2:4])


def test_closed_groups_of_rows_do_not_collapse():
    X = roll(1500, seed=1)
    collapsed = manifold.LocallyLinearEmbedding(eigen_solver="dense").fit(X)
    lle = LocallyLinearEmbedding().fit(X)
    assert collapsed.reconstruction_error_ < 1e-12 < lle.reconstruction_error_
    assert max(abs(spearmanr(axis, sheet(X)[:, 0])[0]) for axis in lle.embedding_.T) > 0.95


def test_without_regularisation_a_plane_is_recovered():
    flat = np.random.default_rng(0).random((400, 2))
    lle = LocallyLinearEmbedding(n_neighbors=10, reg=0).fit(flat @ [[1, 2, 0], [0, 1, 3]])
    assert disparity(lle.embedding_, np.linalg.qr(flat - flat.mean(axis=0)).Q) < 1e-8


def leaky_weights(leaks):
    """Groups of 60 rows, in a ring. Each leans on the next with the given weight."""
    random = np.random.default_rng(0)
    weights = np.kron(np.eye(len(leaks)), np.ones((60, 60)))
    weights *= random.random(weights.shape) ** 8
    for group, leak in enumerate(leaks):
        weights[60 * group, 60 * (group + 1) % len(weights)] = leak
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("leaks", [(1, 1e-11, 1), (1e-9, 1e-9, 1)], ids=["weak root", "wide range"])
def test_nearly_closed_groups_spoil_no_other_axis(leaks):
    weights = leaky_weights(leaks)
    _, singular_values, directions = np.linalg.svd(np.eye(180) - weights)
    values, vectors = bottom_eigenpairs(csr_array(weights), 0, 4)
    np.testing.assert_allclose(values[1:], singular_values[::-1][2:5] ** 2, rtol=1e-7)
    np.testing.assert_allclose(abs(vectors[1:] @ directions[::-1][2:5].T), np.eye(3), atol=1e-6)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"method": "ltsa"}, "method must be 'standard'; got 'ltsa'"),
        ({"reg": -1}, "reg must be a finite number of at least 0"),
        ({"n_components": 4}, "more than the number of columns"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        LocallyLinearEmbedding(**parameters).fit(roll(50))


def test_a_job_too_large_is_refused_before_the_search(monkeypatch):
    monkeypatch.setattr(_lle, "neighbor_graph", None)
    with pytest.raises(MemoryError, match=r"LLE on 3,000,000 rows needs .* GB.*sample"):
        LocallyLinearEmbedding(n_neighbors=10**5).fit(np.zeros((3_000_000, 2)))


def test_rows_that_fill_many_dimensions_are_known_to_need_more_memory(monkeypatch):
    needs = []
    monkeypatch.setattr(_lle_spectrum, "_FEW_ROWS", 0)
    monkeypatch.setattr(_lle_spectrum, "require_memory", lambda n_bytes, *_: needs.append(n_bytes))
    for X in (roll(1500), np.random.default_rng(0).normal(size=(1500, 30))):
        LocallyLinearEmbedding(n_neighbors=10).fit(X)
    assert needs[3] > 4 * needs[1]
