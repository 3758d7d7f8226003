"""The Lasso, its path and its cross-validation, at a duality gap that is recomputed here.

In the dense designs, columns i and j have correlation 0.6^|i − j| unless another is stated, and
the noise has a third of the signal's spread. Single fits get X in column order, as all like best.
"""

import functools

import numpy as np
from scipy import signal, sparse

from benchmarks.workload import Contender, Workload

TOL = 1e-4  # The default of pared and of scikit-learn.
SELECTOR_ALPHA = 0.01


def with_target(X, n_relevant, rng):
    coef = np.zeros(X.shape[1])
    coef[rng.choice(X.shape[1], n_relevant, replace=False)] = rng.standard_normal(n_relevant)
    y = X @ coef
    return y + y.std() / 3 * rng.standard_normal(len(y))


def dense(n_rows, n_columns, n_relevant, correlation=0.6):
    rng = np.random.default_rng(0)
    shocks = rng.standard_normal((n_rows, n_columns))
    X = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], shocks)
    return {"X": X, "y": with_target(X, n_relevant, rng)}


def word_counts(n_rows, n_columns, n_relevant, words_per_row=100):
    """Sparse rows of length 1, in which a column's frequency falls with its rank."""
    rng = np.random.default_rng(0)
    columns = (n_columns * rng.random(n_rows * words_per_row) ** 3).astype(np.int32)
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), words_per_row)
    values = np.full(len(rows), words_per_row**-0.5)
    X = sparse.csc_array((values, (rows, columns)), (n_rows, n_columns))
    y = with_target(X, n_relevant, rng)
    return {"data": X.data, "indices": X.indices, "indptr": X.indptr, "y": y}


def problem(inputs, order="C"):
    if "X" in inputs:
        return np.asarray(inputs["X"], order=order), inputs["y"]
    parts = inputs["data"], inputs["indices"], inputs["indptr"]
    return sparse.csc_array(parts, (len(inputs["y"]), len(parts[2]) - 1)), inputs["y"]


def at_share(share, make, *sizes):
    """Add an alpha: this share of the least one that keeps no column."""
    inputs = make(*sizes)
    X, y = problem(inputs)
    return inputs | {"alpha": share * np.abs(X.T @ (y - y.mean())).max() / len(y)}


def with_alphas(make, *sizes):
    inputs = make(*sizes)
    X, y = problem(inputs)
    return inputs | {"alphas": np.abs(X.T @ y).max() / len(y) * np.geomspace(1, 1e-3, 100)}


def relative_gap(X, y, coef, alpha, centre=True):
    y, residual = y - centre * y.mean(), y - X @ coef
    residual -= centre * residual.mean()
    penalty = alpha * len(y)
    dual = residual * min(1, penalty / np.abs(X.T @ residual).max())
    primal = residual @ residual / 2 + penalty * np.abs(coef).sum()
    return (primal - dual @ y + dual @ dual / 2) / (y @ y)


def fitter(model, X, y):
    return lambda: {"coef": model.fit(X, y).coef_}


def pared_lasso(inputs):
    from pared.sparse import Lasso

    return fitter(Lasso(float(inputs["alpha"])), *problem(inputs, "F"))


def sklearn_lasso(inputs):
    from sklearn.linear_model import Lasso

    return fitter(Lasso(float(inputs["alpha"]), max_iter=10**5), *problem(inputs, "F"))


def skglm_lasso(inputs):
    """skglm stops on another measure, so it gets the loosest tolerance that reaches the gap."""
    from skglm import Lasso

    (X, y), alpha = problem(inputs, "F"), float(inputs["alpha"])
    for tol in alpha * 0.5 ** np.arange(7, 30):
        model = Lasso(alpha, tol=tol)
        if relative_gap(X, y, model.fit(X, y).coef_, alpha) <= TOL:
            break
    return fitter(model, X, y)


def check_lasso(inputs, *results):
    gaps = [relative_gap(*problem(inputs), each["coef"], inputs["alpha"]) for each in results]
    return gaps[0] <= TOL, "gap {:.0e}, peer {:.0e}".format(*gaps)


def validator(model, X, y):
    def run():
        model.fit(X, y)
        return {"coef": model.coef_, "alpha": model.alpha_, "errors": model.mse_path_.mean(axis=1)}

    return run


def pared_cv(inputs):
    from pared.sparse import LassoCV

    return validator(LassoCV(), *problem(inputs))


def sklearn_cv(inputs, n_jobs=-1):
    from sklearn.linear_model import LassoCV

    return validator(LassoCV(n_jobs=n_jobs, max_iter=10**5), *problem(inputs, "F"))


def check_cv(inputs, ours, theirs):
    gaps = [relative_gap(*problem(inputs), each["coef"], each["alpha"]) for each in (ours, theirs)]
    difference = abs(ours["errors"].min() / theirs["errors"].min() - 1)
    figures = "gap {:.0e}, peer {:.0e}; least errors differ by {:.0e}".format(*gaps, difference)
    return gaps[0] <= TOL and difference < 1e-2, figures


def pared_path(inputs):
    from pared.sparse import lasso_path

    X, y = problem(inputs)
    return lambda: {"coefs": lasso_path(X, y, alphas=inputs["alphas"])[1]}


def sklearn_path(inputs):
    from sklearn.linear_model import lasso_path

    X, y = problem(inputs, "F")
    return lambda: {"coefs": lasso_path(X, y, alphas=inputs["alphas"], max_iter=10**5)[1]}


def lars_path(inputs):
    from scipy.interpolate import make_interp_spline
    from sklearn.linear_model import lars_path

    (X, y), alphas = problem(inputs, "F"), inputs["alphas"]

    def run():
        knots, _, coefs = lars_path(X, y, method="lasso", alpha_min=alphas[-1], max_iter=10**5)
        between = make_interp_spline(knots[::-1], coefs[:, ::-1], 1, axis=1, check_finite=False)
        return {"coefs": between(alphas)}

    return run


def check_path(inputs, *results):
    X, y = problem(inputs)
    gaps = [
        max(
            relative_gap(X, y, coef, alpha, centre=False)
            for coef, alpha in zip(each["coefs"].T, inputs["alphas"], strict=True)
        )
        for each in results
    ]
    # Where the peer is exact, pared must be.
    bound = TOL if gaps[1] > 1e-10 else 1e-10
    return gaps[0] <= bound, "worst gap {:.0e}, peer {:.0e}".format(*gaps)


def two_classes(*sizes):
    inputs = dense(*sizes)
    return {"X": inputs["X"], "y": inputs["y"] > 0}


def selecting(model, X, y):
    return lambda: {"coef": model.fit(X, y).coef_[0]}


def pared_selector(inputs):
    from pared.selection import LassoSelector

    return selecting(LassoSelector(alpha=SELECTOR_ALPHA), *problem(inputs))


def liblinear_selector(inputs):
    """liblinear penalises the intercept, unless its column is made large."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    X, y = problem(inputs)
    strength = 1 / (SELECTOR_ALPHA * len(y))
    model = LogisticRegression(C=strength, l1_ratio=1, solver="liblinear", intercept_scaling=100)
    return lambda: {"coef": model.fit(StandardScaler().fit_transform(X), y).coef_[0]}


def check_selector(inputs, ours, theirs):
    difference = np.abs(ours["coef"] - theirs["coef"]).max()
    return difference < 5e-3, f"coefficients within {difference:.0e}"


def selector(name, what, sizes):
    return Workload(
        f"lasso-selector-{name}",
        f"LassoSelector, two classes, {what}, α = {SELECTOR_ALPHA}",
        functools.partial(two_classes, *sizes),
        pared_selector,
        [Contender("scikit-learn, liblinear", liblinear_selector)],
        check_selector,
        target=1,
    )


SKGLM, SKLEARN = Contender("skglm", skglm_lasso), Contender("scikit-learn", sklearn_lasso)
LARS = Contender("scikit-learn, lars_path", lars_path)
DESCENT = Contender("scikit-learn, lasso_path", sklearn_path)


def lasso(name, what, share, sizes, peers, target):
    inputs = functools.partial(at_share, share, *sizes)
    description = f"Lasso, {what}, α = {share} α_max"
    return Workload(f"lasso-{name}", description, inputs, pared_lasso, peers, check_lasso, target)


def lasso_cv(name, what, sizes, target, n_jobs=-1):
    inputs = functools.partial(*sizes)
    peers = [Contender("scikit-learn", functools.partial(sklearn_cv, n_jobs=n_jobs))]
    return Workload(
        f"lasso-cv-{name}", f"LassoCV, {what}", inputs, pared_cv, peers, check_cv, target
    )


def path(name, what, sizes, peers, target):
    inputs = functools.partial(with_alphas, *sizes)
    description = f"Lasso path, 100 alphas, {what}"
    return Workload(
        f"lasso-path-{name}", description, inputs, pared_path, peers, check_path, target
    )


WIDE, SMALL = (dense, 2000, 10_000, 200), (dense, 400, 20, 5)
WORDS = (word_counts, 20_000, 50_000, 2000)
WORKLOADS = [
    lasso("0.1", "2k×10k, ρ = 0.6", 0.1, WIDE, [SKGLM], 4),
    lasso("0.01", "2k×10k, ρ = 0.6", 0.01, WIDE, [SKGLM], 2),
    lasso("correlated", "1k×5k, ρ = 0.95", 0.01, (dense, 1000, 5000, 100, 0.95), [SKGLM], 1),
    lasso("tall", "200k×100, ρ = 0.6", 0.01, (dense, 200_000, 100, 20), [SKLEARN], 1),
    lasso("sparse", "20k×50k with 2M values", 0.01, WORDS, [SKGLM, SKLEARN], 1),
    lasso("small", "400×20", 0.01, SMALL, [SKLEARN], 1),
    lasso_cv("wide", "500×5000, ρ = 0.6", (dense, 500, 5000, 50), 5),
    lasso_cv("tall", "20k×500, ρ = 0.6", (dense, 20_000, 500, 50), 10),
    lasso_cv("sparse", "5k×500 with 50k values", (word_counts, 5000, 500, 50, 10), 1),
    lasso_cv("small", "400×20", SMALL, 1, n_jobs=None),
    path("wide", "500×5000, ρ = 0.6", (dense, 500, 5000, 50), [LARS], 2),
    path("small", "400×20", SMALL, [LARS, DESCENT], 1),
    selector("large", "5k×1k, ρ = 0.6", (5000, 1000, 50)),
    selector("small", "400×20", SMALL[1:]),
]
