"""The Lasso family beside scikit-learn's. skglm gains on it only where the workloads show it."""

from functools import partial

import numpy as np
from sklearn import linear_model

import pared.sparse
from benchmarks.survey._case import close
from benchmarks.survey._problems import cases, dense, supervised


def models(X, y, share):
    alpha = share * np.abs(X.T @ (y - y.mean())).max() / len(y)
    return pared.sparse.Lasso(alpha), linear_model.Lasso(alpha, max_iter=10**4)


def fits(shape, form, share=0.01):
    X, y = supervised(shape, form)
    return [lambda model=model: (model.fit(X, y), X, y) for model in models(X, y, share)]


def objective(model, X, y):
    error = np.mean((y - dense(X) @ model.coef_.astype(float) - model.intercept_) ** 2)
    return error / 2 + model.alpha * np.abs(model.coef_).sum()


def as_low(ours, theirs):
    return objective(*ours) <= objective(*theirs) + 1e-4 * ours[2].var()


def predictions(shape, form):
    X, y = supervised((shape[0] + 150, shape[1]), form)
    ours, peer = (model.fit(X[:150], y[:150]) for model in models(X, y, 0.2))
    peer.coef_, peer.intercept_ = ours.coef_, ours.intercept_
    return partial(ours.predict, X[150:]), partial(peer.predict, X[150:])


def validations(shape, form):
    X, y = supervised(shape, form)
    kinds = pared.sparse.LassoCV, linear_model.LassoCV
    return [lambda kind=kind: kind().fit(X, y).mse_path_.mean(axis=1).min() for kind in kinds]


def paths(shape, form):
    X, y = supervised(shape, form)
    functions = pared.sparse.lasso_path, linear_model.lasso_path
    return [lambda path=path: X[:100] @ path(X, y)[1] for path in functions]


def ridge_paths(shape, form):
    """With a copy of y for each alpha, scikit-learn too needs only one decomposition."""
    (X, y), alphas = supervised(shape, form), np.geomspace(1e3, 1e-3, 100)
    copies = np.tile(y[:, None], len(alphas))
    return (
        lambda: pared.sparse.ridge_path(X, y, alphas=alphas)[1],
        lambda: linear_model.ridge_regression(X, copies, alphas, solver="svd").T,
    )


TINY_ALPHA = {"share": 1e-4}
CASES = [
    *cases(
        "Lasso.fit",
        fits,
        as_low,
        ((150, 3), "float64"),
        ((150, 30), "frame"),
        ((100_000, 3), "float64"),
        ((100_000, 50), "float32"),
        ((100_000, 50), "integers", {"threads": 1}),
        ((2000, 200), "uncorrelated", TINY_ALPHA),
        ((20_000, 500), "uncorrelated", TINY_ALPHA),
        ((5000, 1000), "uncorrelated", TINY_ALPHA),
        ((5000, 1000), "uncorrelated float32", TINY_ALPHA),
        ((150, 20_000), "float64", {"share": 0.3}),
        ((150, 20_000), "float32", {"share": 0.9, "threads": 1}),
        ((2000, 50), "ties"),
        ((150, 500), "sparse", {"share": 0.1}),
        ((5000, 2000), "sparse"),
        ((100_000, 20), "sparse"),
    ),
    *cases(
        "Lasso.predict",
        predictions,
        close,
        ((1, 30), "float64"),
        ((1, 30), "frame"),
        ((1, 2000), "sparse"),
        ((150, 20_000), "float64"),
        ((100_000, 3), "float64"),
        ((100_000, 50), "float32"),
        ((100_000, 50), "integers"),
        ((5000, 2000), "sparse"),
    ),
    *cases(
        "LassoCV.fit",
        validations,
        partial(close, tolerance=0.02),
        ((150, 3), "float64"),
        ((100_000, 3), "float64"),
        ((60, 2000), "uncorrelated", {"threads": 1}),
        ((2000, 100), "sparse"),
        ((2000, 30), "frame"),
    ),
    *cases(
        "lasso_path",
        paths,
        partial(close, tolerance=0.05),
        ((150, 3), "float64"),
        ((50_000, 50), "float32"),
        ((2000, 500), "uncorrelated"),
        ((500, 300), "sparse"),
        ((2000, 800), "sparse"),
    ),
    *cases(
        "ridge_path",
        ridge_paths,
        partial(close, tolerance=1e-3),
        ((150, 3), "float64"),
        ((20_000, 50), "float32"),
        ((100, 10_000), "float64"),
        ((1000, 500), "float64"),
    ),
]
