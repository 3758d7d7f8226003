"""Information gain, subset search and LVW. Both sides use five folds of the same learner."""

import importlib
from functools import partial

import numpy as np

from benchmarks.workload import Contender, Workload

LEARNERS = {
    "5-NN": ("sklearn.neighbors", "KNeighborsClassifier"),
    "least squares": ("sklearn.linear_model", "LinearRegression"),
}
LVW_PATIENCE = 50


def codes(n_rows, n_columns):
    random = np.random.default_rng(0)
    X = random.integers(5, size=(n_rows, n_columns), dtype=np.int32)
    return {"X": X, "y": (X[:, :3].sum(axis=1) + random.integers(3, size=n_rows)) // 5}


def measurements(n_rows, n_columns, learner):
    """A quarter of the columns matter, some more than others."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_columns))
    y = X[:, ::4] @ random.uniform(0.5, 2, n_columns // 4) + random.normal(size=n_rows)
    return {"X": X, "y": y if learner == "least squares" else (y > 0).astype(int)}


def make(learner):
    module, name = LEARNERS[learner]
    return getattr(importlib.import_module(module), name)()


def our_gain(inputs):
    from pared.selection import information_gain

    return lambda: {"gains": information_gain(inputs["X"], inputs["y"])}


def fast_select_gain(inputs):
    """Its call for a whole table also compares every pair of columns, so this one is faster."""
    from concurrent.futures import ThreadPoolExecutor

    from fast_select import calculate_mi_single_pair

    columns, y = np.ascontiguousarray(inputs["X"].T), inputs["y"].astype(np.int32)
    pool = ThreadPoolExecutor(n_cores())

    def gains(block):
        return [calculate_mi_single_pair(column, y, backend="cpu") for column in block]

    blocks = np.array_split(columns, n_cores() if columns.size > 10**6 else 1)
    return lambda: {"gains": np.concatenate(list(pool.map(gains, blocks)))}


def n_cores():
    from joblib import cpu_count

    return cpu_count()


def our_search(learner, direction, size, inputs):
    from pared.selection import SubsetSearch

    search = SubsetSearch(make(learner), direction, size)
    return lambda: {"subset": search.fit(inputs["X"], inputs["y"]).get_support(indices=True)}


def scikit_learn_search(learner, direction, size, n_jobs, inputs):
    """It counts right answers, since rounding in a mean of shares would decide its ties."""
    from sklearn.feature_selection import SequentialFeatureSelector
    from sklearn.metrics import accuracy_score, make_scorer

    scoring = make_scorer(accuracy_score, normalize=False)
    search = SequentialFeatureSelector(
        make(learner),
        n_features_to_select=size,
        direction=direction,
        scoring=scoring,
        n_jobs=n_jobs,
    )
    return lambda: {"subset": search.fit(inputs["X"], inputs["y"]).get_support(indices=True)}


def mlxtend_search(learner, direction, size, n_jobs, inputs):
    from mlxtend.feature_selection import SequentialFeatureSelector

    search = SequentialFeatureSelector(make(learner), size, direction == "forward", n_jobs=n_jobs)
    return lambda: {"subset": np.sort(search.fit(inputs["X"], inputs["y"]).k_feature_idx_)}


def our_lvw(learner, inputs):
    from pared.selection import LVW

    lvw = LVW(make(learner), LVW_PATIENCE, random_state=0)
    return lambda: {"subset": lvw.fit(inputs["X"], inputs["y"]).get_support(indices=True)}


def plain_lvw(learner, inputs):
    """The same draws, each scored by `cross_val_score`."""
    from sklearn.model_selection import cross_val_score

    X, y, estimator = inputs["X"], inputs["y"], make(learner)

    def search():
        random = np.random.default_rng(0)
        best, best_score, failures = np.arange(X.shape[1]), -np.inf, 0
        while failures < LVW_PATIENCE:
            size = random.integers(1, X.shape[1], endpoint=True)
            subset = np.sort(random.choice(X.shape[1], size, replace=False))
            score = round(cross_val_score(estimator, X[:, subset], y).mean(), 12)
            failures += 1
            if (score, -size) > (best_score, -len(best)):
                best, best_score, failures = subset, score, 0
        return {"subset": best}

    return search


def same_gains(inputs, ours, theirs):
    gap = abs(ours["gains"] - theirs["gains"]).max()
    return gap < 1e-12, f"gains within {gap:.0e}"


def same_subset(inputs, ours, theirs):
    same = np.array_equal(ours["subset"], theirs["subset"])
    return same, "same subset" if same else f"{ours['subset']} against {theirs['subset']}"


def gain(name, shape, target=None):
    description = "Information gain {}×{}, five int32 codes".format(*shape)
    peers = [Contender("fast-select", fast_select_gain)]
    return Workload(name, description, partial(codes, *shape), our_gain, peers, same_gains, target)


def search(name, direction, learner, shape, size, target=None):
    description = f"{direction.title()} search, {learner}, {shape[0]}×{shape[1]} to {size}"
    job = learner, direction, size
    library, peer = (
        ("scikit-learn", scikit_learn_search) if learner == "5-NN" else ("mlxtend", mlxtend_search)
    )
    peers = [Contender(f"{library}, n_jobs={n}", partial(peer, *job, n)) for n in (1, -1)]
    inputs = partial(measurements, *shape, learner)
    return Workload(
        name, description, inputs, partial(our_search, *job), peers, same_subset, target
    )


def lvw(name, learner, shape, target=None):
    description = f"LVW, {learner}, {shape[0]}×{shape[1]}, patience {LVW_PATIENCE}"
    peers = [Contender("cross_val_score", partial(plain_lvw, learner))]
    inputs = partial(measurements, *shape, learner)
    return Workload(
        name, description, inputs, partial(our_lvw, learner), peers, same_subset, target
    )


WORKLOADS = [
    gain("gain", (50_000, 500), target=3),
    gain("gain-small", (500, 20)),
    search("forward-knn", "forward", "5-NN", (3000, 40), 8, target=10),
    search("forward-linear", "forward", "least squares", (5000, 100), 10, target=100),
    search("forward-small", "forward", "5-NN", (200, 12), 3),
    search("backward-knn", "backward", "5-NN", (2000, 20), 8),
    search("backward-linear", "backward", "least squares", (5000, 32), 8),
    lvw("lvw-knn", "5-NN", (3000, 40), target=10),
    lvw("lvw-linear", "least squares", (5000, 100), target=10),
    lvw("lvw-small", "5-NN", (200, 12)),
]
