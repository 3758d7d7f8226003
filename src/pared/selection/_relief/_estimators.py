"""The estimators of the Relief family."""

from typing import Any, Self

import numpy as np
from sklearn.utils import ClassifierTags

from pared._estimator import check_choice, check_count, random_generator, validate_columns
from pared._numeric import Ints, thread_count
from pared.selection._features import Features, read_features
from pared.selection._relief._weights import Form, relief_weights
from pared.selection._selector import Cutoff, Selector
from pared.selection._target import Target, read_target


class _ReliefSelector(Selector):
    n_features_to_select: int | float | None
    threshold: float | None
    categorical_features: Any
    n_samples: int | None
    random_state: Any
    n_jobs: int | None

    def _read(self, X: Any, y: Any, task: str) -> tuple[Features, Target]:
        features = read_features(X, self.categorical_features)
        validate_columns(self, X, reset=True)
        return features, read_target(y, features.values.shape[0], task)

    def _weigh(self, features: Features, target: Target, form: Form) -> Self:
        n_rows, n_columns = features.values.shape
        cutoff = Cutoff(self.n_features_to_select, self.threshold, n_columns)
        scored = self._rows_to_score(n_rows)
        n_threads = thread_count(self.n_jobs)
        self.feature_importances_ = relief_weights(features, target, form, scored, n_threads)
        self.is_categorical_ = features.categorical
        self.map_ = cutoff(self.feature_importances_)
        return self

    def _rows_to_score(self, n_rows: int) -> Ints:
        if self.n_samples is None or check_count(self.n_samples, "n_samples") >= n_rows:
            return np.arange(n_rows)
        generator = random_generator(self.random_state)
        return np.sort(generator.choice(n_rows, self.n_samples, replace=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


class ReliefF(_ReliefSelector):
    """Weigh each column by how well it tells near rows of different classes apart.

    A column gains where a row differs from its nearest rows in other classes, and loses where it
    differs from the nearest in its own. So it finds columns that matter only together. The
    defaults are Kononenko's form, as in Weka; a numeric target gets RReliefF. Numbers are scaled
    by their range, distances are Manhattan, and rows that tie for the last place share it.

    Parameters
    ----------
    n_features_to_select : int, float or None, default=None
        How many of the best columns to keep, or what share of them. With neither this nor
        `threshold`, those of positive weight are kept, and at least one.
    n_neighbors : int, default=10
        The number of neighbours in each class. A smaller class gives all its rows.
    threshold : float or None, default=None
        Keep only columns of at least this weight.
    diff : {"absolute", "squared"}, default="absolute"
        How differences enter the weights. It does not change who the neighbours are.
    miss_weights : {"normalized", "share"}, default="normalized"
        Misses in class l count for p_l / (1 − p_own), or for p_l.
    categorical_features : "all", array-like or None, default=None
        Columns whose numbers stand for categories: a mask, places or names. Text columns and a
        frame's categorical columns need no mention.
    task : {"auto", "classification", "regression"}, default="auto"
        Under "auto", text, a categorical type and any two values are classes. So are whole numbers
        that each occur twice on average, if there are at most 32 or they count up from 0 or 1 with
        few gaps.
    n_samples : int or None, default=None
        Score only this many rows, drawn at random. Their neighbours still come from all rows.
    random_state : int, RandomState, Generator or None, default=None
        Seeds that draw.
    n_jobs : int or None, default=None
        The number of threads; None is every core. It changes no result.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The weights, from −1 to 1.
    task_ : {"classification", "regression"}
        How y was understood.
    is_categorical_ : ndarray of shape (n_features,)
        Which columns were taken as categories.
    map_ : ColumnSubset
        The columns kept.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 8))
    >>> y = X[:, 2] * X[:, 5] > 0  # Neither column says anything alone.
    >>> ReliefF(2).fit(X, y).get_support(indices=True)
    array([2, 5])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        n_neighbors: int = 10,
        *,
        threshold: float | None = None,
        diff: str = "absolute",
        miss_weights: str = "normalized",
        categorical_features: Any = None,
        task: str = "auto",
        n_samples: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.threshold = threshold
        self.diff = diff
        self.miss_weights = miss_weights
        self.categorical_features = categorical_features
        self.task = task
        self.n_samples = n_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the columns, and choose among them.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_rows, n_features)
            Numbers, categories or text. NaN and None are missing cells.
        y : array-like of shape (n_rows,)
            Classes or numbers.
        """
        check_choice(self.diff, "diff", ("absolute", "squared"))
        check_choice(self.miss_weights, "miss_weights", ("normalized", "share"))
        form = Form(
            n_neighbors=check_count(self.n_neighbors, "n_neighbors"),
            squared=self.diff == "squared",
            by_share=self.miss_weights == "share",
        )
        features, target = self._read(X, y, self.task)
        self.task_ = target.task
        return self._weigh(features, target, form)


class Relief(_ReliefSelector):
    """Weigh each column by each row's nearest hit and nearest miss, for two classes.

    A weight is the mean over the rows of diff(row, miss)² − diff(row, hit)² (Kira and Rendell
    1992). This is `ReliefF(n_neighbors=1, diff="squared")`.

    Parameters
    ----------
    n_features_to_select, threshold, categorical_features, n_samples, random_state, n_jobs
        As in `ReliefF`.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The weights, from −1 to 1.
    is_categorical_, map_
        As in `ReliefF`.

    Examples
    --------
    >>> Relief().fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["a", "a", "b", "b"]).feature_importances_
    array([ 1., -1.])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        *,
        threshold: float | None = None,
        categorical_features: Any = None,
        n_samples: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.threshold = threshold
        self.categorical_features = categorical_features
        self.n_samples = n_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the columns, and choose among them.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_rows, n_features)
            Numbers, categories or text. NaN and None are missing cells.
        y : array-like of shape (n_rows,)
            Two classes.
        """
        features, target = self._read(X, y, "classification")
        if (n_classes := target.values.max() + 1) > 2:
            raise ValueError(
                f"Relief is for two classes, and y has {n_classes} distinct values. Use ReliefF."
            )
        return self._weigh(features, target, Form(n_neighbors=1, squared=True, by_share=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
