"""What a case is made of, and the tables that cases share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse


@dataclass(frozen=True)
class Case:
    """One job, for pared and its peers.

    `prepare()` makes the inputs and returns the functions to time: pared's, then one or more
    peers', of which the fastest counts. `agree(ours, theirs)` judges what those return.
    """

    name: str
    prepare: Callable
    agree: Callable
    threads: int | None = None  # By default every core.


def table(n_rows, n_columns, form="float64"):
    """Return seeded rows, noise around a few factors of falling strength, in one of `FORMS`."""
    random = np.random.default_rng(0)
    factors = random.normal(size=(n_rows, 12)) / np.arange(1, 13)
    noise = random.normal(scale=0.3, size=(n_rows, n_columns))
    return FORMS[form](factors @ random.normal(size=(12, n_columns)) + noise)


FORMS = {
    "float64": np.asarray,
    "float32": lambda X: X.astype(np.float32),
    "integers": lambda X: (20 * X).astype(np.int64),
    "ties": lambda X: np.sign(X.round()),
    "noise": lambda X: np.random.default_rng(1).normal(size=X.shape),
    "frame": lambda X: pd.DataFrame(X).add_prefix("x"),
    "sparse": lambda X: scipy.sparse.csr_matrix(
        X * (np.random.default_rng(1).random(X.shape) < 0.02)
    ),
}


def close(ours, theirs, tolerance=1e-6):
    """Whether the values differ by less than a share of the largest."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    limit = tolerance * np.abs(theirs).max()
    return ours.shape == theirs.shape and np.abs(ours - theirs).max() <= limit
