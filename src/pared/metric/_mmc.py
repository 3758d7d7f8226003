"""The Mahalanobis metric for clustering (Xing, Ng, Jordan and Russell, 2002)."""

from typing import Any

import numpy as np

from pared._estimator import check_number
from pared._numeric import Floats
from pared.metric._descent import Objective, logdet_penalty
from pared.metric._links import Links
from pared.metric._pair_learner import PairLearner

_FLATTEST = 1e-6  # Of the mean curvature: along some axes no must-link may differ.


class MMC(PairLearner):
    """The metric that sets cannot-links farthest apart, for a given spread of the must-links.

    With S the must-links' mean squared distance and D the cannot-links' mean distance, each over
    its value before learning, it minimises S − 1 − 2 log D + alpha · (tr M − log det M − d) / d.

    Parameters
    ----------
    alpha : float, default=0.5
        How strongly the metric is held to the plain one. With 0 the problem is the paper's, whose
        answer keeps few directions and makes a poor metric for neighbours.
    n_neighbors : int, default=3
        With labels, the number of links of each kind for each row.
    max_iter : int, default=300
    tol : float, default=1e-5
    diagonal, rescale, random_state, verbose, n_jobs
        As for `NCA`.

    Attributes
    ----------
    components_, mahalanobis_matrix_, weights_, and the other attributes of `NCA`

    Examples
    --------
    >>> X = np.array([[0, 0], [0, 5], [1, 1], [1, 6]])
    >>> mmc = MMC().fit(X, must_link=[[0, 1], [2, 3]], cannot_link=[[0, 2], [1, 3]])
    >>> together, apart = mmc.pair_distances(X[[0, 0]], X[[1, 2]])
    >>> bool(together < apart)
    True
    """

    def __init__(
        self,
        *,
        alpha: float = 0.5,
        n_neighbors: int = 3,
        diagonal: bool = False,
        rescale: bool = True,
        max_iter: int = 300,
        tol: float = 1e-5,
        random_state: Any = None,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.n_neighbors = n_neighbors
        self.diagonal = diagonal
        self.rescale = rescale
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    def _objective(self, rows: Floats, links: Links) -> Objective:
        """Scaling M trades S against D, so the minimum is the paper's constrained one, scaled."""
        alpha, (pairs, n_must) = check_number(self.alpha, "alpha"), links
        if n_must == len(pairs):
            raise ValueError(
                "MMC has no usable cannot-link pairs: none joins two rows that differ."
            )
        if n_must == 0 and alpha == 0:
            raise ValueError("MMC has no usable must-link pairs, which it needs with alpha=0.")
        before = pairs.squared_lengths(rows)
        pull = np.zeros(len(pairs))
        pull[:n_must] = 1 / before[:n_must].sum() if n_must else 0
        apart_before = np.sqrt(before[n_must:]).sum()

        def loss(points: Floats) -> tuple[float, Floats]:
            lengths = pairs.squared_lengths(points)
            distances = np.sqrt(lengths[n_must:])
            apart, weights = distances.sum(), pull.copy()
            np.divide(-1 / apart, distances, out=weights[n_must:], where=distances > 0)
            value = pull @ (lengths - before) - 2 * np.log(apart / apart_before)
            return float(value), pairs.gradient(points, weights)

        hold = alpha / rows.shape[1]
        curvatures = max(alpha, _FLATTEST) / rows.shape[1] + pairs.spreads(rows, pull)
        return Objective(rows, loss, logdet_penalty(hold) if alpha else None, curvatures)
