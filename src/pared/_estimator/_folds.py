"""The folds of a cross-validation."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold, check_cv

from pared._numeric import Ints


class Split(NamedTuple):
    train: Ints
    test: Ints


def split_rows(cv: Any, X: Any, y: Any, groups: Any, *, stratify: bool) -> list[Split]:
    """List the folds once, so that every candidate meets the same ones."""
    splitter = check_cv(cv, y, classifier=stratify)
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        # scikit-learn would ignore the groups, and test on rows whose fellows it had trained on.
        grouped = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
        splitter = grouped(splitter.n_splits)
    rows = np.arange(len(y))
    splits = [Split(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    if not splits:
        raise ValueError("cv gave no folds. If it is a generator, it has been used up.")
    return splits
