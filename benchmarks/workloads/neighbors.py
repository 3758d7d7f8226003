"""Neighbour searches. The time includes building the index."""

import gzip
import importlib
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist

from benchmarks.workload import Contender, Workload

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
CHECKED_QUERIES = 20
WORDS = 30_000


def pictures():
    if not FASHION_MNIST.is_dir():
        raise SystemExit("knn-pictures needs the Debian package dataset-fashion-mnist.")

    def read(part):
        data = gzip.decompress((FASHION_MNIST / f"{part}-images-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=16).reshape(-1, 784).astype(np.float32)

    return {"rows": read("train"), "queries": read("t10k")[:5000]}


def normal(n_rows, n_columns, n_queries, dtype=np.float64):
    values = np.random.default_rng(0).standard_normal((n_rows + n_queries, n_columns), dtype)
    return {"rows": values[:n_rows], "queries": values[n_rows:]}


def documents():
    """Each row lists 60 words, drawn by Zipf's law."""
    words = (WORDS ** np.random.default_rng(0).random((21_000, 60))).astype(np.int64)
    return {"rows": words[:20_000], "queries": words[20_000:]}


def word_counts(words):
    places = np.repeat(np.arange(len(words)), words.shape[1]), words.ravel()
    return csr_matrix((np.ones(words.size), places), (len(words), WORDS))


def estimator(module, name, **parameters):
    return getattr(importlib.import_module(f"{module}.neighbors"), name)(**parameters)


def search(module, inputs, k=10, form=np.asarray, **parameters):
    model = estimator(module, "NearestNeighbors", n_neighbors=k, **parameters)
    rows, queries = form(inputs["rows"]), form(inputs["queries"])
    names = "distances", "indices"
    return lambda: dict(zip(names, model.fit(rows).kneighbors(queries), strict=True))


def search_within(module, inputs, **parameters):
    model = estimator(module, "NearestNeighbors", radius=0.1, **parameters)

    def work():
        graph = model.fit(inputs["rows"]).radius_neighbors_graph(inputs["queries"], mode="distance")
        return {"answer": graph.sum(axis=1)}

    return work


def predict(name, module, inputs, one_by_one=False, **parameters):
    model = estimator(module, name, **parameters)
    rows, queries = inputs["rows"], inputs["queries"]
    targets = rows[:, 0] > 0
    batches = queries[:, None] if one_by_one else [queries]

    def work():
        model.fit(rows, targets)
        return {"answer": np.concatenate([model.predict(batch) for batch in batches]) * 1.0}

    return work


def with_faiss(inputs):
    import faiss

    return lambda: {"indices": faiss.knn(inputs["queries"], inputs["rows"], 10)[1]}


def with_scipy(inputs):
    from scipy.spatial import cKDTree

    def work():
        tree = cKDTree(inputs["rows"], balanced_tree=False, compact_nodes=False)
        return {"indices": tree.query(inputs["queries"], 10, workers=-1)[1]}

    return work


def same_neighbors(inputs, ours, theirs, metric="euclidean"):
    """Peers round, and break ties their own way. Where they differ, a full sort decides."""
    same = (ours["indices"] == theirs["indices"]).all(axis=1)
    checked = np.argsort(same, kind="stable")[:CHECKED_QUERIES]
    distances = cdist(inputs["queries"][checked], inputs["rows"], metric)
    right = np.argsort(distances, axis=1, kind="stable")[:, : ours["indices"].shape[1]]
    accurate = same.mean() > 0.98 and np.array_equal(ours["indices"][checked], right)
    return accurate, f"same neighbours for {same.mean():.1%}"


def same(key, inputs, ours, theirs):
    gap = np.abs(ours[key] - theirs[key]).max()
    return gap < 1e-9, f"{key} within {gap:.0e}"


def scikit_learn(prepare):
    """Threads slow it on small inputs, so it runs with and without."""
    return [
        Contender("scikit-learn", partial(prepare, "sklearn")),
        Contender("scikit-learn, n_jobs=-1", partial(prepare, "sklearn", n_jobs=-1)),
    ]


def beside_scikit_learn(name, description, inputs, prepare, check):
    pared = partial(prepare, "pared")
    return Workload(name, description, inputs, pared, scikit_learn(prepare), check, target=1)


# The OpenBLAS inside faiss misreads recent AMD processors.
FAISS = Contender("faiss", with_faiss, env={"OPENBLAS_CORETYPE": "SkylakeX"})
INTELEX = Contender("scikit-learn-intelex", partial(search, "sklearnex", algorithm="brute"))
PARED = partial(search, "pared")

WORKLOADS = [
    Workload(
        "knn-pictures",
        "10 nearest of 60k×784 Fashion-MNIST, 5k queries",
        pictures,
        PARED,
        [FAISS, INTELEX],
        same_neighbors,
        target=3,
    ),
    Workload(
        "knn-normal",
        "10 nearest of 200k×32, 10k queries",
        partial(normal, 200_000, 32, 10_000, np.float32),
        PARED,
        [FAISS, INTELEX],
        same_neighbors,
        target=2,
    ),
    Workload(
        "knn-3d",
        "10 nearest of 1M×3, 100k queries",
        partial(normal, 1_000_000, 3, 100_000),
        PARED,
        [Contender("SciPy cKDTree", with_scipy)],
        same_neighbors,
        target=1,
    ),
    beside_scikit_learn(
        "knn-manhattan",
        "10 nearest of 20k×50 by Manhattan, 1k queries",
        partial(normal, 20_000, 50, 1000),
        partial(search, metric="manhattan"),
        partial(same_neighbors, metric="cityblock"),
    ),
    beside_scikit_learn(
        "knn-sparse",
        "10 nearest of 20k word counts by cosine, 1k queries",
        documents,
        partial(search, metric="cosine", form=word_counts),
        partial(same, "distances"),
    ),
    beside_scikit_learn(
        "knn-many",
        "1,000 nearest of 20k×50, 1k queries",
        partial(normal, 20_000, 50, 1000),
        partial(search, k=1000),
        same_neighbors,
    ),
    beside_scikit_learn(
        "knn-radius",
        "All within 0.1 of 200k×3, 20k queries",
        partial(normal, 200_000, 3, 20_000),
        search_within,
        partial(same, "answer"),
    ),
    beside_scikit_learn(
        "knn-small-classifier",
        "Fit on 500×30, predict 200",
        partial(normal, 500, 30, 200),
        partial(predict, "KNeighborsClassifier"),
        partial(same, "answer"),
    ),
    beside_scikit_learn(
        "knn-small-regressor",
        "Fit on 150×4, predict 50",
        partial(normal, 150, 4, 50),
        partial(predict, "KNeighborsRegressor"),
        partial(same, "answer"),
    ),
    beside_scikit_learn(
        "knn-row-by-row",
        "Fit on 20k×30, predict 100 rows one at a time",
        partial(normal, 20_000, 30, 100),
        partial(predict, "KNeighborsClassifier", one_by_one=True),
        partial(same, "answer"),
    ),
]
