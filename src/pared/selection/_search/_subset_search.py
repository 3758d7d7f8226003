"""Forward, backward and bidirectional selection."""

from contextlib import closing
from typing import Any, Self

from pared._estimator import check_choice
from pared.selection._search._base import Search
from pared.selection._search._greedy import GreedySearch
from pared.selection._selector import columns_wanted


class SubsetSearch(Search):
    """Adds the best column each round, drops the least useful, or does both.

    Scores within a billionth of their scale are equal. Of equal steps, the one that moves the
    earliest column is taken. At least one column is always kept.

    Parameters
    ----------
    estimator : estimator or pipeline, optional
        Subsets are judged by its cross-validated score. With None they are judged by their
        information gain, less what chance would earn.
    direction : {"forward", "backward", "bidirectional"}, default="forward"
        "bidirectional" grows one subset and shrinks another in turn, and never drops what it has
        added nor adds what it has dropped. The first to reach the size wins, or else the better.
    n_features_to_select : int or float, optional
        A count or a share, in which a group counts once and fixed columns count too. With None,
        adding stops when it no longer helps, and dropping stops when it would hurt.
    cv : int, splitter or iterable of (train, test), default=5
        Given `groups`, a number of folds keeps each group of rows in one fold.
    scoring : str or callable, optional
        As in `cross_val_score`; by default the estimator's `score`.
    fixed_features : list of places or of names, or a mask, optional
        Columns that must stay, each with the rest of its group.
    feature_groups : lists of columns, or a label for each column, optional
        Columns that go together, such as one category's encoded columns.
    categorical_features, task
        For information gain, as in `information_gain`.
    n_jobs : int, optional
        The number of threads, or of processes that refit; by default every core. Under joblib's
        Dask backend, the cluster refits.
    verbose : bool, default=False
        Report each round on standard error.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        The mask of the chosen columns.
    score_ : float
        Their score. It was used to choose them, so it flatters them.
    n_features_to_select_ : int
        The number of chosen groups.
    order_ : ndarray of shape (n_ranked,)
        Columns, best first: the fixed ones, those added in the order of entry and then, unless the
        search was forward, those left and those dropped, the last to go first.
    history_ : list of (action, moved, columns, score)
        For each round, "add" or "drop", the columns moved, the subset that this left and its score.
        A subset to start from is recorded as "start".

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True)
    >>> search = SubsetSearch(LinearRegression(), n_features_to_select=3).fit(X, y)
    >>> search.order_, [round(step.score, 2) for step in search.history_]
    (array([2, 8, 3]), [0.32, 0.44, 0.46])
    """

    def __init__(
        self,
        estimator: Any = None,
        direction: str = "forward",
        n_features_to_select: float | None = None,
        cv: Any = 5,
        *,
        scoring: Any = None,
        fixed_features: Any = None,
        feature_groups: Any = None,
        categorical_features: Any = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.direction = direction
        self.n_features_to_select = n_features_to_select
        self.cv = cv
        self.scoring = scoring
        self.fixed_features = fixed_features
        self.feature_groups = feature_groups
        self.categorical_features = categorical_features
        self.task = task
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search the columns of X, (n_samples, n_features). `groups` labels the rows for `cv`."""
        check_choice(self.direction, "direction", ("forward", "backward", "bidirectional"))
        judge, fixed = self._prepare(X, y, groups)
        size = columns_wanted(self.n_features_to_select, judge.groups.n_groups)
        if size is not None and size < len(fixed):
            raise ValueError(
                f"n_features_to_select asks for {size}, but {len(fixed)} are fixed. "
                "It counts the fixed ones too."
            )
        with closing(judge):
            search = GreedySearch(judge, fixed, self.direction, size)
            for step in search.rounds():
                self._report(f"{step.action.title()} {step.moved}", len(step.columns), step.score)
        self._keep(judge, *search.result())
        self.history_ = search.history
        self.order_ = judge.groups.take(search.order()).columns
        return self
