"""The Lasso's and ridge's coefficients as their penalties fall."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pared._numeric import Floats, Ints, single_threaded_blas
from pared.report._chart import Axis, Chart
from pared.report._colours import DISTINCT, GREY, Swatch
from pared.sparse import lasso_path, ridge_path
from pared.table import Dataset, Encoder

_MAX_COLUMNS = 24
_MAX_NAMED = 6
_N_PENALTIES = 40
_LASSO_DEPTH = 0.005  # The last penalty over the first.
_RIDGE_PENALTIES = np.geomspace(300, 0.01, _N_PENALTIES)  # For each row.


class Paths(NamedTuple):
    lasso: Chart
    ridge: Chart
    swatches: list[Swatch]
    n_columns: int
    signed: bool  # Whether any line can be negative.


def penalty_paths(dataset: Dataset, rows: Ints, ranking: Sequence[str]) -> Paths:
    """Fit the best columns on some rows by least squares, with classes as columns of 0 and 1."""
    names = ranking[:_MAX_COLUMNS]
    places = {column.name: place for place, column in enumerate(dataset.columns)}
    columns = [places[name] for name in names]
    values = dataset.values[np.ix_(rows, columns)]
    encoder = Encoder.fit(values, dataset.categorical[columns])
    encoded, targets = encoder(values), _targets(dataset.y[rows], dataset.n_classes)

    with single_threaded_blas(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A path that has not quite converged looks the same.
        penalties, lasso, _ = lasso_path(encoded, targets, eps=_LASSO_DEPTH, alphas=_N_PENALTIES)
        _, ridge = ridge_path(encoded, targets, alphas=_RIDGE_PENALTIES * len(rows))
    lasso, ridge = (_by_column(each, encoder.sources) for each in (lasso, ridge))

    swatches = list(map(Swatch, names[:_MAX_NAMED], DISTINCT))
    if more := len(names) - len(swatches):
        swatches.append(Swatch(f"{more} more", GREY))
    y = Axis.around([lasso, ridge], "coefficient")
    return Paths(
        _chart("The Lasso", penalties, lasso, y),
        _chart("Ridge", _RIDGE_PENALTIES, ridge, y),
        swatches,
        len(names),
        signed=targets.ndim == 1,
    )


def _targets(y: Floats, n_classes: int) -> Floats:
    targets = np.equal.outer(y, np.arange(n_classes)) if n_classes > 2 else y
    centred = targets - targets.mean(axis=0)
    return np.asarray(centred / (np.linalg.norm(centred) / np.sqrt(len(y)) or 1))


def _by_column(coefs: Floats, sources: Ints) -> Floats:
    """Give each of the user's columns one line: its coefficient, or the length of its several."""
    coefs = coefs.reshape(-1, *coefs.shape[-2:])
    parts = [coefs[:, sources == column].reshape(-1, _N_PENALTIES) for column in np.unique(sources)]
    return np.array([each[0] if len(each) == 1 else np.linalg.norm(each, axis=0) for each in parts])


def _chart(name: str, penalties: Floats, lines: Floats, y: Axis) -> Chart:
    x = Axis(penalties[0], penalties[-1], "penalty, from strong to weak", log=True)
    chart = Chart(f"{name}'s coefficient for each column, as the penalty falls", x, y, [])
    for line in lines[_MAX_NAMED:]:
        chart.line(penalties, line, "faint", GREY)
    for line, colour in reversed(list(zip(lines[:_MAX_NAMED], DISTINCT, strict=False))):
        chart.line(penalties, line, "line", colour)
    return chart
