"""Metric learners beside scikit-learn's NCA, pylmnn and metric-learn.

Both sides get columns that are already scaled as pared would scale them, but for the few that have
outliers. One formula here gives both objectives, and accuracy is that of 3-NN on held-out rows.
"""

import sys
from functools import partial
from unittest import mock

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from benchmarks.workload import Contender, Workload

N_NEIGHBORS = 3
N_PAIRS = 2000  # Of each kind: what metric-learn draws for ten classes.
ACCURACY_SLACK = 0.01
OBJECTIVE_SLACK = 0.01


def split(X, y, n_rows):
    """Scale each column by its range, to a mean variance of 1, and hold the last rows out."""
    X = X[:, np.ptp(X[:n_rows], axis=0) > 0]
    X = (X - X[:n_rows].mean(axis=0)) / np.ptp(X[:n_rows], axis=0)
    X /= np.sqrt(X[:n_rows].var(axis=0).mean())
    return {"X": X[:n_rows], "y": y[:n_rows], "X_held": X[n_rows:], "y_held": y[n_rows:]}


def clusters(n_rows, n_columns):
    """Five classes of two clusters each, in ten columns. The others are noise."""
    from sklearn.datasets import make_classification

    shape = {"n_informative": 10, "n_redundant": 0, "n_classes": 5, "class_sep": 2}
    return split(*make_classification(n_rows + 4000, n_columns, **shape, random_state=0), n_rows)


def bundled(name, n_rows):
    from sklearn import datasets

    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return split(X[order], y[order], n_rows)


def with_pairs(name, n_rows, n_pairs):
    inputs = bundled(name, n_rows)
    ends = np.random.default_rng(0).integers(n_rows, size=(20 * n_pairs, 2))
    ends = ends[ends[:, 0] != ends[:, 1]]
    same = np.equal(*inputs["y"][ends].T)
    return inputs | {"must_link": ends[same][:n_pairs], "cannot_link": ends[~same][:n_pairs]}


def pared(name, inputs):
    """MMC's default gives up objective for accuracy, so its time covers the peer's problem too."""
    from pared import metric

    learner = getattr(metric, name)()
    given = {key: inputs[key] for key in ("must_link", "cannot_link") if key in inputs}
    given = given or {"y": inputs["y"]}
    learners = {"L": learner} | ({"L_unpenalised": metric.MMC(alpha=0)} if name == "MMC" else {})
    return lambda: {
        key: each.fit(inputs["X"], **given).components_ for key, each in learners.items()
    }


def scikit_learn(inputs):
    from sklearn.neighbors import NeighborhoodComponentsAnalysis

    learner = NeighborhoodComponentsAnalysis(random_state=0)
    return lambda: {"L": learner.fit(inputs["X"], inputs["y"]).components_}


def pylmnn(inputs):
    """It imports GPyOpt without needing it here, and gives SciPy a start that is not flat."""
    sys.modules["GPyOpt"] = sys.modules["GPyOpt.methods"] = mock.Mock()
    from pylmnn import lmnn
    from scipy.optimize import minimize

    lmnn.minimize = lambda x0, **others: minimize(x0=x0.ravel(), **others)
    learner = lmnn.LargeMarginNearestNeighbor(N_NEIGHBORS, random_state=0, n_jobs=-1)
    return lambda: {"L": learner.fit(inputs["X"], inputs["y"]).components_}


def metric_learn(name, inputs):
    import metric_learn

    pairs = inputs["X"][np.concatenate([inputs["must_link"], inputs["cannot_link"]])]
    signs = np.repeat([1, -1], [len(inputs["must_link"]), len(inputs["cannot_link"])])
    given = {"bounds": itml_bounds(inputs)} if name == "ITML" else {}
    return lambda: {"L": getattr(metric_learn, name)().fit(pairs, signs, **given).components_}


def squared_distances(inputs, L):
    points = inputs["X"] @ L.T
    distances = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    return distances


def squared_lengths(inputs, L):
    points = inputs["X"] @ L.T
    kinds = inputs["must_link"], inputs["cannot_link"]
    return [((points[ends[:, 0]] - points[ends[:, 1]]) ** 2).sum(axis=1) for ends in kinds]


def itml_bounds(inputs):
    return np.percentile(np.hstack(squared_lengths(inputs, np.eye(inputs["X"].shape[1]))), [5, 95])


def nca_objective(inputs, L):
    """The expected share of right picks, negated, since less is better for the others."""
    same = inputs["y"][:, None] == inputs["y"]
    return -(softmax(-squared_distances(inputs, L), axis=1) * same).sum(axis=1).mean()


def lmnn_objective(inputs, L):
    same = inputs["y"][:, None] == inputs["y"]
    before = np.where(same, squared_distances(inputs, np.eye(L.shape[1])), np.inf)
    distances = squared_distances(inputs, L)
    pulls = np.take_along_axis(distances, before.argsort(axis=1)[:, :N_NEIGHBORS], axis=1)
    distances[same] = np.inf
    return sum(pull.sum() + (1 + pull[:, None] - distances).clip(min=0).sum() for pull in pulls.T)


def itml_objective(inputs, L):
    (must, cannot), (near, far) = squared_lengths(inputs, L), itml_bounds(inputs)
    ratios = np.hstack([(must / near).clip(min=1), (cannot / far).clip(max=1)])
    terms = np.hstack([ratios, np.linalg.eigvalsh(L.T @ L)])
    return (terms - np.log(terms) - 1).sum()


def mmc_objective(inputs, L):
    """The cannot-links' mean distance for must-links of mean square 1, negated."""
    must, cannot = squared_lengths(inputs, L)
    return -np.sqrt(cannot / must.mean()).mean()


def accuracy(inputs, L):
    from sklearn.neighbors import KNeighborsClassifier

    voter = KNeighborsClassifier(N_NEIGHBORS).fit(inputs["X"] @ L.T, inputs["y"])
    return voter.score(inputs["X_held"] @ L.T, inputs["y_held"])


def as_good(objective, inputs, ours, theirs):
    losses = [objective(inputs, each.get("L_unpenalised", each["L"])) for each in (ours, theirs)]
    scores = [accuracy(inputs, each["L"]) for each in (ours, theirs)]
    slack = max(ACCURACY_SLACK, 1.5 / len(inputs["y_held"]))  # One row is no difference.
    return (
        losses[0] <= losses[1] + OBJECTIVE_SLACK * abs(losses[1])
        and scores[0] >= scores[1] - slack,
        "objective {:.5g} to the peer's {:.5g}, held out {:.3f} to {:.3f}".format(*losses, *scores),
    )


def beats_plain_distance(inputs, ours, theirs):
    scores = accuracy(inputs, ours["L"]), accuracy(inputs, np.eye(inputs["X"].shape[1]))
    return scores[0] > scores[1], "held out {:.3f} to plain distance's {:.3f}".format(*scores)


def on_pairs(name):
    """Its matrices are too small to gain from threads."""
    one_thread = {"OPENBLAS_NUM_THREADS": "1"}
    return Contender("metric-learn", partial(metric_learn, name), one_thread, legacy=True)


PEERS = {
    "NCA": (Contender("scikit-learn", scikit_learn), nca_objective),
    "LMNN": (Contender("pylmnn", pylmnn, legacy=True), lmnn_objective),
    "ITML": (on_pairs("ITML"), itml_objective),
    "MMC": (on_pairs("MMC"), mmc_objective),
}


def beside_peer(name, size, what, inputs, target):
    peer, objective = PEERS[name]
    ours, check = partial(pared, name), partial(as_good, objective)
    return Workload(
        f"{name.lower()}-{size}", f"{name}, {what}", inputs, ours, [peer], check, target
    )


def alone(name):
    inputs, ours = partial(clusters, 50_000, 50), partial(pared, name)
    what = f"{name}, 50k×50"
    return Workload(f"{name.lower()}-50k", what, inputs, ours, [], beats_plain_distance, once=True)


TWO_FITS = "two fits: default for accuracy, `alpha=0` for the objective"
CLUSTERS = partial(clusters, 4000, 50)
DIGITS = partial(with_pairs, "digits", 1300, N_PAIRS)
WINE = partial(bundled, "wine", 130)
WINE_PAIRS = partial(with_pairs, "wine", 130, 180)

WORKLOADS = [
    beside_peer("NCA", "4k", "4k×50", CLUSTERS, 10),
    beside_peer("NCA", "small", "wine", WINE, 1),
    alone("NCA"),
    beside_peer("LMNN", "4k", "4k×50", CLUSTERS, 5),
    beside_peer("LMNN", "small", "wine", WINE, 1),
    alone("LMNN"),
    beside_peer("ITML", "digits", "digits, 4,000 pairs", DIGITS, 15),
    beside_peer("ITML", "small", "wine, 360 pairs", WINE_PAIRS, 1),
    beside_peer("MMC", "digits", f"digits, 4,000 pairs, {TWO_FITS}", DIGITS, 50),
    beside_peer("MMC", "small", f"wine, 360 pairs, {TWO_FITS}", WINE_PAIRS, 1),
]
