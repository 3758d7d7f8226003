"""The judge that fits the estimator anew for each subset and fold. It defines the right score."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from pared._estimator import Held, Split, dask_client, held_by_workers, plain_numbers
from pared._numeric import Floats, Ints, thread_count
from pared.selection._column_groups import ColumnGroups
from pared.selection._judges._judge import Judge
from pared.selection._judges._scoring import score_unit

# Starting worker processes takes about as long as this, so shorter searches go without.
_SERIAL_SECONDS = 1.5


@dataclass(frozen=True)
class _Task:
    """What every fit of a search needs."""

    estimator: Any
    scorer: Any
    X: Any
    y: Any

    def score(self, columns: Ints, split: Split) -> float:
        X = _safe_indexing(self.X, columns, axis=1)
        fitted = clone(self.estimator).fit(_safe_indexing(X, split.train), self.y[split.train])
        return float(self.scorer(fitted, _safe_indexing(X, split.test), self.y[split.test]))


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
        scorer = check_scoring(estimator, scoring)
        if not callable(scoring) and _is_stock(estimator):
            # scikit-learn's checks of a frame, and of the labels, each take as long as a small fit.
            X = X if (numbers := plain_numbers(X)) is None else numbers
            by_default = scoring is None and type(estimator).score is ClassifierMixin.score
            if is_classifier(estimator) and y.ndim == 1 and (by_default or scoring == "accuracy"):
                scorer = _accuracy
        self.estimator, self.X, self.y, self.scoring = estimator, X, y, scoring
        self.splits, self.groups, self.n_jobs = splits, groups, n_jobs
        self._task = _Task(estimator, scorer, X, y)
        self.unit = score_unit(estimator, scoring, X, y)
        self._serial_seconds_left = _SERIAL_SECONDS
        self._on_close = contextlib.ExitStack()

    def scores(self, subsets: Sequence[Ints]) -> Floats:
        return self.complete(np.full((len(subsets), len(self.splits)), np.nan), subsets)

    def complete(self, fold_scores: Floats, subsets: Sequence[Ints]) -> Floats:
        """Fill in each NaN of (n_subsets, n_folds) by refitting, and return the means.

        A subset whose score is still undefined gets the lowest of all.
        """
        unknown = np.isnan(fold_scores)
        if unknown.any():
            fits = [(subsets[subset], int(fold)) for subset, fold in np.argwhere(unknown)]
            fold_scores[unknown] = self._on_cluster(fits) if dask_client() else self._here(fits)
        means = fold_scores.mean(axis=1)
        return np.where(np.isnan(means), -np.inf, means)

    def close(self) -> None:
        self._on_close.close()

    def _here(self, fits: list[tuple[Ints, int]]) -> list[float]:
        jobs = ((self.groups.columns_of(subset), self.splits[fold]) for subset, fold in fits)
        scores: list[float] = []
        while len(scores) < len(fits) and self._serial_seconds_left > 0:
            start = time.perf_counter()
            # The first fit has checked the parameters.
            with config_context(
                skip_parameter_validation=self._serial_seconds_left < _SERIAL_SECONDS
            ):
                scores.append(self._task.score(*next(jobs)))
            self._serial_seconds_left -= time.perf_counter() - start
        if len(scores) < len(fits):
            scores += self._in_parallel(delayed(self._task.score)(*job) for job in jobs)
        return scores

    def _on_cluster(self, fits: list[tuple[Ints, int]]) -> list[float]:
        # As an argument of its own, each array of columns would be scattered.
        jobs = ((self.groups.columns_of(subset), fold) for subset, fold in fits)
        held = self._held
        return self._in_parallel(delayed(_score_on_worker)(held, job) for job in jobs)

    @cached_property
    def _held(self) -> Held[tuple[_Task, list[Split]]]:
        holding = held_by_workers(dask_client(), (self._task, self.splits))
        return self._on_close.enter_context(holding)

    def _in_parallel(self, calls: Iterable[Any]) -> list[float]:
        return list(Parallel(n_jobs=thread_count(self.n_jobs))(calls))


def _is_stock(part: Any) -> bool:
    """Say whether an estimator is scikit-learn's or ours, with no room for names in a parameter."""
    if isinstance(part, Pipeline):
        inner = [step for _, step in part.steps]
    elif isinstance(part, BaseEstimator):
        inner = list(part.get_params(deep=False).values())
    else:
        return part is None or isinstance(part, str | Real)
    return type(part).__module__.startswith(("sklearn.", "pared.")) and all(map(_is_stock, inner))


def _accuracy(fitted: Any, X: Any, y: Any) -> Any:
    return np.mean(fitted.predict(X) == y)


def _score_on_worker(held: Held[tuple[_Task, list[Split]]], job: tuple[Ints, int]) -> float:
    (task, splits), (columns, fold) = held.value, job
    return task.score(columns, splits[fold])
