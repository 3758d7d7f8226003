"""The five reductions beside scikit-learn's, which gets its fastest exact solver."""

from functools import partial

import numpy as np
import sklearn.decomposition
import sklearn.manifold
from scipy.spatial.distance import pdist, squareform

import pared.reduction
from benchmarks.survey._case import Case, close, table

N_NEW_ROWS = 300


def peers(estimator, X, parameters):
    if estimator == "PCA":
        tall, every_axis = X.shape[1] <= min(X.shape[0], 1000), parameters["n_components"] is None
        solvers = ["covariance_eigh"] * tall + ["full" if every_axis else "arpack"]
        return [sklearn.decomposition.PCA(svd_solver=each, **parameters) for each in solvers]
    if estimator == "KernelPCA":
        return [sklearn.decomposition.KernelPCA(eigen_solver="arpack", **parameters)]
    return [getattr(sklearn.manifold, estimator)(**parameters)]


def jobs(estimator, method, shape, form, n_new=N_NEW_ROWS, **parameters):
    X = table(shape[0] + n_new, shape[1], form)
    rows, new = X[n_new:], X[:n_new]
    parameters = {"n_components": 2} | parameters
    if parameters.get("metric") == "precomputed":
        rows = squareform(pdist(rows))
    models = [
        getattr(pared.reduction, estimator)(**parameters),
        *peers(estimator, rows, parameters),
    ]
    if method == "fit_transform":
        return [partial(model.fit_transform, rows) for model in models]
    if method == "inverse_transform":
        return [partial(model.inverse_transform, model.fit_transform(rows)) for model in models]
    return [partial(getattr(model.fit(rows), method), new) for model in models]


def batches(shape, batch_size):
    """IncrementalPCA is exact only if it keeps every axis."""
    X = table(*shape)

    def job(estimator):
        model = estimator()
        model.partial_fit(X[: shape[1]])
        for start in range(shape[1], len(X), batch_size):
            model.partial_fit(X[start : start + batch_size])
        return model.transform(X[:10])[:, :2]

    return partial(job, pared.reduction.PCA), partial(job, sklearn.decomposition.IncrementalPCA)


def same_but_for_signs(ours, theirs):
    return close(*(np.abs(each.reshape(len(each), -1)[:, :2]) for each in (ours, theirs)), 1e-3)


def case(estimator, method, shape, form="float64", threads=None, **options):
    words = [f"{estimator}.{method}", "{}x{}".format(*shape), form]
    words += [f"{name}={value}" for name, value in options.items()] + ["one thread"] * bool(threads)
    prepare = partial(jobs, estimator, method, shape, form, **options)
    return Case(" ".join(words), prepare, same_but_for_signs, threads)


def in_batches(shape, batch_size):
    name = "PCA.partial_fit {}x{} batch_size={}".format(*shape, batch_size)
    return Case(name, partial(batches, shape, batch_size), same_but_for_signs)


pca = partial(case, "PCA", "fit_transform")
mds = partial(case, "ClassicalMDS", "fit_transform")
kernel_pca = partial(case, "KernelPCA", "fit_transform", kernel="rbf")
isomap = partial(case, "Isomap", "fit_transform", n_neighbors=10)
lle = partial(case, "LocallyLinearEmbedding", "fit_transform", n_neighbors=10)

CASES = [
    pca((150, 3)),
    pca((150, 30), "frame"),
    pca((100_000, 3)),
    pca((100_000, 30), "integers"),
    pca((100_000, 30), "frame"),
    pca((100_000, 30), threads=1),
    pca((500, 500)),
    pca((500, 500), n_components=10),
    pca((500, 500), n_components=None),
    pca((500, 500), "noise"),
    pca((1000, 5000), "noise", n_components=10),
    pca((2000, 300), "float32", n_components=10),
    pca((2000, 300), "noise", n_components=10),
    pca((20_000, 500), "float32"),
    pca((20_000, 8), "ties"),
    pca((150, 20_000)),
    pca((150, 20_000), "float32"),
    pca((1000, 5000), "float32", n_components=10),
    pca((100, 5000), n_components=None),
    pca((150, 500), "sparse"),
    pca((5000, 2000), "sparse", n_components=10),
    pca((50_000, 100), "sparse"),
    case("PCA", "transform", (500, 30), n_new=1),
    case("PCA", "transform", (500, 30), "frame", n_new=1),
    case("PCA", "transform", (150, 5000), "float32", n_components=10),
    case("PCA", "transform", (500, 30), "float32", n_new=100_000),
    case("PCA", "transform", (500, 30), "integers", n_new=100_000, n_components=10),
    case("PCA", "transform", (500, 2000), "sparse", n_components=10),
    case("PCA", "inverse_transform", (20_000, 30), n_components=10),
    case("PCA", "score_samples", (500, 30), n_components=10, n_new=20_000),
    in_batches((300, 10), 1),
    in_batches((2000, 30), 20),
    in_batches((1000, 200), 50),
    in_batches((50_000, 30), 5000),
    mds((150, 3)),
    mds((150, 5000)),
    mds((150, 10), metric="precomputed"),
    mds((1000, 10), metric="precomputed"),
    mds((150, 30), metric="manhattan"),
    mds((150, 5000), metric="manhattan"),
    mds((500, 30), "integers", metric="cosine"),
    kernel_pca((150, 3)),
    kernel_pca((150, 20_000)),
    kernel_pca((150, 20_000), "float32"),
    kernel_pca((1000, 30), "float32"),
    kernel_pca((2000, 30), threads=1),
    kernel_pca((1000, 30), "frame"),
    kernel_pca((1000, 8), "ties"),
    kernel_pca((1000, 30), kernel="poly"),
    kernel_pca((1000, 30), kernel="linear"),
    kernel_pca((1000, 2000), "sparse"),
    kernel_pca((500, 30), n_components=50),
    case("KernelPCA", "transform", (500, 30), kernel="rbf", n_new=1),
    case("KernelPCA", "transform", (150, 5000), kernel="rbf", n_new=1),
    case("KernelPCA", "transform", (150, 5000), "float32", kernel="rbf"),
    case("KernelPCA", "transform", (150, 3), kernel="rbf", n_new=100_000),
    isomap((150, 3)),
    isomap((150, 5000)),
    isomap((700, 30), metric="precomputed"),
    isomap((700, 30), "float32"),
    isomap((700, 30), threads=1),
    isomap((300, 2000), "sparse"),
    case("Isomap", "transform", (500, 30), n_neighbors=10, n_new=1),
    case("Isomap", "transform", (150, 5000), n_neighbors=10),
    case("Isomap", "transform", (150, 3), n_neighbors=10, n_new=10_000),
    lle((150, 3)),
    lle((150, 5000)),
    lle((1000, 30), "frame"),
    lle((700, 30), "float32", threads=1),
    case("LocallyLinearEmbedding", "transform", (500, 30), n_neighbors=10, n_new=1),
    case("LocallyLinearEmbedding", "transform", (150, 5000), n_neighbors=10),
]
