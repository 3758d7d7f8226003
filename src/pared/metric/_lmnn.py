"""Large margin nearest neighbours (Weinberger and Saul, 2009)."""

from typing import Any, Self

import numpy as np

from pared._estimator import check_count, check_number
from pared._numeric import single_threaded_blas
from pared.metric._base import MetricLearner
from pared.metric._descent import Objective
from pared.metric._frames import Frame, scaled_columns
from pared.metric._links import nearest_of_own_class
from pared.metric._margins import MarginLoss

_START_SPREAD = 1.0
_FLATTEST = 1.0  # Along some axes no row may differ from its targets.


class LMNN(MetricLearner):
    """The metric that keeps other classes a margin beyond each row's nearest of its own class.

    Those nearest, the targets, are chosen once, on the scaled columns. With d the squared distance,
    it minimises Σᵢⱼ (pull · dᵢⱼ + Σₗ max(0, 1 + dᵢⱼ − dᵢₗ)) over each row i, its targets j, and
    the rows l of other classes.

    Parameters
    ----------
    n_neighbors : int, default=3
        The number of targets for each row. A row of a small class has fewer.
    pull : float, default=1.0
        The weight of drawing targets near, against that of pushing other classes away.
    max_iter : int, default=200
    tol : float, default=1e-3
    n_components, diagonal, rescale, random_state, verbose, n_jobs
        As for `NCA`.

    Attributes
    ----------
    components_, mahalanobis_matrix_, weights_, and the other attributes of `NCA`

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> LMNN(n_components=2).fit(X, y).transform(X).shape
    (178, 2)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 3,
        pull: float = 1.0,
        diagonal: bool = False,
        rescale: bool = True,
        max_iter: int = 200,
        tol: float = 1e-3,
        random_state: Any = None,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.pull = pull
        self.diagonal = diagonal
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
        k, pull = check_count(self.n_neighbors, "n_neighbors"), check_number(self.pull, "pull")
        order = np.argsort(labels, kind="stable")  # Rows of a class share most of their impostors.
        columns, labels = scaled_columns(rows[order], self.rescale), labels[order]
        targets = nearest_of_own_class(columns.values, labels, k, self.n_jobs)
        loss = MarginLoss(labels, targets, pull, self.n_jobs)
        with single_threaded_blas():
            frame = Frame(columns.values, self.diagonal)
            curvatures = _FLATTEST + loss.pairs.spreads(frame.rows, np.ones(len(loss.pairs)))
            objective = Objective(frame.rows, loss, curvatures=curvatures)
            descent = self._descend(objective, frame.start(labels, rank, _START_SPREAD))
            self._keep(columns, frame.for_columns(descent.factor), rank)
        return self
