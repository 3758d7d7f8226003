"""Relief-F beside fast-select, on the CPU."""

from functools import partial

import numpy as np

from benchmarks.workload import Contender, Workload

N_NEIGHBORS = 10


def normal(n_rows, n_columns, n_classes=2):
    """Equally large classes, set by the product of two columns."""
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    ranks = (X[:, 0] * X[:, 1]).argsort().argsort()
    return {"X": X, "y": ranks * n_classes // n_rows}


def genotypes(n_rows, n_columns):
    """Two classes, set by the parity of two columns."""
    X = np.random.default_rng(0).binomial(2, 0.3, (n_rows, n_columns)).astype(np.float64)
    return {"X": X, "y": (X[:, 0] + X[:, 1]).astype(int) % 2}


def numeric_target(n_rows, n_columns):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return {"X": X, "y": X[:, 0] * X[:, 1]}


def fitting(selector, inputs):
    return lambda: {"weights": selector.fit(inputs["X"], inputs["y"]).feature_importances_}


def ours(categorical, inputs):
    from pared.selection import ReliefF

    which = "all" if categorical else None
    return fitting(ReliefF(n_neighbors=N_NEIGHBORS, categorical_features=which), inputs)


def fast_select(categorical, inputs):
    from fast_select import ReliefF

    limit = 3 if categorical else 0
    return fitting(ReliefF(n_neighbors=N_NEIGHBORS, discrete_limit=limit, backend="cpu"), inputs)


def brute_force(X, y):
    from scipy.spatial.distance import cdist

    X, priors = (X - X.min(axis=0)) / np.ptp(X, axis=0), np.bincount(y) / len(y)
    weights = np.zeros(X.shape[1])
    for rows in np.array_split(np.arange(len(X)), len(X) // 500 + 1):
        distances = cdist(X[rows], X, "cityblock")
        distances[np.arange(len(rows)), rows] = np.inf
        for label, prior in enumerate(priors):
            members = np.flatnonzero(y == label)
            nearest = members[distances[:, members].argpartition(N_NEIGHBORS)[:, :N_NEIGHBORS]]
            factors = np.where(y[rows] == label, -1, prior / (1 - priors[y[rows]]))
            weights += factors @ np.abs(X[rows, None] - X[nearest]).mean(axis=1)
    return weights / len(X)


def same_weights(inputs, ours, theirs):
    gap = np.abs(ours["weights"] - theirs["weights"]).max()
    if gap <= 1e-6:
        return True, f"weights within {gap:.0e}"
    # fast-select ranks and adds in float32, so a wider gap may be its own error.
    exact = brute_force(inputs["X"], inputs["y"])
    ours, theirs = (np.abs(each["weights"] - exact).max() for each in (ours, theirs))
    return ours <= 1e-9, f"{ours:.0e} from float64 brute force; the peer {theirs:.0e}"


def finds_the_pair(inputs, ours, theirs):
    """For ties, which fast-select breaks by row order, and for numbers, which it does not take."""
    best = sorted(np.argsort(-ours["weights"])[:2].tolist())
    return best == [0, 1], f"the true pair is {'' if best == [0, 1] else 'not '}first"


def workload(name, description, inputs, target, categorical=False):
    return Workload(
        f"relieff-{name}",
        f"Relief-F, {description}",
        inputs,
        partial(ours, categorical),
        [Contender("fast-select", partial(fast_select, categorical))],
        finds_the_pair if categorical else same_weights,
        target,
    )


WORKLOADS = [
    workload("10k", "10k×100", partial(normal, 10_000, 100), 4),
    workload("tall", "20k×20", partial(normal, 20_000, 20), 4),
    workload("wide", "1k×10k", partial(normal, 1000, 10_000), 4),
    workload("small", "150×4, 3 classes", partial(normal, 150, 4, 3), 1),
    workload("classes", "3k×20, 200 classes", partial(normal, 3000, 20, 200), 1),
    workload("genotypes", "1600×100 genotypes", partial(genotypes, 1600, 100), 1, categorical=True),
    Workload(
        "relieff-regression",
        "RReliefF, 10k×100",
        partial(numeric_target, 10_000, 100),
        partial(ours, False),
        [],
        finds_the_pair,
    ),
]
