"""Information-theoretic metric learning (Davis, Kulis, Jain, Sra and Dhillon, 2007)."""

from typing import Any

import numpy as np

from pared._estimator import check_number
from pared._numeric import Floats
from pared.metric._descent import Objective, logdet_penalty
from pared.metric._links import Links
from pared.metric._pair_learner import PairLearner

_NEAREST_BOUND = 0.01  # Of the median. Near copies must not set the bound for all the others.


class ITML(PairLearner):
    """The metric nearest to the plain one that keeps must-links short and cannot-links long.

    It minimises tr M − log det M − d + gamma · Σ (r − log r − 1) on the scaled columns. The sum is
    over the pairs on the wrong side of their bound, and r is the squared distance over that bound.

    Parameters
    ----------
    gamma : float, default=1.0
        The weight of the pairs. Less keeps the metric nearer to the plain one.
    n_neighbors : int, default=3
        With labels, the number of links of each kind for each row.
    max_iter : int, default=300
    tol : float, default=1e-4
    diagonal, rescale, random_state, verbose, n_jobs
        As for `NCA`.

    Attributes
    ----------
    bounds_ : ndarray of shape (2,)
        The squared distances that must-links should stay under, and cannot-links over: the 5th
        and the 95th percentile of the pairs' before learning.
    components_, mahalanobis_matrix_, weights_, and the other attributes of `NCA`

    Examples
    --------
    >>> X = np.array([[0, 0], [0, 5], [1, 1], [1, 6]])
    >>> itml = ITML().fit(X, must_link=[[0, 1], [2, 3]], cannot_link=[[0, 2], [1, 3]])
    >>> together, apart = itml.pair_distances(X[[0, 0]], X[[1, 2]])
    >>> bool(together < apart)
    True
    """

    def __init__(
        self,
        *,
        gamma: float = 1.0,
        n_neighbors: int = 3,
        diagonal: bool = False,
        rescale: bool = True,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.diagonal = diagonal
        self.rescale = rescale
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    def _objective(self, rows: Floats, links: Links) -> Objective:
        """With the paper's slack variables solved for, the problem is smooth and unconstrained."""
        gamma, pairs = check_number(self.gamma, "gamma", strictly=True), links.pairs
        near, median, far = np.percentile(pairs.squared_lengths(rows), [5, 50, 95])
        self.bounds_ = np.array([max(near, _NEAREST_BOUND * median), far])
        must = np.arange(len(pairs)) < links.n_must
        bounds = np.where(must, *self.bounds_)

        def loss(points: Floats) -> tuple[float, Floats]:
            ratios = pairs.squared_lengths(points) / bounds
            ratios[(ratios < 1) == must] = 1
            gradient = pairs.gradient(points, gamma * (1 - 1 / ratios) / bounds)
            return gamma * float(np.sum(ratios - np.log(ratios) - 1)), gradient

        curvatures = 1 + pairs.spreads(rows, gamma * must / bounds)
        return Objective(rows, loss, logdet_penalty(1), curvatures)
