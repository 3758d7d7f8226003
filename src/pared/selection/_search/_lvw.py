"""The Las Vegas wrapper (Liu and Setiono, 1996)."""

import math
from contextlib import closing
from typing import Any, NamedTuple, Self

import numpy as np

from pared._estimator import check_count, random_generator
from pared._numeric import Ints
from pared.selection._judges import Judge
from pared.selection._search._base import Search

_MAX_BATCH = 128


class Trial(NamedTuple):
    """A subset that `LVW` drew, its score, and whether it became the best so far."""

    columns: Ints
    score: float
    kept: bool


class LVW(Search):
    """Draws random subsets and keeps the best, until many in a row have failed.

    A subset is kept if it scores higher than the best so far, or the same with fewer columns.
    Scores within a billionth of their scale are the same. Each size is equally likely to be drawn,
    and so is each subset of that size. One that is drawn again is not scored again.

    Parameters
    ----------
    estimator : estimator, pipeline or None
        As in `SubsetSearch`.
    patience : int, default=100
        The number of failures in a row that ends the search.
    cv : int, splitter or iterable of (train, test), default=5
        As in `SubsetSearch`.
    random_state : int, RandomState or Generator, optional
    max_trials : int, optional
        The most subsets to draw.
    max_features : int, optional
        The largest subset to draw, in which a group counts once and fixed columns count too.
    scoring, fixed_features, feature_groups, categorical_features, task, n_jobs
        As in `SubsetSearch`.
    verbose : bool, default=False
        Report the best score so far on standard error.

    Attributes
    ----------
    support_, score_, n_features_to_select_
        As in `SubsetSearch`.
    history_ : list of (columns, score, kept)
        Every trial.
    n_trials_ : int

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X = np.random.default_rng(0).normal(size=(50, 6))
    >>> LVW(LinearRegression(), random_state=0).fit(X, X[:, 1] - X[:, 4]).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        estimator: Any,
        patience: int = 100,
        cv: Any = 5,
        random_state: Any = None,
        *,
        max_trials: int | None = None,
        max_features: int | None = None,
        scoring: Any = None,
        fixed_features: Any = None,
        feature_groups: Any = None,
        categorical_features: Any = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.patience = patience
        self.cv = cv
        self.random_state = random_state
        self.max_trials = max_trials
        self.max_features = max_features
        self.scoring = scoring
        self.fixed_features = fixed_features
        self.feature_groups = feature_groups
        self.categorical_features = categorical_features
        self.task = task
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search the columns of X, (n_samples, n_features). `groups` labels the rows for `cv`."""
        patience = check_count(self.patience, "patience")
        cap = math.inf if self.max_trials is None else check_count(self.max_trials, "max_trials")
        judge, fixed = self._prepare(X, y, groups)
        largest = judge.groups.n_groups
        if self.max_features is not None:
            at_least = max(len(fixed), 1)
            largest = min(
                largest, check_count(self.max_features, "max_features", at_least=at_least)
            )

        search = _RandomSearch(judge, fixed, largest, random_generator(self.random_state))
        with closing(judge):
            # So many more trials are certain to follow, and can be scored together.
            while n_due := min(patience - search.n_failures, cap - len(search.history), _MAX_BATCH):
                search.run_trials(int(n_due))
                n_columns = len(judge.groups.columns_of(search.subset))
                self._report(f"Best of {len(search.history)}", n_columns, search.score)
        self._keep(judge, search.subset, search.score)
        self.history_, self.n_trials_ = search.history, len(search.history)
        return self


class _RandomSearch:
    def __init__(
        self, judge: Judge, fixed: Ints, largest: int, random: np.random.Generator
    ) -> None:
        self._judge, self._fixed, self._largest, self._random = judge, fixed, largest, random
        self.subset, self.score = np.arange(judge.groups.n_groups), -math.inf
        self._free = np.setdiff1d(self.subset, fixed)
        self._scores: dict[bytes, float] = {}
        self.history: list[Trial] = []
        self.n_failures = 0

    def run_trials(self, n_trials: int) -> None:
        subsets = [self._draw() for _ in range(n_trials)]
        new = {key: subset for subset in subsets if (key := subset.tobytes()) not in self._scores}
        self._scores.update(zip(new, self._judge.scores(list(new.values())).tolist(), strict=True))
        for subset in subsets:
            score = self._scores[subset.tobytes()]
            kept = self._judge.beats(score, self.score) or (
                len(subset) < len(self.subset) and not self._judge.beats(self.score, score)
            )
            if kept:
                self.subset, self.score = subset, score
            self.n_failures = 0 if kept else self.n_failures + 1
            self.history.append(Trial(self._judge.groups.columns_of(subset), score, kept))

    def _draw(self) -> Ints:
        size = self._random.integers(max(len(self._fixed), 1), self._largest, endpoint=True)
        drawn = self._random.choice(self._free, size - len(self._fixed), replace=False)
        return np.sort(np.concatenate([self._fixed, drawn]))
