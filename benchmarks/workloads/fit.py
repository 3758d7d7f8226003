"""The comparison behind `pared fit`, beside scikit-learn's grid search.

Both score the same candidates on the same ten splits: the methods that both libraries have and that
can place new rows, at pared's sizes, each with five learners. The grid search caches each fitted
method for its learners and uses every core. pared's time also covers scoring its choice on fresh
folds and ranking the columns, which the grid search leaves undone. The wrappers, the dictionary and
NCA are left out, as scikit-learn's are so slow that they would be all that was measured.
"""

import tempfile
from functools import partial

import numpy as np

from benchmarks.workload import Contender, Workload

METHODS = ["none", "pca", "kernel-pca", "isomap", "lle"]
SCORE_SLACK = 0.01


def dataset_of(inputs):
    from pared.table import ColumnOptions, table_from_frame, understand

    frame = {f"x{j}": column for j, column in enumerate(inputs["X"].T)} | {"y": inputs["y"]}
    return understand(table_from_frame(frame), ColumnOptions(target="y"))


def table(n_rows, n_columns):
    """Return three classes, and the folds and sizes that pared will use for them."""
    from sklearn.datasets import make_classification

    from pared.compare import compare
    from pared.compare._folds import deal

    shape = {"n_informative": 8, "n_redundant": 8, "n_classes": 3}
    X, y = make_classification(n_rows, n_columns, **shape, random_state=0)
    dataset = dataset_of({"X": X, "y": y})
    candidates = compare(dataset, methods=METHODS).result.candidates
    assert not any(each.sampled_rows for each in candidates), "the peer gets every row"
    sizes = {
        name: np.unique([each.size for each in candidates if each.method == name])
        for name in METHODS
    }
    return {"X": X, "y": y, "folds": deal(dataset, seed=0).fold_of_row, **sizes}


def with_pared(inputs):
    from pared.compare import compare

    def run():
        candidates = compare(dataset_of(inputs), methods=METHODS).result.candidates
        best = [max(each.score for each in candidates if each.method == name) for name in METHODS]
        return {"best": np.array(best), "n_candidates": np.array(len(candidates))}

    return run


def with_grid_search(inputs):
    from itertools import combinations

    from sklearn.decomposition import PCA, KernelPCA
    from sklearn.linear_model import LogisticRegression
    from sklearn.manifold import Isomap, LocallyLinearEmbedding
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    X, y, folds = inputs["X"], inputs["y"], inputs["folds"]
    left_out = (np.isin(folds, pair) for pair in combinations(range(5), 2))
    splits = [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in left_out]
    makers = {
        "none": lambda n_components: "passthrough",
        "pca": PCA,
        "kernel-pca": partial(KernelPCA, kernel="rbf", gamma=0.5 / X.shape[1], random_state=0),
        "isomap": partial(Isomap, n_neighbors=12),
        "lle": partial(LocallyLinearEmbedding, n_neighbors=12, random_state=0),
    }
    steps = [(name, makers[name](n_components=int(n))) for name in METHODS for n in inputs[name]]
    learners = [KNeighborsClassifier(k, weights="distance") for k in (1, 5, 15, 45)]
    learners.append(LogisticRegression(class_weight="balanced"))
    grid = [{"method": [step], "learner": learners} for _, step in steps]
    names = np.repeat([name for name, _ in steps], len(learners))

    def run():
        with tempfile.TemporaryDirectory() as cache:
            stages = [("scale", StandardScaler()), ("method", None), ("learner", learners[0])]
            search = GridSearchCV(
                Pipeline(stages, memory=cache),
                grid,
                scoring="balanced_accuracy",
                cv=splits,
                n_jobs=-1,
            )
            scores = search.fit(X, y).cv_results_["mean_test_score"]
        best = [scores[names == name].max() for name in METHODS]
        return {"best": np.array(best), "n_candidates": np.array(len(scores))}

    return run


def as_good(inputs, ours, theirs):
    """A dropped method is scored on half of the splits, so the others' scores get more slack."""
    same_grid = ours["n_candidates"] == theirs["n_candidates"]
    best, peers_best = ours["best"].max(), theirs["best"].max()
    gap = np.max(theirs["best"] - ours["best"])
    accurate = same_grid and best >= peers_best - SCORE_SLACK and gap <= 2 * SCORE_SLACK
    return accurate, f"best score {best:.3f} to {peers_best:.3f}; no method {gap:.3f} behind"


WORKLOADS = [
    Workload(
        "fit-grid-search",
        "Cross-validate 5 methods' sizes and learners on 1,000×30",
        partial(table, 1000, 30),
        with_pared,
        [Contender("GridSearchCV", with_grid_search)],
        as_good,
        target=5,
        once=True,
    )
]
