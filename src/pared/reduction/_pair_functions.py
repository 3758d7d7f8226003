"""Kernels and metrics that have no tile of their own, and are left to scikit-learn and SciPy."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS, pairwise_distances
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from pared._maps import LinearMap
from pared._numeric import Bools, Floats, Matrix
from pared._numeric.centering import full_columns
from pared._numeric.pairwise import Between, fill_from, project

EUCLIDEAN_NAMES = ("euclidean", "l2")


@dataclass(frozen=True)
class FunctionMap:
    """As `KernelMap`, for a function or for sparse rows, which a model file cannot hold."""

    between: Between
    rows: Matrix
    placing: LinearMap

    @property
    def n_inputs(self) -> int:
        return int(self.rows.shape[1])

    @property
    def n_outputs(self) -> int:
        return self.placing.n_outputs

    def __call__(self, rows: Matrix) -> Floats:
        fill = fill_from(self.between, self.rows)
        return project(fill, rows.astype(np.float64), self.placing.center, self.placing.axes)

    def leading(self, n_outputs: int) -> Self:
        return replace(self, placing=self.placing.leading(n_outputs))


class Metric:
    """A distance that is the same for any two rows, whichever others they come with."""

    def __init__(self, metric: Any, parameters: dict[str, Any] | None, rows: Floats) -> None:
        self.metric, self.parameters = metric, dict(parameters or {})
        if metric == "seuclidean" and "V" not in self.parameters:
            self.parameters["V"] = rows.var(axis=0, ddof=1)
        if metric == "mahalanobis" and "VI" not in self.parameters:
            self.parameters["VI"] = np.linalg.inv(np.atleast_2d(np.cov(rows.T)))

    def distances(self, queries: Any, rows: Any) -> Floats:
        if self.metric in PAIRWISE_BOOLEAN_FUNCTIONS:
            queries, rows = queries != 0, rows != 0
        # scikit-learn's own Euclidean distances lose their digits to an offset.
        between = (
            cdist
            if self.metric in EUCLIDEAN_NAMES
            else partial(pairwise_distances, metric=self.metric)
        )
        distances: Floats = between(queries, rows, **self.parameters)
        return distances

    def squares(self, queries: Floats, rows: Floats) -> Floats:
        return np.square(self.distances(queries, rows))


def sparse_rbf(rows: csr_array, gamma: float) -> Between:
    """Return an RBF kernel in which the columns that store every row are subtracted directly.

    Only such a column can lie far from zero for its spread. The others may use dot products.
    """
    return partial(_split_rbf, full_columns(rows), gamma)


def _split_rbf(is_full: Bools, gamma: float, queries: Matrix, rows: csr_array) -> Floats:
    queries, squares = csr_array(queries), np.zeros((1, 1))
    if is_full.any():
        squares = cdist(queries[:, is_full].toarray(), rows[:, is_full].toarray(), "sqeuclidean")
        queries, rows = queries[:, ~is_full], rows[:, ~is_full]
    others = -2 * safe_sparse_dot(queries, rows.T, dense_output=True)
    others += row_norms(queries, squared=True)[:, None]
    others += row_norms(rows, squared=True)
    values: Floats = np.exp(-gamma * (squares + np.maximum(others, 0.0, out=others)))
    return values
