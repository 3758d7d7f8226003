"""Every public estimator gives the same answer from many threads, after a fork, and in workers."""

import importlib
import multiprocessing
import os
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

PACKAGES = ["metric", "neighbors", "reduction", "selection", "sparse"]
N_THREADS = 4
CHILD_TIMEOUT_SECONDS = 300

# Defaults serve the others. These are quick, and leave nothing to chance.
SETTINGS = {
    "DictionaryLearning": {"n_components": 6},
    "Isomap": {"n_neighbors": 12},
    "KernelPCA": {"n_components": 2, "kernel": "rbf"},
    "ClassicalMDS": {"metric": "manhattan"},
    "LVW": {"estimator": KNeighborsClassifier(), "patience": 5},
    "Lasso": {"alpha": 0.01},
    "LocallyLinearEmbedding": {"n_neighbors": 12},
    "RadiusNeighborsClassifier": {"radius": 6.0},
    "RadiusNeighborsRegressor": {"radius": 6.0},
}


def public_estimators():
    modules = [importlib.import_module(f"pared.{package}") for package in PACKAGES]
    names = {name: getattr(module, name) for module in modules for name in module.__all__}
    for name, kind in names.items():
        if isinstance(kind, type) and issubclass(kind, BaseEstimator):
            estimator = kind(**SETTINGS.get(name, {}))
            seed = {"random_state": 0} if "random_state" in estimator.get_params() else {}
            yield estimator.set_params(**seed)


ESTIMATORS = list(public_estimators())
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)

# Rows enough for several tiles and blocks, so that pared's own threads take part.
X = np.random.default_rng(0).normal(size=(600, 6)) * np.linspace(1.5, 0.5, 6)
y = (X[:, 0] + X[:, 1] > 0).astype(int)


def answer(fitted):
    method = next(name for name in ("predict", "transform", "kneighbors") if hasattr(fitted, name))
    return np.asarray(getattr(fitted, method)(X))


def fit_and_answer(estimator):
    return answer(clone(estimator).fit(X, y))


def assert_same(result, expected):
    """BLAS may round otherwise while another thread holds it to one core."""
    assert_allclose(result, expected, rtol=0, atol=1e-9 * np.abs(expected).max())


def at_once(work):
    together = threading.Barrier(N_THREADS)

    def wait_and_work(_):
        together.wait()
        return work()

    with ThreadPoolExecutor(N_THREADS) as pool:
        return list(pool.map(wait_and_work, range(N_THREADS)))


@every_estimator
def test_threads_fit_at_once_and_share_a_fit_that_was_never_used(estimator):
    expected, shared = fit_and_answer(estimator), clone(estimator).fit(X, y)

    with warnings.catch_warnings():  # scikit-learn's checks change the filters without a lock.
        results = at_once(lambda: fit_and_answer(estimator)) + at_once(lambda: answer(shared))

    for result in results:
        assert_same(result, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@every_estimator
def test_a_forked_child_fits_and_uses_its_parents_fit(estimator):
    fitted = clone(estimator).fit(X, y)
    expected = answer(fitted)

    def check():
        assert_same(answer(fitted), expected)
        assert_same(fit_and_answer(estimator), expected)

    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(CHILD_TIMEOUT_SECONDS)
    child.kill()
    assert child.exitcode == 0


@pytest.fixture(scope="module")
def _workers():
    yield
    get_reusable_executor().shutdown()


@pytest.mark.usefixtures("_workers")
@every_estimator
def test_a_grid_search_in_two_processes_scores_as_one_does(estimator):
    def size_of_answer(fitted, rows, _):  # Local, so that it travels to the workers whole.
        method = next(n for n in ("predict", "transform", "kneighbors") if hasattr(fitted, n))
        return np.abs(getattr(fitted, method)(rows)).mean()

    def scores(n_jobs):
        search = GridSearchCV(
            estimator, {}, scoring=size_of_answer, cv=2, n_jobs=n_jobs, error_score="raise"
        )
        return search.set_params(refit=False).fit(X, y).cv_results_["mean_test_score"]

    assert_same(scores(2), scores(1))
