"""The estimators, against scikit-learn's."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn import config_context
from sklearn import neighbors as peer
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pared import neighbors
from pared.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
)
from tests.contract import assert_keeps_contract

rng = np.random.default_rng(0)
X, QUERIES = rng.normal(size=(200, 4)), rng.normal(size=(40, 4)) / 2
LABELS = rng.choice(["ash", "elm", "oak"], (200, 2))
NUMBERS = rng.normal(size=(200, 2))
WEIGHTS = ["uniform", "distance", None, lambda distances: 1 / (1 + distances)]
FAR = np.vstack([QUERIES[:2], np.full(4, 50)])


def fit_both(name, *data, **parameters):
    return [getattr(module, name)(**parameters).fit(*data) for module in (neighbors, peer)]


@pytest.mark.parametrize("name", neighbors.__all__)
def test_keeps_the_contract(name):
    assert_keeps_contract(getattr(neighbors, name)())


@pytest.mark.parametrize("name", neighbors.__all__)
def test_has_the_peers_defaults_and_attributes(name):
    ours, theirs = fit_both(name, X, np.arange(200) % 3)
    assert ours.get_params().items() <= theirs.get_params().items()
    for attribute in vars(theirs):
        if attribute.endswith("_"):
            assert_array_equal(getattr(ours, attribute), getattr(theirs, attribute))


@pytest.mark.parametrize("form", [np.array, csr_matrix])
@pytest.mark.parametrize("queries", [QUERIES, None])
@pytest.mark.parametrize(
    "metric", [{}, {"p": 1}, {"metric": "cosine"}, {"metric": "l2"}, {"metric": "cityblock"}]
)
def test_finds_the_peers_neighbours(metric, queries, form):
    ours, theirs = fit_both("NearestNeighbors", form(X), **metric)
    assert ours.effective_metric_ == theirs.effective_metric_
    assert_allclose(ours.kneighbors(queries), theirs.kneighbors(queries))
    assert_array_equal(ours.kneighbors(queries, 2, False), theirs.kneighbors(queries, 2, False))
    within = [each.radius_neighbors(queries, sort_results=True) for each in (ours, theirs)]
    for our_part, their_part in zip(*within, strict=True):
        assert_array_equal(list(map(len, our_part)), list(map(len, their_part)))
        assert_allclose(np.concatenate(our_part), np.concatenate(their_part))


def test_rows_within_a_radius_come_as_given_unless_sorted():
    search = NearestNeighbors(radius=3).fit([[2], [9], [0], [-2]])
    assert search.radius_neighbors([[0]])[1][0].tolist() == [0, 2, 3]
    assert search.radius_neighbors([[0]], sort_results=True)[1][0].tolist() == [2, 0, 3]
    assert search.radius_neighbors_graph([[0]], sort_results=True).indices.tolist() == [2, 0, 3]


@pytest.mark.parametrize("method", ["kneighbors_graph", "radius_neighbors_graph"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
def test_graphs_are_the_peers(method, mode, interface):
    with config_context(sparse_interface=interface):
        ours, theirs = (
            getattr(each, method)(mode=mode) for each in fit_both("NearestNeighbors", X)
        )
    assert type(ours) is type(theirs)
    assert_allclose(ours.toarray(), theirs.toarray())


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("outputs", [0, slice(None)])
@pytest.mark.parametrize("kind", ["KNeighbors", "RadiusNeighbors"])
def test_predicts_as_the_peer_does(kind, outputs, weights):
    parameters = {"weights": weights} | ({"radius": 2.5} if kind == "RadiusNeighbors" else {})
    for queries in (np.vstack([QUERIES, X[:3]]), None):
        ours, theirs = fit_both(f"{kind}Classifier", X, LABELS[:, outputs], **parameters)
        assert_array_equal(ours.predict(queries), theirs.predict(queries))
        assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
        ours, theirs = fit_both(f"{kind}Regressor", X, NUMBERS[:, outputs], **parameters)
        assert_allclose(ours.predict(queries), theirs.predict(queries))


@pytest.mark.parametrize("label", ["most_frequent", "elm", ["oak", "ash"]])
def test_a_row_with_no_neighbour_gets_the_outlier_label(label):
    ours, theirs = fit_both("RadiusNeighborsClassifier", X, LABELS, outlier_label=label)
    assert_array_equal(ours.predict(FAR), theirs.predict(FAR))
    assert_allclose(ours.predict_proba(FAR), theirs.predict_proba(FAR))


def test_a_row_with_no_neighbour_is_never_passed_over_silently():
    with pytest.raises(ValueError, match=r"rows \[2\]"):
        RadiusNeighborsClassifier().fit(X, LABELS).predict(FAR)
    with pytest.warns(UserWarning, match="fir is not a class"):
        RadiusNeighborsClassifier(outlier_label="fir").fit(X, LABELS[:, 0]).predict_proba(FAR)
    with pytest.warns(UserWarning, match="1 of the rows"):
        means = RadiusNeighborsRegressor(weights="distance").fit(X, NUMBERS[:, 0]).predict(FAR)
    assert_array_equal(np.isnan(means), [False, False, True])


def test_distance_weights_do_not_depend_on_the_unit():
    model = KNeighborsRegressor(weights="distance")
    expected = model.fit(X, NUMBERS).predict(QUERIES)
    assert_allclose(model.fit(X * 1e-309, NUMBERS).predict(QUERIES * 1e-309), expected)


@pytest.mark.parametrize(
    "form", [np.uint8, np.int64, np.float32, np.asfortranarray, csr_matrix, pl.DataFrame]
)
def test_the_form_of_the_rows_changes_nothing(form):
    counts = np.random.default_rng(1).integers(0, 256, (100, 20))
    expected = NearestNeighbors().fit(counts.astype(float)).kneighbors(counts[:9])
    found = NearestNeighbors().fit(form(counts)).kneighbors(form(counts[:9]))
    assert_array_equal(found, expected)


@pytest.mark.parametrize("form", [np.array, csr_matrix])
def test_changing_the_arrays_after_fitting_changes_nothing(form):
    rows, targets = form(X), NUMBERS.copy()
    model = KNeighborsRegressor().fit(rows, targets)
    rows *= np.nan
    targets[:] = 0
    assert_array_equal(
        model.predict(QUERIES), KNeighborsRegressor().fit(X, NUMBERS).predict(QUERIES)
    )


def test_a_grid_search_scores_as_with_the_peer():
    grid = {"kneighborsclassifier__n_neighbors": [1, 4, 9], "kneighborsclassifier__p": [1, 2]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), module.KNeighborsClassifier()), grid)
        .fit(*load_wine(return_X_y=True))
        .cv_results_["mean_test_score"]
        for module in (neighbors, peer)
    )
    assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KNeighborsClassifier(metric="chebyshev"), "metric must be one of"),
        (KNeighborsClassifier(metric=np.dot), "metric must be one of"),
        (KNeighborsClassifier(p=3), "p must be 1"),
        (KNeighborsClassifier(2.5), "n_neighbors must be an integer"),
        (KNeighborsClassifier(201), "201 is too many"),
        (KNeighborsClassifier(n_jobs="all"), "n_jobs must be"),
        (KNeighborsClassifier(weights="near"), "weights"),
        (KNeighborsClassifier(weights=np.zeros_like), "no weight"),
        (KNeighborsClassifier(weights=lambda distances: distances[:, :2]), "for each distance"),
        (KNeighborsClassifier(weights=lambda distances: 1.0), "for each distance"),
        (RadiusNeighborsClassifier(-1), "radius must be"),
        (RadiusNeighborsClassifier(outlier_label=["ash"] * 3), "each of 2 outputs"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, LABELS).predict(QUERIES)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: distances - 0.1])
def test_of_many_classes_the_lowest_with_most_votes_wins(weights):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 2)), random.integers(12, size=300)
    model = KNeighborsClassifier(6, weights=weights).fit(X, y)
    distances, indices = model.kneighbors(X + 0.01)
    each = {"uniform": np.ones_like, "distance": np.reciprocal}.get(weights, weights)(distances)
    votes = [np.bincount(*pair, minlength=12) for pair in zip(y[indices], each, strict=True)]
    np.testing.assert_array_equal(model.predict(X + 0.01), np.argmax(votes, axis=1))
