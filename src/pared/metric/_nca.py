"""Neighbourhood components analysis (Goldberger, Roweis, Hinton and Salakhutdinov, 2004)."""

from typing import Any, Self

import numpy as np

from pared._estimator import check_number
from pared._numeric import Ints, single_threaded_blas
from pared.metric._base import MetricLearner
from pared.metric._descent import Objective, descend, trace_penalty
from pared.metric._frames import Frame, ScaledColumns, scaled_columns
from pared.metric._soft_neighbors import SoftNeighborLoss

# How sharply the rows pick at first. In few dimensions they are crowded, and need more.
_START_SPREAD = 2.0
_CROWDED_SPREAD = 24.0
_WEIGHING_SPREAD = 1.0
_WEIGHING_ROWS = 2000
_WEIGHING_ITERATIONS = 5
_PLAIN_SHARE = 0.1  # Of each column's weight, so that a first guess drops none for good.


class NCA(MetricLearner):
    """The metric under which a row's soft nearest neighbour is most often of its own class.

    Row i picks row j with a chance in proportion to exp(−distance²). NCA minimises the expected
    number of wrong picks, plus alpha times the trace of M on the scaled columns.

    Parameters
    ----------
    n_components : int, optional
        The rank of the metric, and the number of coordinates. By default the number of columns,
        or of rows if that is less.
    diagonal : bool, default=False
        Learn one weight for each column. `n_components` then keeps the columns that count most.
    alpha : float, default=0.0
        The penalty. Values near 1 can help where rows are few.
    rescale : bool, default=True
        Start from columns divided by their ranges, so that units do not matter. Pass False to
        start from the columns as they are.
    max_iter : int, default=50
    tol : float, default=2e-3
        Stop when an iteration gains less than `tol` times (1 + the objective), on average.
    random_state : optional
        Changes nothing: the fit draws no random numbers.
    verbose : bool, default=False
        Print each iteration's objective to standard error.
    n_jobs : int, optional
        The number of threads; by default every core.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        L, for the raw columns. Its rows are in order of falling variance, unless it is diagonal.
    mahalanobis_matrix_ : ndarray of shape (n_features, n_features)
        M = LᵀL.
    weights_ : ndarray of shape (n_features,)
        The diagonal of M.
    scale_ : ndarray of shape (n_features,)
        What the columns were divided by while learning. Infinite for a constant column.
    objective_ : float
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> NCA(n_components=2).fit(X, y).components_.shape
    (2, 13)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        diagonal: bool = False,
        alpha: float = 0.0,
        rescale: bool = True,
        max_iter: int = 50,
        tol: float = 2e-3,
        random_state: Any = None,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.diagonal = diagonal
        self.alpha = alpha
        self.rescale = rescale
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the metric from rows, (n_samples, n_features), and class labels, (n_samples,)."""
        rows = self._checked_rows(X)
        labels, rank = self._checked_labels(y, rows), self._checked_rank(self.n_components)
        penalty = trace_penalty(check_number(self.alpha, "alpha"))
        order = np.argsort(labels, kind="stable")  # Rows of a class share most of their neighbours.
        columns, labels = scaled_columns(rows[order], self.rescale), labels[order]
        with single_threaded_blas():
            if self.rescale and not self.diagonal:
                columns = _weighed(columns, labels, self.n_jobs)
            frame = Frame(columns.values, self.diagonal)
            objective = Objective(frame.rows, SoftNeighborLoss(labels, self.n_jobs), penalty)
            spread = _START_SPREAD + _CROWDED_SPREAD / (rank or frame.width)
            descent = self._descend(objective, frame.start(labels, rank, spread))
            self._keep(columns, frame.for_columns(descent.factor), rank)
        return self


def _weighed(columns: ScaledColumns, labels: Ints, n_jobs: int | None) -> ScaledColumns:
    """Rescale by a rough diagonal metric, which plays down the noise that a full one would fit."""
    some = np.unique(np.arange(_WEIGHING_ROWS) * len(labels) // _WEIGHING_ROWS)
    frame = Frame(columns.values[some], diagonal=True)
    objective = Objective(frame.rows, SoftNeighborLoss(labels[some], n_jobs))
    start = frame.start(labels[some], None, _WEIGHING_SPREAD)
    weights = descend(objective, start, _WEIGHING_ITERATIONS, tol=0).factor ** 2
    factors = np.sqrt(_PLAIN_SHARE + (1 - _PLAIN_SHARE) * weights / weights.mean())
    scale = columns.scale.copy()
    scale[np.isfinite(scale)] /= factors
    return ScaledColumns(columns.values * factors, columns.center, scale)
