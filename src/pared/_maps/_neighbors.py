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
        return self._decide(found, weights, self._targets)

    def poll(self, distances: Floats, targets: NDArray[Any]) -> NDArray[Any]:
        """Predict from the targets, (n, k), of neighbours that need not be among `rows`."""
        found = Neighborhoods.of_nearest(distances, np.arange(targets.size).reshape(targets.shape))
        return self._decide(found, weigh(found, self.weights), self._for_kernels(targets.ravel()))

    def votes(self, found: Neighborhoods, weights: Floats) -> Floats:
        """Return the weight of each class in each neighbourhood, (n, n_classes)."""
        places = found.spread(np.arange(found.n_queries) * self.n_classes)
        places += self._targets[found.indices]
        votes = np.bincount(places, weights, found.n_queries * self.n_classes)
        return votes.reshape(found.n_queries, self.n_classes) * self._factors

    @cached_property
    def _factors(self) -> Floats:
        return np.ones(self.n_classes) * (1 if self.class_weights is None else self.class_weights)

    @cached_property
    def _targets(self) -> NDArray[Any]:
        return self._for_kernels(self.targets)

    def _for_kernels(self, targets: NDArray[Any]) -> NDArray[Any]:
        return np.array(targets, np.int64 if self.n_classes else np.float64)

    def _decide(self, found: Neighborhoods, weights: Floats, targets: NDArray[Any]) -> NDArray[Any]:
        indptr, rows, out = found.indptr, found.indices, np.empty(found.n_queries, targets.dtype)
        if self.n_classes:
            _elect(indptr, rows, weights, targets, self._factors, np.zeros(self.n_classes), out)
        else:
            _average(indptr, rows, weights, targets, out)
        return out


def weigh(found: Neighborhoods, scheme: str | None) -> Floats:
    """Return a weight for each neighbour: 1, or under "distance" 1 / distance.

    That is taken relative to the nearest neighbour, so that no unit overflows, and neighbours
    at distance 0 alone count where there are any.
    """
    weights = np.ones(len(found.distances))
    if scheme == "distance":
        nearest = found.spread(found.reduce(np.minimum, found.distances))
        np.divide(nearest, found.distances, out=weights, where=found.distances != nearest)
    return weights


@kernel
def _average(indptr: Ints, rows: Ints, weights: Floats, targets: Floats, means: Floats) -> None:
    """A query with no neighbour gets NaN."""
    for query in range(len(means)):
        total = mass = 0.0
        for neighbor in range(indptr[query], indptr[query + 1]):
            total += weights[neighbor] * targets[rows[neighbor]]
            mass += weights[neighbor]
        means[query] = total / mass


@kernel
def _elect(
    indptr: Ints,
    rows: Ints,
    weights: Floats,
    codes: Ints,
    factors: Floats,
    votes: Floats,
    winners: Ints,
) -> None:
    """Of many classes only the neighbours' own stand, unless a weight is negative."""
    for query in range(len(winners)):
        start, stop = indptr[query], indptr[query + 1]
        only_theirs = stop - start < len(votes)
        for neighbor in range(start, stop):
            votes[codes[rows[neighbor]]] += weights[neighbor]
            only_theirs &= weights[neighbor] >= 0
        winner, most = 0, votes[0] * factors[0]
        for place in range(stop - start if only_theirs else len(votes)):
            code = codes[rows[start + place]] if only_theirs else place
            score = votes[code] * factors[code]
            if score > most or (score == most and code < winner):
                winner, most = code, score
            votes[code] = 0.0  # For the next query. Met again, the class can no longer win.
        winners[query] = winner
