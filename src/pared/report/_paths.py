"""The Lasso's and ridge's coefficients as their penalties fall."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Bools, Floats, Ints, single_threaded_blas
from pared.report._chart import Axis, Chart
from pared.report._colours import DISTINCT, GREY, Swatch
from pared.sparse import lasso_path, ridge_path
from pared.table import Dataset, Encoder

_MAX_COLUMNS = 24
_MAX_CLASSES = 12
_MAX_NAMED = 6
_MAX_SWEEPS = 100
_N_PENALTIES = 40
_NO_CORRELATION = 1e-3
_LASSO_PENALTIES = np.geomspace(1, 0.005, _N_PENALTIES)  # As shares of the one that keeps nothing.
_RIDGE_PENALTIES = np.geomspace(300, 0.01, _N_PENALTIES)  # For each row.


class Paths(NamedTuple):
    lasso: Chart
    ridge: Chart
    swatches: list[Swatch]
    n_columns: int


def penalty_paths(dataset: Dataset, rows: Ints, ranking: Sequence[str]) -> Paths:
    """Fit the best columns on some rows by least squares, with classes as columns of 0 and 1."""
    names = ranking[:_MAX_COLUMNS]
    places = {column.name: place for place, column in enumerate(dataset.columns)}
    columns = np.array([places[name] for name in names])
    values = dataset.values[np.ix_(rows, columns)]
    encoder = Encoder.fit(values, dataset.categorical[columns])
    encoded, targets = encoder(values), _targets(dataset.y[rows], dataset.n_classes)

    strongest = np.linalg.norm(np.atleast_2d(targets.T @ encoded), axis=0).max() / len(rows)
    penalties = max(strongest, _NO_CORRELATION) * _LASSO_PENALTIES
    with single_threaded_blas(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A path that has not quite converged looks the same.
        _, lasso, _ = lasso_path(encoded, targets, alphas=penalties, max_iter=_MAX_SWEEPS)
        _, ridge = ridge_path(encoded, targets, alphas=_RIDGE_PENALTIES * len(rows))
    signed = ~dataset.categorical[columns] & (targets.ndim == 1)
    lasso, ridge = (_lines(each, encoded, encoder.sources, signed) for each in (lasso, ridge))

    swatches = list(map(Swatch, names[:_MAX_NAMED], DISTINCT))
    if more := len(names) - len(swatches):
        swatches.append(Swatch(f"{more} more", GREY))
    y = Axis.around([lasso, ridge], "coefficient")
    return Paths(
        _chart("The Lasso", penalties, lasso, y),
        _chart("Ridge", _RIDGE_PENALTIES, ridge, y),
        swatches,
        len(names),
    )


def _targets(y: NDArray[Any], n_classes: int) -> Floats:
    if n_classes > 2:
        y = np.equal.outer(y, np.argsort(-np.bincount(y), kind="stable")[:_MAX_CLASSES])
    centred = y - y.mean(axis=0)
    return np.asarray(centred / (np.linalg.norm(centred) / np.sqrt(len(y)) or 1))


def _lines(coefs: Floats, encoded: Floats, sources: Ints, signed: Bools) -> Floats:
    """Return how widely each of the user's columns spreads the predictions, at each penalty.

    For a number and one target, that is the coefficient.
    """
    coefs = coefs.reshape(-1, len(sources), _N_PENALTIES)
    covariance = encoded.T @ encoded / len(encoded) * np.equal.outer(sources, sources)
    firsts = np.unique_all(sources).indices
    variances = np.add.reduceat((coefs * (covariance @ coefs)).sum(axis=0), firsts)
    signs = np.where(signed[:, None], coefs[0, firsts], 1)
    return np.asarray(np.copysign(np.sqrt(variances.clip(0)), signs))


def _chart(name: str, penalties: Floats, lines: Floats, y: Axis) -> Chart:
    x = Axis(penalties[0], penalties[-1], "penalty, from strong to weak", log=True)
    chart = Chart(f"{name}'s coefficient for each column, as the penalty falls", x, y)
    for line in lines[_MAX_NAMED:]:
        chart.line(penalties, line, "faint", GREY)
    for line, colour in reversed(list(zip(lines[:_MAX_NAMED], DISTINCT, strict=False))):
        chart.line(penalties, line, "line", colour)
    return chart
