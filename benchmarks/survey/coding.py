"""Sparse codes beside SPAMS's, dictionaries beside scikit-learn's, and sparse recovery."""

import os
from functools import partial

import numpy as np
import scipy.sparse
from sklearn import linear_model
from sklearn.decomposition import MiniBatchDictionaryLearning

import pared.sparse
from benchmarks.survey._case import close, table
from benchmarks.survey._problems import cases, dense


def unit_rows(n_rows, n_columns):
    rows = np.random.default_rng(3).normal(size=(n_rows, n_columns))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def codes(shape, form, atoms, algorithm):
    """SPAMS's `omp` is pared's "ols". Both sides compute in float64."""
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"  # Read by SPAMS's own BLAS as it loads.
    import spams

    X, dictionary, count = table(*shape, form), unit_rows(atoms, shape[1]), min(shape[1] - 1, 5)
    options = {"n_nonzero_coefs": count, "sparse_output": True}
    columns = np.asfortranarray(X.T, np.float64), dictionary.T
    if algorithm == "lasso":
        peer = partial(spams.lasso, *columns, lambda1=1.0)
    else:
        peer = partial(spams.omp, *columns, L=count)
    return partial(pared.sparse.sparse_encode, X, dictionary, algorithm, **options), peer


def same_codes(ours, theirs):
    return close(dense(ours), dense(theirs).T, 1e-5)


def learners(atoms):
    options = {"random_state": 0, "transform_algorithm": "lasso_cd"}
    peer = MiniBatchDictionaryLearning(atoms, fit_algorithm="cd", max_iter=30, **options)
    return pared.sparse.DictionaryLearning(atoms, **options), peer


def dictionaries(shape, form, atoms):
    X = table(*shape, form)
    return [lambda model=model: (X[:2000], model.fit(X).components_) for model in learners(atoms)]


def as_low(*results):
    def objective(X, atoms):
        weights = pared.sparse.sparse_encode(X, atoms)
        return ((X - weights @ atoms) ** 2).sum() / 2 + np.abs(weights).sum()

    return objective(*results[0]) <= 1.02 * objective(*results[1])


def transforms(shape, form, atoms):
    X = table(shape[0] + 150, shape[1], form)
    ours, peer = learners(atoms)
    peer.partial_fit(X[:150]).components_ = ours.partial_fit(X[:150]).components_
    return partial(ours.transform, X[150:]), partial(peer.transform, X[150:])


def system(shape, form, nonzeros):
    random = np.random.default_rng(0)
    A = random.normal(size=shape) * (random.random(shape) < (0.05 if form == "sparse" else 1))
    A /= np.linalg.norm(A, axis=0)
    y = A[:, random.choice(shape[1], nonzeros, replace=False)] @ random.normal(size=nonzeros)
    return scipy.sparse.csc_array(A) if form == "sparse" else A, y


def least_l1(shape, form, nonzeros):
    """lars_path ends at a fixed alpha, so it gets a large y. It takes no sparse matrix."""
    import spgl1

    A, y = system(shape, form, nonzeros)
    peers = {
        "sparse": lambda: spgl1.spgl1(A, y, opt_tol=1e-6, bp_tol=1e-6)[0],
        "float64": lambda: (
            linear_model.lars_path(A, 1e3 * y, method="lasso", return_path=False)[2] / 1e3
        ),
    }
    return lambda: pared.sparse.basis_pursuit(A, y).coef, peers[form]


def greedy(shape, form, nonzeros):
    A, y = system(shape, form, nonzeros)
    peer = partial(linear_model.orthogonal_mp, A, y, n_nonzero_coefs=nonzeros, precompute="auto")
    return lambda: pared.sparse.matching_pursuit(A, y, nonzeros).coef, peer


def coherences(shape, form):
    """No library has it, so the peer is NumPy with no checks."""
    A = table(*shape, form)

    def peer():
        units = A / np.linalg.norm(A, axis=0)
        cosines = np.abs(units.T @ units)
        np.fill_diagonal(cosines, 0)
        return cosines.max()

    return partial(pared.sparse.mutual_coherence, A), peer


CODED = [
    ((1, 64), "float64", 256),
    ((10, 64), "float64", 2000),
    ((150, 20), "float64", 30),
    ((2000, 30), "integers", 60),
    ((100_000, 3), "float64", 6),
    ((5000, 64), "float32", 128),
    ((150, 20_000), "float64", 50),
]
CASES = [
    *cases(
        "sparse_encode",
        codes,
        same_codes,
        *[
            (shape, form, {"atoms": atoms, "algorithm": algorithm})
            for shape, form, atoms in CODED
            for algorithm in ("lasso", "ols")
        ],
    ),
    *cases(
        "DictionaryLearning.fit",
        dictionaries,
        as_low,
        ((150, 3), "float64", {"atoms": 3}),
        ((150, 5000), "float64", {"atoms": 10}),
        ((2000, 30), "float32", {"atoms": 20, "threads": 1}),
    ),
    *cases(
        "DictionaryLearning.transform",
        transforms,
        partial(close, tolerance=0.05),
        ((1, 64), "float64", {"atoms": 30}),
        ((1, 30), "frame", {"atoms": 20}),
        ((1, 20_000), "float64", {"atoms": 10}),
        ((5000, 3), "float64", {"atoms": 2}),
    ),
    *cases(
        "basis_pursuit",
        least_l1,
        partial(close, tolerance=1e-3),
        ((20, 60), "float64", {"nonzeros": 3}),
        ((150, 20_000), "float64", {"nonzeros": 5}),
        ((500, 2000), "sparse", {"nonzeros": 30}),
        ((3000, 10_000), "sparse", {"nonzeros": 150}),
    ),
    *cases(
        "matching_pursuit",
        greedy,
        close,
        ((50, 200), "float64", {"nonzeros": 20}),
        ((150, 20_000), "float64", {"nonzeros": 5}),
        ((100_000, 20), "float64", {"nonzeros": 10}),
        ((100_000, 3), "float64", {"nonzeros": 2}),
        ((5000, 200), "float64", {"nonzeros": 50, "threads": 1}),
    ),
    *cases("mutual_coherence", coherences, close, ((20, 60), "float64"), ((150, 3000), "float64")),
]
