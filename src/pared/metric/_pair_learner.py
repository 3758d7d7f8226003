"""The base of the learners that fit to must-link and cannot-link pairs."""

from typing import Any, Self

from pared._estimator import check_count
from pared._numeric import Floats, single_threaded_blas
from pared.metric._base import MetricLearner
from pared.metric._descent import Objective
from pared.metric._frames import Frame, scaled_columns
from pared.metric._links import Links, checked_pairs, local_pairs


class PairLearner(MetricLearner):
    """Descends from the identity on the objective that a subclass makes of the links."""

    n_neighbors: int

    def fit(self, X: Any, y: Any = None, *, must_link: Any = None, cannot_link: Any = None) -> Self:
        """Learn the metric, from labels or from pairs.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
        y : array of shape (n_samples,), optional
            Class labels. Each row is linked to its nearest in its class, and in the others.
        must_link, cannot_link : arrays of shape (n_pairs, 2), optional
            In place of y: the indices of rows that should be near, and far.
        """
        rows, k = self._checked_rows(X), check_count(self.n_neighbors, "n_neighbors")
        if must_link is None and cannot_link is None:
            labels, columns = self._checked_labels(y, rows), scaled_columns(rows, self.rescale)
            must, cannot = local_pairs(columns.values, labels, k, self.n_jobs)
        elif y is None:
            must = checked_pairs(must_link, "must_link", len(rows))
            cannot = checked_pairs(cannot_link, "cannot_link", len(rows))
            columns = scaled_columns(rows, self.rescale)
        else:
            raise ValueError("Pass either y or pairs, not both.")
        links = Links.between(columns.values, must, cannot)
        with single_threaded_blas():
            frame = Frame(columns.values, self.diagonal)
            descent = self._descend(self._objective(frame.rows, links), frame.identity())
            self._keep(columns, frame.for_columns(descent.factor))
        return self

    def _objective(self, rows: Floats, links: Links) -> Objective:
        raise NotImplementedError
