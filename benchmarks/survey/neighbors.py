"""Neighbour searches beside scikit-learn's. Each time includes `fit`, except for one row."""

from functools import partial

import numpy as np
import sklearn.neighbors

import pared.neighbors
from benchmarks.survey._case import Case, close, table

N_QUERIES = 300


def jobs(estimator, method, shape, form, n_classes=3, n_queries=N_QUERIES, **parameters):
    X = table(shape[0] + n_queries, shape[1], form)
    rows, queries = X[n_queries:], X[:n_queries]
    y = np.random.default_rng(0).integers(n_classes, size=shape[0])

    if parameters.get("metric") == "mahalanobis":
        parameters["metric_params"] = {"VI": np.linalg.inv(np.cov(rows.T))}

    def job(library):
        model = getattr(library, estimator)(**parameters)
        if n_queries == 1:
            return partial(getattr(model.fit(rows, y), method), queries)
        return lambda: getattr(model.fit(rows, y), method)(queries)

    return job(pared.neighbors), job(sklearn.neighbors)


def same_distances(ours, theirs):
    """Peers break ties their own way, and sort nothing within a radius, so indices may differ."""
    ours, theirs = (np.concatenate([np.sort(row) for row in each[0]]) for each in (ours, theirs))
    return close(ours, theirs, 1e-5)


def same_graph(ours, theirs):
    return (ours != theirs).nnz == 0


def case(estimator, method, shape, form="float64", threads=None, **options):
    words = [f"{estimator}.{method}", "{}x{}".format(*shape), form]
    words += [f"{name}={value}" for name, value in options.items()] + ["one thread"] * bool(threads)
    prepare = partial(jobs, estimator, method, shape, form, **options)
    agree = close if "predict" in method else same_graph if "graph" in method else same_distances
    return Case(" ".join(words), prepare, agree, threads)


nearest = partial(case, "NearestNeighbors", "kneighbors")
within = partial(case, "NearestNeighbors", "radius_neighbors")
classify = partial(case, "KNeighborsClassifier", "predict")

CASES = [
    nearest((150, 3)),
    nearest((150, 30)),
    nearest((100, 5000), n_queries=20),
    nearest((100, 5000)),
    nearest((150, 20_000), "float32", n_queries=100),
    nearest((2000, 12)),
    nearest((2000, 500)),
    nearest((100_000, 3)),
    nearest((100_000, 30)),
    nearest((100_000, 30), n_queries=10),
    nearest((20_000, 30), threads=1),
    nearest((20_000, 30), "float32"),
    nearest((20_000, 30), "integers"),
    nearest((20_000, 30), "frame"),
    nearest((20_000, 3), "ties"),
    nearest((20_000, 20), "ties"),
    nearest((150, 500), "sparse"),
    nearest((5000, 2000), "sparse"),
    nearest((5000, 2000), "sparse", metric="manhattan"),
    nearest((5000, 100), metric="cosine"),
    nearest((100, 5000), metric="cosine"),
    nearest((100, 5000), metric="manhattan"),
    nearest((2000, 30), n_neighbors=500),
    nearest((2000, 10), metric="mahalanobis"),
    nearest((150, 3), n_queries=1),
    nearest((100_000, 30), n_queries=1),
    nearest((100, 5000), n_queries=1),
    nearest((5000, 2000), "sparse", n_queries=1),
    within((150, 3)),
    within((20_000, 3), radius=1.0),
    within((20_000, 3), "ties", radius=0.5),
    within((5000, 30), radius=3.0),
    within((5000, 30), radius=8.0),
    within((2000, 500), radius=30.0),
    within((5000, 30), radius=8.0, n_queries=1),
    case("NearestNeighbors", "kneighbors_graph", (2000, 30)),
    within((5000, 2000), "sparse", radius=6.0),
    case("NearestNeighbors", "radius_neighbors_graph", (2000, 500), "sparse", radius=5.0),
    classify((150, 3)),
    classify((150, 20_000), n_queries=100),
    classify((100_000, 3), "integers", n_queries=5, n_classes=1000, n_neighbors=1),
    classify((150, 500), "sparse", n_queries=1, metric="cosine"),
    classify((150, 30), "frame"),
    classify((20_000, 30), n_classes=2000),
    classify((150, 3), n_queries=1),
    classify((500, 30), n_queries=1),
    classify((500, 30), "frame", n_queries=1),
    classify((500, 30), n_queries=50_000),
    case("KNeighborsClassifier", "predict_proba", (2000, 30), weights="distance"),
    case("KNeighborsRegressor", "predict", (2000, 8)),
    case("KNeighborsRegressor", "predict", (500, 30), n_queries=1),
    case("KNeighborsRegressor", "predict", (100_000, 3), "float32", n_queries=20_000, threads=1),
    case("RadiusNeighborsClassifier", "predict", (5000, 30), radius=10.0),
    case("RadiusNeighborsRegressor", "predict", (5000, 5), radius=3.0),
]
