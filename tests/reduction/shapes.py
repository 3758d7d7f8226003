"""Rows for the tests of Isomap and LLE."""

import numpy as np
from scipy.io import loadmat
from scipy.spatial import procrustes
from sklearn.datasets import load_digits, make_swiss_roll


def roll(n_rows, seed=0):
    return make_swiss_roll(n_rows, random_state=seed)[0]


def sheet(rows):
    """Return where the rows of a roll lie when it is laid flat."""
    turn = np.hypot(rows[:, 0], rows[:, 2])
    return np.column_stack([(turn * np.hypot(1, turn) + np.arcsinh(turn)) / 2, rows[:, 1]])


def digits():
    """Jittered, because their neighbours tie."""
    X = load_digits().data
    return X + np.random.default_rng(0).normal(scale=0.01, size=X.shape)


def coil20(outside_data):
    return loadmat(outside_data / "selection" / "COIL20.mat")["X"]


def survey(n_rows, seed=0):
    """One-hot answers and a count: most rows are repeated, and most distances tie."""
    random = np.random.default_rng(seed)
    answers = [np.eye(n)[random.geometric(0.5, n_rows) % n] for n in (2, 3, 5, 8)]
    return np.column_stack([*answers, random.poisson(1, n_rows)])


def split(X):
    """Return rows to fit on, and every tenth row to transform."""
    return np.delete(X, np.s_[::10], axis=0), X[::10]


def disparity(a, b):
    return procrustes(a, b)[2]
