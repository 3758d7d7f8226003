"""Where the predictions behind the score went wrong."""

from typing import NamedTuple

import numpy as np

from pared._numeric import Floats, Ints
from pared.report._chart import Axis, Chart
from pared.report._scatter import scatter

_MAX_POINTS = 1_500


class ClassRecord(NamedTuple):
    code: int
    counts: list[int]  # Of its rows, by the class predicted.
    n_rows: int
    recall: float
    mistaken_for: int | None  # Most often.


class Residuals(NamedTuple):
    charts: list[Chart]
    median_miss: float
    large_miss: float  # Nine in ten are smaller.
    n_drawn: int


def confusion(truth: Ints, predicted: Ints, n_classes: int) -> list[ClassRecord]:
    """Return the row of the confusion matrix for each class that was scored."""
    pairs = np.bincount(truth * n_classes + predicted, minlength=n_classes**2)
    counts = pairs.reshape(n_classes, n_classes)
    wrong, totals = counts - np.diag(counts.diagonal()), counts.sum(axis=1)
    return [
        ClassRecord(
            code,
            counts[code].tolist(),
            int(totals[code]),
            float(counts[code, code] / totals[code]),
            int(wrong[code].argmax()) if wrong[code].any() else None,
        )
        for code in np.flatnonzero(totals).tolist()
    ]


def residuals(truth: Floats, predicted: Floats) -> Residuals:
    misses = truth - predicted
    rows = np.random.default_rng(0).permutation(len(truth))[:_MAX_POINTS]
    x = Axis.around([truth[rows], predicted[rows]], "predicted")
    actual = Chart("Actual against predicted values", x, x._replace(title="actual"))
    scatter(actual, np.column_stack([predicted, truth])[rows], rows)
    actual.line([x.start, x.end], [x.start, x.end], "dashed")

    y = Axis.around([misses[rows], -misses[rows]], "actual − predicted")
    missed = Chart("Residuals against predicted values", x, y)
    scatter(missed, np.column_stack([predicted, misses])[rows], rows).level(0)
    median, large = np.quantile(np.abs(misses), [0.5, 0.9])
    return Residuals([actual, missed], median, large, len(rows))
