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
        places = found.spread(np.arange(found.n_queries) * self.n_classes)
        places += self.targets[found.indices].astype(np.int64, copy=False)
        votes = np.bincount(places, weights, found.n_queries * self.n_classes)
        return votes.reshape(found.n_queries, self.n_classes) * self._factors

    @cached_property
    def _factors(self) -> Floats:
        return np.ones(self.n_classes) * (1 if self.class_weights is None else self.class_weights)

    def _decide(self, found: Neighborhoods, weights: Floats, targets: NDArray[Any]) -> NDArray[Any]:
        if not self.n_classes:
            return found.sums(weights * targets) / found.sums(weights)
        codes, winners = targets.astype(np.int64, copy=False), np.empty(found.n_queries, np.int64)
        _elect(found.indptr, codes, weights, self._factors, np.zeros(self.n_classes), winners)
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
def _elect(
    indptr: Ints, codes: Ints, weights: Floats, factors: Floats, votes: Floats, winners: Ints
) -> None:
    """Of many classes only the neighbours' own stand, unless a weight is negative."""
    for query in range(len(winners)):
        start, stop = indptr[query], indptr[query + 1]
        only_theirs = stop - start < len(votes)
        for neighbor in range(start, stop):
            votes[codes[neighbor]] += weights[neighbor]
            only_theirs &= weights[neighbor] >= 0
        winner, most = 0, votes[0] * factors[0]
        for place in range(stop - start if only_theirs else len(votes)):
            code = codes[start + place] if only_theirs else place
            score = votes[code] * factors[code]
            if score > most or (score == most and code < winner):
                winner, most = code, score
            votes[code] = 0.0  # For the next query. Met again, the class can no longer win.
        winners[query] = winner
