"""The selectors beside fast-select's and scikit-learn's, and NCA beside scikit-learn's."""

from functools import partial

import numpy as np
from sklearn import feature_selection, linear_model, neighbors
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

import pared.metric
import pared.selection
from benchmarks.survey._case import close
from benchmarks.survey._problems import cases, dense, supervised

LEARNERS = {
    "5-NN": neighbors.KNeighborsClassifier,
    "least squares": linear_model.LinearRegression,
    "naive Bayes": GaussianNB,
}


def relief_weights(shape, form, classes=2):
    import fast_select

    X, y = supervised(shape, form, classes)
    ours = pared.selection.ReliefF(2)
    peer = fast_select.ReliefF(2, n_neighbors=10, discrete_limit=0, backend="cpu")
    cells = dense(X)
    peer.fit(cells[:: len(y) // 150, :3], y[:: len(y) // 150] % 2)  # It compiles too.
    return (
        lambda: ours.fit(X, y).feature_importances_,
        lambda: peer.fit(cells, y).feature_importances_,
    )


def nearest_hits(shape, form):
    import fast_select

    X, y = supervised(shape, form, 2)
    peer = fast_select.ReliefF(2, n_neighbors=1, discrete_limit=0, backend="cpu").fit(X, y)
    return (
        lambda: pared.selection.Relief(2).fit(X, y).feature_importances_,
        lambda: peer.fit(X, y).feature_importances_,
    )


def alike(ours, theirs):
    """fast-select gives a tie to the first row, where pared shares it."""
    return np.corrcoef(ours, theirs)[0, 1] > 0.9


def gains(shape, form, classes=2):
    from fast_select import calculate_mi_single_pair

    X, y = supervised(shape, form, classes)
    X, measure = X.astype(np.int64) + 1, partial(calculate_mi_single_pair, backend="cpu")
    measure(X[:, 0].copy(), y)
    return (
        partial(pared.selection.information_gain, X, y, categorical_features="all"),
        lambda: [measure(column, y) for column in np.ascontiguousarray(X.T)],
    )


def gains_of_any_codes(shape, form):
    X, y = supervised(shape, form, 3)
    X = X.ceil() if form == "sparse" else np.ceil(X)
    return (
        partial(pared.selection.information_gain, X, y),
        lambda: feature_selection.mutual_info_classif(X, y, discrete_features=True) / np.log(2),
    )


def searches(shape, form, learner, size, classes=2, direction="forward"):
    (X, y), model = supervised(shape, form, classes), LEARNERS[learner]()
    options = {"n_features_to_select": size, "direction": direction}
    ours = pared.selection.SubsetSearch(model, **options)
    peers = [
        feature_selection.SequentialFeatureSelector(model, n_jobs=n_jobs, **options)
        for n_jobs in ([None, -1] if shape[0] > 1000 else [None])
    ]
    peers[-1].fit(X[:100], y[:100])  # It starts the worker processes.
    return [lambda search=search: search.fit(X, y).get_support() for search in (ours, *peers)]


def trials(shape, form, learner, classes=2):
    """The peer scores each distinct subset that was drawn."""
    (X, y), model = supervised(shape, form, classes), LEARNERS[learner]()
    ours = pared.selection.LVW(model, max_trials=10, random_state=0).fit(X, y)
    subsets = {tuple(trial.columns) for trial in ours.history_}
    return (
        lambda: ours.fit(X, y).score_,
        lambda: max(cross_val_score(model, dense(X)[:, each], y).mean() for each in subsets),
    )


def l1_models(shape, form, alpha, classes=2):
    """liblinear penalises the intercept, unless its column is made large."""
    X, y = supervised(shape, form, classes)
    options = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 100}
    model = linear_model.LogisticRegression(C=1 / (alpha * len(y)), **options)

    def peer():
        scaled = StandardScaler(with_mean=form != "sparse").fit_transform(X)
        if classes == 2:
            return model.fit(scaled, y).coef_
        return [each.coef_[0] for each in OneVsRestClassifier(model).fit(scaled, y).estimators_]

    return lambda: pared.selection.LassoSelector(alpha=alpha).fit(X, y).coef_, peer


def transforms(ours, peer, shape, form):
    X, y = supervised((shape[0] + 150, shape[1]), form, 2)
    return [partial(model.fit(X[:150], y[:150]).transform, X[150:]) for model in (ours(), peer())]


def same_shape(ours, theirs):
    """The two have learned different things, but do the same work with them."""
    return ours.shape == theirs.shape


def metrics(shape, form, classes=2, rank=None):
    X, y = supervised((shape[0] + 1000, shape[1]), form, classes)
    kinds = pared.metric.NCA, neighbors.NeighborhoodComponentsAnalysis
    return [lambda kind=kind: (kind(rank).fit(X[1000:], y[1000:]), X, y) for kind in kinds]


def as_accurate(*results):
    def accuracy(metric, X, y):
        points = metric.transform(X)
        voter = neighbors.KNeighborsClassifier(3).fit(points[1000:], y[1000:])
        return voter.score(points[:1000], y[:1000])

    return accuracy(*results[0]) >= accuracy(*results[1]) - 0.05


CASES = [
    *cases(
        "ReliefF.fit",
        relief_weights,
        alike,
        ((150, 4), "float64"),
        ((150, 30), "frame", {"classes": 3}),
        ((150, 20_000), "float64"),
        ((4000, 8), "ties"),
        ((2000, 30), "float32", {"classes": 100}),
        ((2000, 100), "sparse"),
        ((5000, 3), "integers"),
    ),
    *cases("Relief.fit", nearest_hits, alike, ((150, 10), "float64"), ((2000, 30), "float32")),
    *cases(
        "ReliefF.transform",
        partial(
            transforms,
            partial(pared.selection.ReliefF, 3),
            partial(feature_selection.SelectKBest, k=3),
        ),
        same_shape,
        ((1, 30), "float64"),
        ((1, 30), "frame"),
        ((100_000, 50), "float32"),
        ((100_000, 50), "frame"),
        ((150, 20_000), "integers"),
        ((2000, 2000), "sparse"),
    ),
    *cases(
        "information_gain",
        gains,
        close,
        ((150, 3), "ties"),
        ((100_000, 3), "ties"),
        ((150, 5000), "ties"),
        ((20_000, 100), "ties", {"classes": 200}),
        ((20_000, 30), "ties", {"threads": 1}),
    ),
    *cases(
        "information_gain",
        gains_of_any_codes,
        close,
        ((150, 3), "frame"),
        ((100_000, 3), "integers"),
        ((2000, 100), "sparse"),
    ),
    *cases(
        "SubsetSearch.fit",
        searches,
        np.array_equal,
        ((150, 3), "float64", {"learner": "5-NN", "size": 2}),
        ((100_000, 2), "float64", {"learner": "5-NN", "size": 1}),
        ((3000, 4), "ties", {"learner": "5-NN", "size": 2}),
        ((100_000, 3), "float64", {"learner": "least squares", "size": 2, "classes": 0}),
        ((1000, 5), "sparse", {"learner": "least squares", "size": 2, "classes": 0}),
        ((150, 6), "frame", {"learner": "naive Bayes", "size": 2}),
        ((150, 5), "float32", {"learner": "5-NN", "size": 3, "direction": "backward"}),
    ),
    *cases(
        "LVW.fit",
        trials,
        close,
        ((150, 6), "frame", {"learner": "naive Bayes"}),
        ((150, 2000), "float64", {"learner": "5-NN"}),
        ((150, 2000), "float64", {"learner": "least squares", "classes": 0}),
    ),
    *cases(
        "LassoSelector.fit",
        l1_models,
        partial(close, tolerance=0.1),
        ((150, 3), "float64", {"alpha": 0.01}),
        ((100_000, 3), "float32", {"alpha": 0.01}),
        ((150, 20_000), "uncorrelated", {"alpha": 0.05}),
        ((5000, 2000), "sparse", {"alpha": 0.01}),
        ((2000, 30), "uncorrelated", {"alpha": 0.003, "classes": 20}),
    ),
    *cases(
        "NCA.fit",
        metrics,
        as_accurate,
        ((40, 4), "float64"),
        ((150, 30), "frame", {"classes": 3}),
        ((150, 5000), "float64", {"rank": 2}),
        ((400, 8), "ties", {"threads": 1}),
    ),
    *cases(
        "NCA.transform",
        partial(
            transforms,
            partial(pared.metric.NCA, 2, max_iter=2),
            partial(neighbors.NeighborhoodComponentsAnalysis, 2, max_iter=2),
        ),
        same_shape,
        ((1, 30), "float64"),
        ((1, 30), "frame"),
        ((100_000, 3), "float64"),
    ),
]
