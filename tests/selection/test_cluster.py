"""Folds and candidates follow joblib's Dask backend, on a real cluster on loopback."""

import os
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor

from pared.selection import LVW, SubsetSearch
from pared.sparse import LassoCV
from tests.sparse.problems import regression


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, silence_logs=50, **options) as local, Client(local) as client:
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=120)
    return cluster


def on(client):
    return joblib.parallel_config(backend="dask", client=client)


def note_process(path):
    with path.open("a") as file:
        print(os.getpid(), file=file)


@dataclass
class Witness:
    """A scorer, which travels with the data, and notes where it arrives and where it is called."""

    folder: Path
    fatal_width: int = 0

    def __call__(self, estimator, X, y):
        note_process(self.folder / "calls")
        if X.shape[1] == self.fatal_width:
            try:
                (self.folder / "died").touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os._exit(1)
        return estimator.score(X, y)

    def __setstate__(self, state):
        vars(self).update(state)
        note_process(self.folder / "arrivals")

    def elsewhere(self, name):
        processes = map(int, (self.folder / name).read_text().split())
        return [process for process in processes if process != os.getpid()]


SEARCHES = {
    "greedy": lambda **options: SubsetSearch(HuberRegressor(), "forward", 3, cv=3, **options),
    "random": lambda **options: LVW(HuberRegressor(), 5, 3, random_state=0, **options),
}


def scores(search):
    return [step.score for step in search.history_]


@pytest.mark.parametrize(("kind", "form"), [("greedy", np.asarray), ("random", pd.DataFrame)])
def test_search_sends_its_data_once_and_gives_the_same_result(client, tmp_path, kind, form):
    X, y = regression(0, 400, 6)
    expected, witness = SEARCHES[kind](n_jobs=1).fit(form(X), y), Witness(tmp_path)
    with on(client):
        search = SEARCHES[kind](scoring=witness).fit(form(X), y)

    assert scores(search) == pytest.approx(scores(expected), rel=1e-12)
    np.testing.assert_array_equal(search.support_, expected.support_)
    workers = sorted(client.run(os.getpid).values())
    assert len(witness.elsewhere("calls")) >= 3 * len(set(scores(search)))
    assert sorted(witness.elsewhere("arrivals")) == workers
    assert not any(name.startswith("pared") for name in client.cluster.scheduler.worker_plugins)


@pytest.mark.parametrize(
    ("shape", "form"),
    [((300, 20), np.asarray), ((40, 300), np.asfortranarray), ((200, 30), sparse.csc_array)],
)
def test_lasso_folds_run_on_the_workers_and_give_the_same_result(client, shape, form):
    X, y = regression(1, *shape, density=0.5)
    expected = LassoCV(alphas=20).fit(form(X), y)

    def n_tasks():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = n_tasks()
    with on(client):
        model = LassoCV(alphas=20).fit(form(X), y)

    assert n_tasks() > before
    np.testing.assert_array_equal(model.mse_path_, expected.mse_path_)
    np.testing.assert_array_equal(model.coef_, expected.coef_)


def test_folds_that_fall_short_on_workers_give_the_same_warning(client):
    X, y = regression(6, 100, 600)
    with pytest.warns(ConvergenceWarning, match=r"in \d+ fits") as here:
        LassoCV(alphas=3, max_iter=1).fit(X, y)
    with on(client), pytest.warns(ConvergenceWarning) as there:
        LassoCV(alphas=3, max_iter=1).fit(X, y)
    assert [str(each.message) for each in there] == [str(each.message) for each in here]


def test_an_error_on_a_worker_is_raised_as_it_is(client):
    X, y = regression(2, 100, 4)
    X[3, 1] = np.nan
    with on(client), pytest.raises(ValueError, match="NaN"):
        LassoCV().fit(X, y)


def test_search_outlives_a_worker(client, tmp_path):
    X, y = regression(0, 400, 6)
    with on(client):
        search = SEARCHES["greedy"](scoring=Witness(tmp_path, fatal_width=2)).fit(X, y)
    assert (tmp_path / "died").exists()
    assert scores(search) == pytest.approx(
        scores(SEARCHES["greedy"](n_jobs=1).fit(X, y)), rel=1e-12
    )
