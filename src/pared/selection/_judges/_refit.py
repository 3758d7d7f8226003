"""The judge that fits the estimator anew for each subset and fold. It defines the right score."""

import time
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from pared._numeric import Floats, Ints, thread_count
from pared.selection._column_groups import ColumnGroups
from pared.selection._judges._judge import Judge
from pared.selection._judges._scoring import score_unit

# Starting worker processes takes about as long as this, so shorter searches go without.
_SERIAL_SECONDS = 1.5


class Split(NamedTuple):
    train: Ints
    test: Ints


def split_rows(cv: Any, estimator: Any, X: Any, y: Any, groups: Any) -> list[Split]:
    """List the folds once, so that every subset meets the same ones."""
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        # scikit-learn would ignore the groups, and test on rows whose fellows it had trained on.
        grouped = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
        splitter = grouped(splitter.n_splits)
    rows = np.arange(len(y))
    splits = [Split(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    if not splits:
        raise ValueError("cv gave no folds. If it is a generator, it has been used up.")
    return splits


class RefitJudge(Judge):
    """Scores a subset by the mean of its folds' scores, as `cross_val_score` does."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        scoring: Any,
        splits: list[Split],
        groups: ColumnGroups,
        n_jobs: int | None,
    ) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(f"scoring must be one scorer or its name, or None; got {scoring!r}.")
        self.estimator, self.X, self.y, self.scoring = estimator, X, y, scoring
        self.splits, self.groups, self.n_jobs = splits, groups, n_jobs
        self._scorer = check_scoring(estimator, scoring)
        self.unit = score_unit(estimator, scoring, X, y)
        self._serial_seconds_left = _SERIAL_SECONDS

    def scores(self, subsets: Sequence[Ints]) -> Floats:
        return self.complete(np.full((len(subsets), len(self.splits)), np.nan), subsets)

    def complete(self, fold_scores: Floats, subsets: Sequence[Ints]) -> Floats:
        """Fill in each NaN of (n_subsets, n_folds) by refitting, and return the means.

        A subset whose score is still undefined gets the lowest of all.
        """
        unknown = np.isnan(fold_scores)
        jobs = (
            (self.groups.columns_of(subsets[subset]), self.splits[fold])
            for subset, fold in np.argwhere(unknown)
        )
        fold_scores[unknown] = self._run(jobs, int(unknown.sum()))
        means = fold_scores.mean(axis=1)
        return np.where(np.isnan(means), -np.inf, means)

    def _run(self, jobs: Iterator[tuple[Ints, Split]], n_fits: int) -> list[float]:
        problem = self.estimator, self._scorer, self.X, self.y
        scores: list[float] = []
        while len(scores) < n_fits and self._serial_seconds_left > 0:
            start = time.perf_counter()
            scores.append(_fit_and_score(*problem, *next(jobs)))
            self._serial_seconds_left -= time.perf_counter() - start
        if len(scores) < n_fits:
            parallel = Parallel(n_jobs=thread_count(self.n_jobs))
            scores += parallel(delayed(_fit_and_score)(*problem, *job) for job in jobs)
        return scores


def _fit_and_score(
    estimator: Any, scorer: Any, X: Any, y: Any, columns: Ints, split: Split
) -> float:
    X = _safe_indexing(X, columns, axis=1)
    fitted = clone(estimator).fit(_safe_indexing(X, split.train), y[split.train])
    return float(scorer(fitted, _safe_indexing(X, split.test), y[split.test]))
