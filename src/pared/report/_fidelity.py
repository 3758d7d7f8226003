"""What an embedding kept of its table, measured alike for every method."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from pared._numeric import Bools, Floats, Ints
from pared.embed import Embedding
from pared.model import Model
from pared.report._chart import Axis, Chart
from pared.report._scatter import scatter
from pared.table import Column, Dataset, Distances
from pared.table._scales import MISSING, NUMBER

_MAX_ROWS = 500
_MAX_PAIRS = 1_500
_NEIGHBORS = 10
_COLUMNS_EACH = 6


class Fidelity(NamedTuple):
    chart: Chart
    n_rows: int
    n_neighbors: int
    neighbors_kept: float


def fidelity(embedding: Embedding, data: Dataset | Distances, shuffled_rows: Ints) -> Fidelity:
    """Compare the distances among some rows before and after."""
    rows = shuffled_rows[:_MAX_ROWS]
    if isinstance(data, Dataset):
        before = pdist(embedding.model.encoder(data.values[rows]))
    else:
        before = squareform(data.matrix[np.ix_(rows, rows)], checks=False)
    after = pdist(embedding.coordinates[rows])
    count = max(1, min(_NEIGHBORS, len(rows) // 5))
    near_before, near_after = _nearest(before, count), _nearest(after, count)
    kept = ((near_before & near_after).sum(axis=1) / near_after.sum(axis=1)).mean()

    pairs = np.random.default_rng(0).permutation(len(before))[:_MAX_PAIRS]
    x = Axis.around([0, before[pairs].max()], "distance in the table")
    y = Axis.around([0, after[pairs].max()], "distance in coordinates")
    chart = Chart("Distances between pairs of rows, after against before", x, y)
    scatter(chart, np.column_stack([before, after])[pairs], pairs)
    return Fidelity(chart, len(rows), count, kept)


def followed_columns(
    model: Model, values: Floats, coordinates: Floats
) -> list[list[tuple[str, float]]]:
    """Return, for each dimension, the columns most correlated with it, and the correlations."""
    encoder = model.encoder
    correlations = _unit_columns(coordinates).T @ _unit_columns(encoder(values))
    return [
        [
            (_encoded_name(model.columns[encoder.sources[j]], encoder.shown[j]), each[j])
            for j in np.argsort(-np.abs(each), kind="stable")[:_COLUMNS_EACH]
        ]
        for each in correlations
    ]


def _nearest(pair_distances: Floats, count: int) -> Bools:
    """Mark each row's nearest, with all that tie for the last place."""
    distances = squareform(pair_distances)
    np.fill_diagonal(distances, np.inf)
    return np.less_equal(distances, np.sort(distances, axis=1)[:, [count - 1]] * (1 + 1e-9))


def _unit_columns(matrix: Floats) -> Floats:
    centred = matrix - matrix.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 0, lengths, 1))


def _encoded_name(column: Column, shown: int) -> str:
    if shown == NUMBER:
        return column.name
    return f"{column.name}: {'missing' if shown == MISSING else column.levels[shown]}"
