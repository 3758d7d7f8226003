"""Random regressions, and the Lasso's optimality conditions computed the obvious way."""

import numpy as np
from scipy import sparse


def regression(seed, n_rows, n_columns, correlation=0.5, density=1.0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    for j in range(1, n_columns):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    X = (X + 0.5) * (rng.random(X.shape) < density)
    coef = rng.standard_normal(n_columns) * (rng.random(n_columns) < 10 / n_columns)
    return X, X @ coef + 3 + 0.5 * rng.standard_normal(n_rows)


def centred(X, y, weights=None, centre=True):
    """Return X and y such that the loss is half the squared length of the residual."""
    X = X.toarray() if sparse.issparse(X) else X
    weights = np.ones(len(y)) if weights is None else weights
    if centre:
        X, y = X - np.average(X, 0, weights), y - np.average(y, 0, weights)
    roots = np.sqrt(weights / weights.sum())
    return X * roots[:, None], y * roots


def alpha_max(X, y, weights=None, centre=True):
    X, y = centred(X, y, weights, centre)
    return np.abs(X.T @ y).max()


def duality_gap(X, y, coef, alpha, weights=None, centre=True, positive=False):
    X, y = centred(X, y, weights, centre)
    residual = y - X @ coef
    strongest = (X.T @ residual if positive else np.abs(X.T @ residual)).max()
    dual = residual * (alpha / strongest if strongest > alpha else 1)
    return residual @ residual / 2 + alpha * np.abs(coef).sum() - dual @ y + dual @ dual / 2


def assert_optimal(X, y, coef, alpha, weights=None, centre=True, positive=False, rtol=1e-6):
    X, y = centred(X, y, weights, centre)
    correlations = X.T @ (y - X @ coef)
    used = coef != 0
    np.testing.assert_allclose(correlations[used], alpha * np.sign(coef[used]), rtol=rtol)
    assert (correlations if positive else np.abs(correlations)).max() <= alpha * (1 + rtol)
    assert not positive or coef.min() >= 0
