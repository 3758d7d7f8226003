"""A fitted neighbours model, and the votes and means that it takes."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._maps._record import Record
from pared._numeric import Floats, Ints, Matrix, StoredRows, kernel
from pared._numeric.search import METRICS, Neighborhoods, NeighborIndex


class NeighborsLearner(Record, frozen=True, tag="neighbors"):
    """Predicts the vote or the mean of a row's nearest neighbours. The lowest class wins a tie."""

    rows: StoredRows  # (n_rows, n_inputs)
    targets: NDArray[Any]  # (n_rows,): class codes, or numbers.
    n_classes: int  # 0 for numbers.
    n_neighbors: int
    weights: str = "uniform"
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
        if self.weights not in ("uniform", "distance"):
            raise ValueError("NeighborsLearner.weights is neither uniform nor distance")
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
        found = Neighborhoods.of_nearest(distances, indices)
        return self.decide(found, weigh(found, self.weights))

    def decide(self, found: Neighborhoods, weights: Floats) -> NDArray[Any]:
        """Predict from neighbourhoods of any size, given a weight for each neighbour."""
        return self._decide(found, weights, self.targets[found.indices])

    def poll(self, distances: Floats, targets: NDArray[Any]) -> NDArray[Any]:
        """Predict from the targets, (n, k), of neighbours that need not be among `rows`."""
        found = Neighborhoods.of_nearest(distances, np.zeros(distances.shape, np.int64))
        return self._decide(found, weigh(found, self.weights), targets.ravel())

    def votes(self, found: Neighborhoods, weights: Floats) -> Floats:
        """Return the weight of each class in each neighbourhood, (n, n_classes)."""
        votes = np.empty((found.n_queries, self.n_classes))
        self._count(found, weights, self.targets[found.indices], votes)
        return votes

    def _decide(self, found: Neighborhoods, weights: Floats, targets: NDArray[Any]) -> NDArray[Any]:
        if self.n_classes:
            return self._count(found, weights, targets, np.empty((1, self.n_classes)))
        return found.sums(weights * targets) / found.sums(weights)

    def _count(
        self, found: Neighborhoods, weights: Floats, targets: NDArray[Any], votes: Floats
    ) -> Ints:
        codes = targets.astype(np.int64, copy=False)
        factors = np.ones(self.n_classes) * (
            1 if self.class_weights is None else self.class_weights
        )
        winners = np.empty(found.n_queries, np.int64)
        _count_votes(found.indptr, codes, weights, factors, votes, winners)
        return winners


def weigh(found: Neighborhoods, scheme: str | None) -> Floats:
    """Return a weight for each neighbour: 1, or under "distance" 1 / distance.

    That is taken relative to the nearest neighbour, so that no unit overflows, and neighbours
    at distance 0 alone count where there are any.
    """
    weights = np.ones(len(found.distances))
    if scheme == "distance":
        nearest = found.distances[found.spread(found.indptr[:-1])]
        np.divide(nearest, found.distances, out=weights, where=found.distances != nearest)
    return weights


@kernel
def _count_votes(
    indptr: Ints, codes: Ints, weights: Floats, factors: Floats, votes: Floats, winners: Ints
) -> None:
    """`votes` has a row for each query, or a single row that they take turns to use."""
    for query in range(len(winners)):
        row, winner = min(query, len(votes) - 1), 0
        for code in range(len(factors)):
            votes[row, code] = 0
        for neighbor in range(indptr[query], indptr[query + 1]):
            votes[row, codes[neighbor]] += weights[neighbor]
        for code in range(len(factors)):
            votes[row, code] *= factors[code]
            winner = code if votes[row, code] > votes[row, winner] else winner
        winners[query] = winner
