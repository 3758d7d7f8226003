"""One fold's rows, and what their nearest neighbours predict over any subset of the columns."""

import math
from typing import NamedTuple

import numpy as np

from pared._estimator import Split
from pared._maps import NeighborsLearner
from pared._maps._neighbors import weigh
from pared._numeric import Floats, Ints, Singles, aligned
from pared._numeric.search import Neighborhoods, NeighborIndex
from pared._numeric.search._sorting import sort_neighbors
from pared._numeric.search.heaps import empty_heaps
from pared._numeric.search.tiles import PANEL_ROWS, TILE_QUERIES, empty_panels
from pared.selection._column_groups import ColumnGroups
from pared.selection._judges._nearest import (
    NEAR_TIE,
    Exact,
    Found,
    Rough,
    Scratch,
    Step,
    find_nearest,
)
from pared.selection._judges._shortcut import Problem

_TREE_COLUMNS = 15  # With more, scikit-learn chooses brute force.
_VOTE_TIE = 1e-7
# A tree on w columns beats a scan of every pair from about _TREE_ROWS · _TREE_GROWTH ** w rows.
_TREE_ROWS, _TREE_GROWTH = 12_000, 1.5


class NeighborsModel(NamedTuple):
    n_neighbors: int
    weights: str
    manhattan: bool
    knows_ties: bool  # Whether the estimator's choice among equally near rows is ours.
    algorithm: str | None  # scikit-learn's parameter.


class NeighborsFold:
    """Keeps the fold's columns in float32, centred, and scaled by one factor to at most 1."""

    def __init__(self, problem: Problem, split: Split, model: NeighborsModel) -> None:
        self._model, self._n_train, self._n_test = model, len(split.train), len(split.test)
        self._power = 1 if model.manhattan else 2
        targets, shrink = problem.targets[split.train], 1 / problem.scales(split)
        self._exact = Exact(problem.rows, split.train, split.test, shrink, targets.astype(float))
        self._learner = NeighborsLearner(
            np.empty((self._n_train, 0)), targets, problem.n_classes, model.n_neighbors
        )

        rows = problem.rows[np.append(split.train, split.test)]
        center = rows[: self._n_train].mean(axis=0)
        self._origin = center * problem.standardizes
        rows -= center
        rows *= shrink
        sizes = np.maximum(rows.max(axis=0), -rows.min(axis=0))
        self._factor = 2.0 ** -math.frexp(sizes.max())[1]
        self._peaks = (sizes * self._factor) ** self._power
        self._seen_squares = (sizes + abs(center - self._origin)) ** 2
        rows *= self._factor
        self._train = aligned(
            np.float32, rows.shape[1], -(-self._n_train // PANEL_ROWS) * PANEL_ROWS
        )
        self._train[:, : self._n_train] = rows[: self._n_train].T
        self._train[:, self._n_train :] = 0
        self._test = rows[self._n_train :].astype(np.float32)

    def predict(self, chosen: Ints, pool: ColumnGroups, adding: bool) -> Floats:
        """Predict with each group added to the chosen columns, or dropped, (n_groups, n_test).

        The row starts with NaN where the estimator's own way with ties or rounding would matter.
        """
        model, n_groups = self._model, pool.n_groups
        widths = len(chosen) + (pool.sizes if adding else -pool.sizes)
        weighted = model.weights == "distance"
        for_tree = widths < math.log(self._n_train / _TREE_ROWS, _TREE_GROWTH)
        found = Found(*empty_heaps(n_groups * self._n_test, model.n_neighbors), for_tree.copy())
        blur = self._blur(chosen, pool, adding, widths)
        if not for_tree.all():
            step = Step(chosen, pool, adding, model.manhattan, weighted, model.knows_ties, blur)
            find_nearest(step, self._rough(chosen), self._exact, self._scratch(chosen, pool), found)
        for group in np.flatnonzero(for_tree).tolist():
            self._find_by_tree(np.setxor1d(chosen, pool.members(group)), blur[group], found, group)
        found.indices.reshape(n_groups, -1)[found.doubtful] = 0
        if weighted:
            predictions = self._weighted(found, blur)
        else:
            neighborhoods = Neighborhoods.of_nearest(found.distances, found.indices)
            predictions = self._learner.decide(neighborhoods, np.ones(found.indices.size))
        predictions = predictions.reshape(n_groups, -1).astype(np.float64, copy=False)
        predictions[found.doubtful, 0] = np.nan
        return predictions

    def _find_by_tree(self, columns: Ints, blur: float, found: Found, group: int) -> None:
        """Fill a group's heaps. One more neighbour shows whether the last place is in doubt."""
        model, exact, k = self._model, self._exact, self._model.n_neighbors
        rows = (exact.rows[:, columns] - self._origin[columns]) * exact.shrink[columns]
        index = NeighborIndex(rows[exact.train], "manhattan" if model.manhattan else "euclidean")
        distances, indices = index.nearest(rows[exact.test], k + 1, n_jobs=1)
        heaps = slice(group * self._n_test, (group + 1) * self._n_test)
        found.distances[heaps], found.indices[heaps] = distances[:, :k], indices[:, :k]
        last, beyond = distances[:, k - 1 :].T ** 2
        is_close = beyond - last <= NEAR_TIE * last + 2 * blur
        found.doubtful[group] = not model.knows_ties and is_close.any()

    def _weighted(self, found: Found, blur: Floats) -> Floats | Ints:
        n_groups = len(blur)
        found.distances.reshape(n_groups, -1)[found.doubtful] = 1
        neighborhoods = Neighborhoods.of_nearest(found.distances, found.indices)
        sort_neighbors(
            neighborhoods.distances, neighborhoods.indices, np.diff(neighborhoods.indptr)
        )
        weights = weigh(neighborhoods, "distance")
        if not self._model.knows_ties:
            nearest = found.distances[:, 0].reshape(n_groups, -1).min(axis=1)
            found.doubtful[nearest**2 * _VOTE_TIE < blur] = True
            if self._learner.n_classes:
                second, first = np.sort(self._learner.votes(neighborhoods, weights))[:, -2:].T
                is_close = (first - second < _VOTE_TIE) & (found.distances[:, 0] > 0)
                found.doubtful[is_close.reshape(n_groups, -1).any(axis=1)] = True
        return self._learner.decide(neighborhoods, weights)

    def _blur(self, chosen: Ints, pool: ColumnGroups, adding: bool, widths: Ints) -> Floats:
        """Bound the error of scikit-learn's brute force, which expands the squared distance."""
        model = self._model
        if model.manhattan or model.algorithm not in ("auto", "brute"):
            return np.zeros(pool.n_groups)
        always = model.algorithm == "brute" or model.n_neighbors >= self._n_train // 2
        squares = np.full(pool.n_groups, self._seen_squares[chosen].sum())
        if adding and len(pool.columns):
            squares += np.add.reduceat(self._seen_squares[pool.columns], pool.starts[:-1])
        return np.where(always | (widths > _TREE_COLUMNS), (widths + 4) * 2.0**-51 * squares, 0.0)

    def _rough(self, chosen: Ints) -> Rough:
        """Lay the chosen columns out for the tiles. A last column keeps the padding far away."""
        rows, queries = self._train[chosen], np.empty((self._n_test, len(chosen) + 1), np.float32)
        panels = empty_panels(self._n_train, len(chosen) + 1)
        panels[:, :-1] = rows.reshape(len(chosen), len(panels), PANEL_ROWS).transpose(1, 0, 2)
        values = self._test.take(chosen, axis=1)
        last: Singles
        if self._model.manhattan:
            last, norms = np.zeros(rows.shape[1], np.float32), abs(values).sum(axis=1)
            queries[:, :-1], queries[:, -1] = values, 0
        else:
            last, norms = np.einsum("ij,ij->j", rows, rows), np.vecdot(values, values)
            queries[:, :-1], queries[:, -1] = -2 * values, 1
        last[self._n_train :] = np.inf
        panels[:, -1] = last.reshape(-1, PANEL_ROWS)
        unit = self._factor**self._power
        return Rough(panels, queries, norms, self._train, self._test, self._peaks, unit)

    def _scratch(self, chosen: Ints, pool: ColumnGroups) -> Scratch:
        n_padded, width = self._train.shape[1], len(chosen) + int(pool.sizes.max())
        return Scratch(
            scores=aligned(np.float32, TILE_QUERIES + 1, n_padded),
            lows=aligned(np.float32, -(-2 * self._model.n_neighbors // PANEL_ROWS) * PANEL_ROWS),
            near=np.empty(n_padded, np.int64),
            distances=np.empty(n_padded),
            columns=np.empty(width, np.int64),
            gaps=np.zeros((2, width)),
        )
