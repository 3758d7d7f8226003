"""Objectives against their formulas, gradients against differences, and minima against others'."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_iris, load_wine
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.preprocessing import scale

from pared.metric import ITML, LMNN, MMC, NCA
from pared.metric._descent import Objective, trace_penalty
from pared.metric._links import Links, local_pairs, nearest_of_own_class
from pared.metric._margins import MarginLoss
from pared.metric._soft_neighbors import SoftNeighborLoss


def wrong_picks(points, y):
    distances = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    return (softmax(-distances, axis=1) * (y[:, None] != y)).sum()


def margin_loss(points, y, targets, pull=1.0):
    distances = cdist(points, points, "sqeuclidean")
    return sum(
        pull * distances[i, j] + (1 + distances[i, j] - distances[i, y != y[i]]).clip(min=0).sum()
        for i, own in enumerate(targets)
        for j in own
    )


def slow_targets(X, y, k=3):
    order = cdist(X, X).argsort(axis=1, kind="stable")
    return [[j for j in near if y[j] == y[i] and j != i][:k] for i, near in enumerate(order)]


def steps(X, pairs):
    return X[pairs[:, 0]] - X[pairs[:, 1]]


def random_pairs(y, count):
    ends = np.random.default_rng(0).permutation(np.argwhere(np.tri(len(y), k=-1)))
    same = y[ends[:, 0]] == y[ends[:, 1]]
    return {"must_link": ends[same][:count], "cannot_link": ends[~same][:count]}


def sample(n_rows, n_columns):
    """Among the classes are one of a single row and one of two."""
    random = np.random.default_rng(n_rows)
    y = np.r_[3, 4, 4, np.arange(n_rows - 3) % 3]
    return random.normal(size=(n_rows, n_columns)), y


def assert_is_gradient(gradient, function, at, rtol):
    for direction in np.random.default_rng(0).normal(size=(3, *at.shape)):
        slope = (function(at + 1e-7 * direction) - function(at - 1e-7 * direction)) / 2e-7
        assert abs(np.vdot(gradient, direction) - slope) < rtol * np.linalg.norm(gradient)


# Sizes on either side of a panel, a vector, and the point where threads share the work.
@pytest.mark.parametrize(
    ("n_rows", "shape"),
    [(7, (1, 3)), (32, (14, 14)), (33, (15, 20)), (70, (5,)), (401, (2, 6)), (90, (40, 40))],
)
@pytest.mark.parametrize("method", ["nca", "lmnn"])
def test_losses_over_all_pairs_match_their_formulas(method, n_rows, shape):
    X, y = sample(n_rows, shape[-1])
    factor = np.random.default_rng(1).normal(size=shape) / np.sqrt(np.prod(shape) / 2)
    targets = slow_targets(X, y)

    def formula(L):
        points = X * L if L.ndim == 1 else X @ L.T
        loss = wrong_picks(points, y) if method == "nca" else margin_loss(points, y, targets, 0.7)
        return loss + 0.3 * (L**2).sum()

    margins = MarginLoss(y, nearest_of_own_class(X, y, 3, None), 0.7, None)
    loss = SoftNeighborLoss(y, None) if method == "nca" else margins
    value, gradient = Objective(X, loss, trace_penalty(0.3))(factor)

    assert value == pytest.approx(formula(factor), rel=1e-5)
    assert_is_gradient(gradient, formula, factor, rtol=1e-3)


@pytest.mark.parametrize("shape", [(6, 6), (6,)])
@pytest.mark.parametrize("learner", [ITML(gamma=0.7), MMC(), MMC(alpha=0)], ids=str)
def test_gradients_over_listed_pairs_match_finite_differences(learner, shape):
    X, y = sample(40, 6)
    objective = learner._objective(X, Links.between(X, *local_pairs(X, y, 3, None)))
    factor = np.random.default_rng(1).normal(size=shape)

    assert_is_gradient(objective(factor)[1], lambda L: objective(L)[0], factor, rtol=1e-5)


def test_local_pairs_are_the_nearest_of_each_kind():
    X, y = sample(40, 3)
    must, cannot = local_pairs(np.r_[X, X], np.r_[y, y], 2, None)

    others = np.where(y[:, None] == y, np.inf, cdist(X, X)).argsort(axis=1)[:, :2]
    for found, expected in ((must, slow_targets(X, y, 2)), (cannot, others)):
        listed = {(i, j) for i, partners in enumerate(expected) for j in partners}
        assert {(i, j) for i, j in found if i != j} == listed


@pytest.mark.parametrize("load", [load_iris, load_wine])
@pytest.mark.parametrize("n_components", [None, 2])
def test_nca_does_as_well_as_scikit_learn(load, n_components):
    X, y = load(return_X_y=True)
    theirs = NeighborhoodComponentsAnalysis(n_components).fit_transform(scale(X), y)
    ours = NCA(n_components).fit(X, y)

    assert ours.objective_ == pytest.approx(wrong_picks(ours.transform(X), y), abs=0.01)
    assert ours.objective_ <= wrong_picks(theirs, y) + 0.01 * len(y)


def test_lmnn_reaches_the_minimum_of_its_convex_problem():
    X, y = sample(45, 3)
    X += y[:, None] * [1, 0.5, 0]
    ours = LMNN(tol=1e-6).fit(X, y)
    targets = slow_targets(X / np.ptp(X, axis=0), y)

    def formula(L):
        return margin_loss(X @ L.reshape(3, 3).T, y, targets)

    assert ours.objective_ == pytest.approx(formula(ours.components_), rel=1e-5)
    best = minimize(formula, np.eye(3).ravel(), options={"maxiter": 40}).fun
    assert ours.objective_ <= best * 1.001


def test_itml_agrees_with_the_papers_projections():
    X, y = load_iris(return_X_y=True)
    pairs, gamma = random_pairs(y, 20), 0.5
    ours = ITML(gamma=gamma, tol=1e-12).fit(X, **pairs)

    vectors = steps(X / ours.scale_, np.concatenate(list(pairs.values())))
    signs, bounds = np.repeat([1, -1], 20), np.repeat(ours.bounds_, 20)
    M, duals = np.eye(4), np.zeros(40)
    for i in np.tile(np.arange(40), 500):
        length = vectors[i] @ M @ vectors[i]
        step = min(duals[i], signs[i] * gamma / (gamma + 1) * (1 / length - 1 / bounds[i]))
        duals[i] -= step
        bounds[i] = 1 / (1 / bounds[i] + signs[i] * step / gamma)
        moved = M @ vectors[i]
        M += signs[i] * step / (1 - signs[i] * step * length) * np.outer(moved, moved)

    scaled = ours.mahalanobis_matrix_ * np.outer(ours.scale_, ours.scale_)
    np.testing.assert_allclose(scaled, M, atol=1e-4 * np.abs(M).max())


@pytest.mark.parametrize("diagonal", [False, True])
def test_mmc_without_its_penalty_meets_the_papers_bound(diagonal):
    """The cannot-links' total is concave in M, so its tangent bounds what any metric can reach."""
    X, y = load_wine(return_X_y=True)
    pairs = random_pairs(y, 200)
    M = MMC(alpha=0, diagonal=diagonal, tol=1e-9).fit(X, **pairs).mahalanobis_matrix_

    must, cannot = (steps(X, each) for each in pairs.values())
    spread = must.T @ must
    distances = np.sqrt(((cannot @ M) * cannot).sum(axis=1) / np.vdot(M, spread))
    tangent = (cannot / distances[:, None]).T @ cannot
    gains = (
        np.diag(tangent) / np.diag(spread)
        if diagonal
        else np.linalg.eigvals(np.linalg.solve(spread, tangent)).real
    )

    assert distances.sum() == pytest.approx(gains.max(), rel=1e-3)


def test_small_and_large_classes_get_their_nearest_of_the_others():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(6), [1, 2, 9, 64, 65, 100]))
    rows = rng.normal(size=(len(labels), 2)) + labels[:, None]
    distances = np.linalg.norm(rows[:, None] - rows, axis=2)
    nearest = np.where(labels[:, None] == labels, np.inf, distances).argsort(axis=1)[:, :3]
    expected = [[row, other] for row in range(len(rows)) for other in sorted(nearest[row])]
    assert sorted(local_pairs(rows, labels, 3, None)[1].tolist()) == expected
