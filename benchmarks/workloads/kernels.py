"""Classical MDS and kernel PCA beside scikit-learn's KernelPCA with ARPACK, its quickest for both.

Its ClassicalMDS finds every eigenvector, and its randomized solver is not as accurate.
"""

from functools import partial

import numpy as np

from benchmarks.workload import Contender, Workload


def table(n_rows, n_columns):
    """Columns of falling spread, with a mean variance of one, turned at random."""
    random = np.random.default_rng(0)
    spreads = np.arange(1, n_columns + 1) ** -0.5
    turn = np.linalg.qr(random.normal(size=(n_columns, n_columns))).Q
    X = random.normal(size=(n_rows, n_columns)) * spreads / np.sqrt(np.mean(spreads**2))
    return {"X": X @ turn}


def distances(n_rows):
    from scipy.spatial.distance import pdist, squareform

    return {"X": squareform(pdist(table(n_rows, 50)["X"], "cityblock"))}


def our_kernel_pca(count):
    from pared.reduction import KernelPCA

    return KernelPCA(count, kernel="rbf")


def their_kernel_pca(count, kernel="rbf"):
    from sklearn.decomposition import KernelPCA

    # The loosest tolerance that is still as accurate as float32 allows.
    return KernelPCA(count, kernel=kernel, eigen_solver="arpack", tol=1e-7, random_state=0)


def our_mds(metric, count):
    from pared.reduction import ClassicalMDS

    return ClassicalMDS(count, metric=metric)


def fitting(make, count, inputs, dtype=np.float64):
    estimator, X = make(count), inputs["X"].astype(dtype, copy=False)
    return lambda: {"coordinates": estimator.fit_transform(X)}


def transforming(make, count, inputs, dtype=np.float64):
    fitted, new = np.split(inputs["X"].astype(dtype), 2)
    estimator = make(count).fit(fitted)
    return lambda: {"coordinates": estimator.transform(new)}


def their_mds(metric, count, inputs):
    from sklearn.metrics import pairwise_distances

    estimator = their_kernel_pca(count, "precomputed").set_params(copy_X=False)

    def fit():
        X = inputs["X"]
        values = np.square(X if metric == "precomputed" else pairwise_distances(X, metric=metric))
        values *= -0.5
        return {"coordinates": estimator.fit_transform(values)}

    return fit


def same_shape(inputs, ours, theirs):
    from scipy.spatial import procrustes

    disparity = procrustes(*(each["coordinates"].astype(float) for each in (ours, theirs)))[2]
    return disparity < 1e-8, f"disparity {disparity:.0e}"


def solves_the_eigenproblem(inputs, ours, theirs):
    """For some rows, K z must be λ z plus a constant, where λ is the squared length of z."""
    from sklearn.metrics.pairwise import rbf_kernel

    X, coordinates = inputs["X"], ours["coordinates"]
    expected = coordinates[::1000] * np.square(coordinates).sum(axis=0)
    residuals = rbf_kernel(X[::1000], X) @ coordinates - expected
    error = (residuals.std(axis=0) / expected.std(axis=0)).max()
    return error < 1e-5, f"residual {error:.0e}"


def kernel_pca(name, what, shape, count, target=1, job=fitting):
    theirs = partial(job, their_kernel_pca, count, dtype=np.float32)
    return Workload(
        name,
        f"Kernel PCA {what}, RBF, {count} axes",
        partial(table, *shape),
        partial(job, our_kernel_pca, count),
        [Contender("scikit-learn, arpack, float32", theirs)],
        same_shape,
        target,
    )


def mds(name, what, inputs, metric, target=1):
    ours = partial(fitting, partial(our_mds, metric), 2)
    peer = Contender("scikit-learn KernelPCA, arpack", partial(their_mds, metric, 2))
    return Workload(name, f"MDS {what}, 2 axes", inputs, ours, [peer], same_shape, target)


WORKLOADS = [
    mds("mds-4k", "4k distance matrix", partial(distances, 4000), "precomputed", target=3),
    mds("mds-manhattan", "4k×50 by Manhattan", partial(table, 4000, 50), "manhattan"),
    mds("mds-small", "300 distance matrix", partial(distances, 300), "precomputed"),
    kernel_pca("kernel-pca-10k", "10k×50", (10_000, 50), 10, target=3),
    kernel_pca("kernel-pca-wide", "3k×784", (3000, 784), 10),
    kernel_pca("kernel-pca-small", "500×20", (500, 20), 2),
    kernel_pca("kernel-pca-transform", "transform 4k×50", (8000, 50), 10, job=transforming),
    Workload(
        "kernel-pca-100k",
        "Kernel PCA 100k×10, RBF, 2 axes",
        partial(table, 100_000, 10),
        partial(fitting, our_kernel_pca, 2),
        [],
        solves_the_eigenproblem,
        once=True,
    ),
]
