"""PCA beside scikit-learn's exact solvers. Its randomized solver is not as accurate."""

from functools import partial

import numpy as np

from benchmarks.workload import Contender, Workload


def dense(n_rows, n_columns, dtype=np.float64):
    """A hundred factors of slowly falling strength, with noise and column means."""
    random = np.random.default_rng(0)
    factors = random.normal(size=(n_rows, 100)) / np.sqrt(np.arange(1, 101))
    X = factors @ random.normal(size=(100, n_columns))
    X += random.normal(size=X.shape)
    X += random.uniform(0, 20, n_columns)
    return {"X": X.astype(dtype, copy=False)}


def word_counts(n_rows, n_columns, n_words):
    random = np.random.default_rng(0)
    columns = (n_columns * random.random(n_words) ** 3).astype(np.int32)
    return {"rows": random.integers(n_rows, size=n_words, dtype=np.int32), "columns": columns}


def matrix(inputs):
    from scipy.sparse import csr_array

    if "X" in inputs:
        return inputs["X"]
    return csr_array((np.ones(len(inputs["rows"])), (inputs["rows"], inputs["columns"])))


def ours(count):
    from pared.reduction import PCA

    return PCA(count)


def theirs(solver, count):
    from sklearn.decomposition import PCA

    return PCA(count, svd_solver=solver, random_state=0)


def fitting(make, count, inputs):
    pca, X = make(count), matrix(inputs)
    return lambda: {"axes": pca.fit(X).components_}


def transforming(make, count, inputs):
    X = matrix(inputs)
    pca = make(count).fit(X)
    return lambda: {"coordinates": pca.transform(X)}


def same_axes(inputs, ours, theirs):
    """Compare subspaces, or axis by axis where all are kept. float32 is judged by float64."""
    from scipy.linalg import subspace_angles

    axes, reference, limit = ours["axes"].astype(np.float64), theirs["axes"], 1e-8
    if reference.dtype == np.float32:
        reference = np.linalg.eigh(np.cov(inputs["X"].T)).eigenvectors.T[-len(axes) :]
        limit = 1e-6
    if len(axes) == axes.shape[1]:
        angle = np.linalg.norm(axes - reference, axis=1).max()
    else:
        angle = subspace_angles(axes.T, reference.T).max()
    return angle < limit, f"angle {angle:.0e}"


def same_coordinates(inputs, ours, theirs):
    difference = np.abs(ours["coordinates"] - theirs["coordinates"]).max()
    return difference < 1e-8, f"within {difference:.0e}"


def workload(name, what, inputs, count, solvers, target=1, job=fitting):
    peers = [
        Contender(f"scikit-learn, {solver}", partial(job, partial(theirs, solver), count))
        for solver in solvers
    ]
    description = f"PCA {what}, {count or 'all'} axes"
    check = same_axes if job is fitting else same_coordinates
    return Workload(name, description, inputs, partial(job, ours, count), peers, check, target)


ARPACK, COVARIANCE = ["arpack"], ["covariance_eigh"]
WORKLOADS = [
    workload("pca-wide", "2k×20k", partial(dense, 2000, 20_000), 20, ARPACK, target=2),
    workload("pca-tall", "500k×100", partial(dense, 500_000, 100), 10, COVARIANCE),
    workload("pca-square", "3k×3k", partial(dense, 3000, 3000), 10, ARPACK),
    workload("pca-all", "5k×500", partial(dense, 5000, 500), None, COVARIANCE),
    workload(
        "pca-float32", "200k×100 float32", partial(dense, 200_000, 100, np.float32), 10, COVARIANCE
    ),
    workload(
        "pca-sparse", "50k×10k sparse", partial(word_counts, 50_000, 10_000, 10**6), 20, ARPACK
    ),
    workload("pca-small", "500×20", partial(dense, 500, 20), 2, [*COVARIANCE, "full"]),
    workload(
        "pca-transform",
        "transform 200k×100",
        partial(dense, 200_000, 100),
        10,
        COVARIANCE,
        job=transforming,
    ),
]
