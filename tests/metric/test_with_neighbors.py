import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from pared.metric import ITML, LMNN, NCA
from pared.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
)
from tests.contract import assert_keeps_contract

X, y = load_wine(return_X_y=True)
COVARIANCE = np.cov(X.T)


def assert_measures_by(search, M, queries=X[1::2]):
    expected = cdist(X[1::2], X[::2], "mahalanobis", VI=M)
    distances, indices = search.kneighbors(queries)
    np.testing.assert_array_equal(indices, expected.argsort(axis=1)[:, :5])
    np.testing.assert_allclose(distances, np.sort(expected, axis=1)[:, :5])


@pytest.mark.parametrize("container", [np.asarray, csr_array])
@pytest.mark.parametrize("learner", [LMNN(3), NCA(diagonal=True)], ids=str)
def test_a_fitted_metric_is_used_as_it_is(learner, container):
    M = learner.fit(X, y).mahalanobis_matrix_
    search = NearestNeighbors(metric=learner).fit(container(X[::2]))
    learner.fit(X[:100], y[:100])

    assert_measures_by(search, M, container(X[1::2]))


@pytest.mark.parametrize("model", [KNeighborsClassifier(), RadiusNeighborsClassifier(9)], ids=str)
def test_an_unfitted_metric_is_learned_on_a_clone(model):
    learner = LMNN(2)
    piped = make_pipeline(LMNN(2), clone(model)).fit(X[::2], y[::2])
    model = clone(model).set_params(metric=learner).fit(X[::2], y[::2])

    np.testing.assert_array_equal(model.predict_proba(X[1::2]), piped.predict_proba(X[1::2]))
    assert not hasattr(learner, "components_")
    assert model.effective_metric_.components_.shape == (2, 13)


def test_a_grid_search_reaches_the_metrics_parameters():
    grid = {"metric__n_components": [1, 2]}
    search = GridSearchCV(KNeighborsClassifier(metric=LMNN()), grid).fit(X, y)

    assert search.best_params_ == {"metric__n_components": 2}


def test_a_frozen_metric_survives_cloning():
    itml = ITML().fit(X, must_link=[[0, 1], [2, 3]], cannot_link=[[0, 100]])
    model = clone(KNeighborsRegressor(metric=FrozenEstimator(itml))).fit(X[::2], X[::2, 0])

    assert_measures_by(model, itml.mahalanobis_matrix_)


def test_keeps_the_estimator_contract():
    assert_keeps_contract(KNeighborsClassifier(metric=LMNN()))


@pytest.mark.parametrize("given", [{"V": COVARIANCE}, {"VI": np.linalg.inv(COVARIANCE)}])
def test_takes_scikit_learns_mahalanobis(given):
    search = NearestNeighbors(metric="mahalanobis", metric_params=given).fit(X[::2])

    assert_measures_by(search, np.linalg.inv(COVARIANCE))


def test_takes_a_singular_matrix():
    M = NCA(2).fit(X, y).mahalanobis_matrix_

    assert_measures_by(
        NearestNeighbors(metric="mahalanobis", metric_params={"VI": M}).fit(X[::2]), M
    )


@pytest.mark.parametrize(
    ("metric", "given", "message"),
    [
        ("mahalanobis", None, "needs metric_params"),
        ("mahalanobis", {"VI": np.eye(3)}, "X has 13 columns"),
        ("mahalanobis", {"VI": -np.eye(13)}, "positive semi-definite"),
        ("mahalanobis", {"V": np.ones((13, 13))}, "positive definite"),
        ("cosine", {"VI": np.eye(13)}, "only with metric='mahalanobis'"),
        (NCA, None, "metric must be one of"),
        (NCA(), None, "requires y"),
    ],
)
def test_refuses_a_bad_metric(metric, given, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(metric=metric, metric_params=given).fit(X)


def test_refuses_a_metric_learned_on_other_columns():
    frame = pd.DataFrame(X).add_prefix("c")
    search = NearestNeighbors(metric=LMNN().fit(frame, y))

    assert search.fit(frame).kneighbors(frame[:1])[1][0, 0] == 0
    with pytest.raises(ValueError, match="in another order"):
        search.fit(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="learned on 13 columns"):
        search.fit(X[:, :5])
