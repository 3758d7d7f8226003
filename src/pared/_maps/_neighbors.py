"""A fitted neighbours model, and the votes and means that it takes."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pared._maps._record import Record
from pared._numeric import Floats, Ints, Matrix
from pared._numeric.search import METRICS, NeighborIndex

# A file holds dense rows, and msgspec cannot decode a union of two kinds of array.
if TYPE_CHECKING:
    _Rows: TypeAlias = Matrix
else:
    _Rows = NDArray[Any]


class NeighborsLearner(Record, frozen=True, tag="neighbors"):
    """Predicts the vote or the mean of a row's nearest neighbours. The lowest class wins a tie."""

    rows: _Rows  # (n_rows, n_inputs)
    targets: NDArray[Any]  # (n_rows,): class codes, or numbers.
    n_classes: int  # 0 for numbers.
    n_neighbors: int
    weights: Literal["uniform", "distance"] = "uniform"
    metric: str = "euclidean"
    class_weights: Floats | None = None  # Multiplies each class's votes.

    def __post_init__(self) -> None:
        self.check_array("rows", np.floating, None, None)
        n_rows = self.rows.shape[0]
        self.check_array("targets", np.integer if self.n_classes else np.number, n_rows)
        if self.n_classes:
            self.check_indices("targets", self.n_classes)
        if self.class_weights is not None:
            self.check_array("class_weights", np.float64, self.n_classes)
        if not 1 <= self.n_neighbors <= n_rows:
            raise ValueError(f"NeighborsLearner.n_neighbors is not within 1 to {n_rows}")
        if self.metric not in METRICS:
            raise ValueError(f"NeighborsLearner.metric is not one of {', '.join(METRICS)}")

    @property
    def n_inputs(self) -> int:
        return int(self.rows.shape[1])

    @cached_property
    def index(self) -> NeighborIndex:
        return NeighborIndex(self.rows, self.metric)

    def predict(self, rows: Matrix, n_jobs: int | None = None) -> Floats | Ints:
        """Return a class code or a number for each row."""
        return self.combine(*self.index.nearest(rows, self.n_neighbors, n_jobs))

    def combine(self, distances: Floats, indices: Ints) -> Floats | Ints:
        """Predict from neighbours already found, (n, k), whatever k is."""
        weights = inverse_distances(distances) if self.weights == "distance" else None
        if not self.n_classes:
            return self.means(indices, weights)
        return self.votes(indices, weights).argmax(axis=1)

    def means(self, indices: Ints, weights: Floats | None) -> Floats:
        """Return the weighted mean of each query's neighbours."""
        return np.asarray(np.average(self.targets[indices], axis=1, weights=weights), np.float64)

    def votes(self, indices: Ints, weights: Floats | None) -> Floats:
        """Return the weight of each class among each query's neighbours, (n, n_classes)."""
        n_cells = len(indices) * self.n_classes
        cells = self.targets[indices] + np.arange(0, n_cells, self.n_classes)[:, None]
        votes = np.bincount(cells.ravel(), None if weights is None else weights.ravel(), n_cells)
        factors = 1.0 if self.class_weights is None else self.class_weights
        return votes.reshape(-1, self.n_classes) * factors


def inverse_distances(distances: Floats) -> Floats:
    """Weigh neighbours by 1 / distance, relative to the nearest so that no unit overflows.

    Where some neighbours are at distance 0, they alone count.
    """
    nearest = distances[:, :1]
    return np.divide(nearest, distances, out=np.ones(distances.shape), where=distances != nearest)
