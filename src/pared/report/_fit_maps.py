"""The rows of a comparison in two dimensions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pared._numeric import Floats
from pared.report._chart import Axis, Chart
from pared.report._colours import Key
from pared.report._scatter import scatter
from pared.table import Dataset

if TYPE_CHECKING:
    from pared.compare import Evidence

_FEW_VALUES = 30


def best_columns_map(
    dataset: Dataset, ranking: list[str], evidence: Evidence, key: Key
) -> Chart | None:
    """Draw the rows by the two numeric columns that rank highest, in their own units."""
    numbers = {each.name: j for j, each in enumerate(dataset.columns) if each.kind == "number"}
    names = [name for name in ranking if name in numbers][:2]
    if len(names) < 2:
        return None
    points = dataset.values[evidence.map_rows[:, None], [numbers[name] for name in names]]
    whole = np.flatnonzero(~np.isnan(points).any(axis=1))
    if not len(whole):
        return None
    points = np.column_stack([_spread(each, seed) for seed, each in enumerate(points[whole].T)])
    x, y = map(Axis.around, points.T, names)
    return scatter(Chart(f"The rows by {x.title} and {y.title}", x, y), points, whole, key)


def method_maps(evidence: Evidence, best_first: list[str], key: Key) -> dict[str, Chart]:
    charts = {}
    for method in dict.fromkeys(best_first):
        if (points := evidence.maps.get(method)) is not None:
            x, y = (Axis.around(each, n_ticks=0) for each in points.T)
            chart = Chart(f"The rows by the first two coordinates of {method}", x, y)
            charts[method] = scatter(chart, points, np.arange(len(points)), key)
    return charts


def _spread(values: Floats, seed: int) -> Floats:
    """Shake a column of few, repeated values, or each of its points would hide many."""
    distinct = np.unique(values)
    if not 1 < len(distinct) <= min(_FEW_VALUES, len(values) / 4):
        return values
    reach = 0.3 * np.diff(distinct).min()
    return values + np.random.default_rng(seed).uniform(-reach, reach, len(values))
