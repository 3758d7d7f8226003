"""Differences and distances between dense rows."""

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Bools, Floats, Ints, Singles, kernel
from pared._numeric.search.tiles import (
    PANEL_ROWS,
    TILE_QUERIES,
    empty_panels,
    manhattan_tile,
    write_panels,
)
from pared.selection._relief._diff import Columns, Ruler, diff, known_diff
from pared.selection._relief._neighbors import IN_DOUBT, Margin, Pairs
from pared.selection._relief._points import MISSING_POSITION, key_weights


class DenseRows:
    def __init__(self, values: NDArray[np.floating], columns: Columns) -> None:
        self.values = np.ascontiguousarray(values, np.float64).view()
        self.values.flags.writeable = False
        self.columns = columns

    def keys(self) -> Floats:
        keys = np.empty(len(self.values))
        _keys(
            self.values,
            self.columns.low,
            self.columns.per_span,
            key_weights(self.values.shape[1]),
            keys,
        )
        return keys

    def equal(self, first: Ints, second: Ints) -> Bools:
        a, b = self.values[first], self.values[second]
        return np.asarray(((a == b) | (np.isnan(a) & np.isnan(b))).all(axis=1))

    def space(self, rows: Ints, n_jobs: int | None) -> "DenseSpace":
        return DenseSpace(self.values, rows, self.columns, n_jobs)


@kernel(reassociate=True)
def _keys(values: Floats, low: Floats, per_span: Floats, weights: Floats, out: Floats) -> None:
    for row in range(values.shape[0]):
        key = 0.0
        for column in range(values.shape[1]):
            position = (values[row, column] - low[column]) * per_span[column]
            key += weights[column] * (MISSING_POSITION if np.isnan(position) else position)
        out[row] = key


class DenseSpace:
    def __init__(self, values: Floats, rows: Ints, columns: Columns, n_jobs: int | None) -> None:
        self._values, self._rows, self._ruler = values, rows, columns.ruler
        self._complete = not columns.incomplete.any()
        d = values.shape[1]
        numeric = ~columns.categorical & (columns.span > 0)
        positions = (values[rows][:, numeric] - columns.low[numeric]) * columns.per_span[numeric]
        self._extra = 0.5 * np.isnan(positions).sum(axis=1).astype(np.float32)
        self._sketches = np.ascontiguousarray(np.nan_to_num(positions, nan=0.5), np.float32)
        self._panels = empty_panels(*self._sketches.shape)
        write_panels(self._sketches, self._panels, 0)
        self._categories = np.ascontiguousarray(values[rows][:, columns.categorical].T)
        self._unknown = columns.ruler.unknown[columns.categorical]
        tolerance = columns.tolerance + d * d * 2.0**-52
        self.margin = Margin((1 - 2.0**-24) ** (-2 * d - 16), tolerance + d * 2.0**-21, tolerance)

    def estimate(self, queries: Ints, out: Singles) -> None:
        _estimate(
            self._sketches[queries],
            self._panels,
            self._extra,
            queries,
            self._categories,
            self._unknown,
            out,
        )

    def measure(self, pairs: Pairs, distances: Floats) -> None:
        _measure(self._values, self._rows, self._ruler, self._complete, pairs, distances)

    def add_diffs(self, pairs: Pairs, weights: Floats, squared: bool, totals: Floats) -> None:
        _add_diffs(
            self._values, self._rows, self._ruler, self._complete, pairs, weights, squared, totals
        )


@kernel
def _estimate(
    sketches: Singles,
    panels: Singles,
    extra: Singles,
    queries: Ints,
    categories: Floats,
    unknown: Floats,
    out: Singles,
) -> None:
    for panel in range(len(panels)):
        for first in range(0, len(sketches), TILE_QUERIES):
            manhattan_tile(sketches, first, panels, panel, out[first:], panel * PANEL_ROWS)
    for place, query in enumerate(queries):
        for point in range(len(extra)):
            out[place, point] += extra[point] + extra[query]
        for column in range(len(categories)):
            a = categories[column, query]
            for point in range(len(extra)):
                out[place, point] += np.float32(
                    diff(a, categories[column, point], 1e300, np.inf, unknown[column])
                )


@kernel(inline=True)
def _cell_diff(a: Floats, b: Floats, column: int, ruler: Ruler, complete: bool) -> float:
    if complete:
        return known_diff(a[column], b[column], ruler.scale[column])
    return diff(
        a[column], b[column], ruler.scale[column], ruler.middle[column], ruler.unknown[column]
    )


@kernel(reassociate=True)
def _measure(
    values: Floats, rows: Ints, ruler: Ruler, complete: bool, pairs: Pairs, distances: Floats
) -> None:
    for pair in range(len(pairs.queries)):
        if distances[pair] == IN_DOUBT:
            a, b = values[rows[pairs.queries[pair]]], values[rows[pairs.neighbors[pair]]]
            distance = 0.0
            for column in range(len(a)):
                distance += _cell_diff(a, b, column, ruler, complete)
            distances[pair] = distance


@kernel
def _add_diffs(
    values: Floats,
    rows: Ints,
    ruler: Ruler,
    complete: bool,
    pairs: Pairs,
    weights: Floats,
    squared: bool,
    totals: Floats,
) -> None:
    for pair in range(len(pairs.queries)):
        weight = weights[pair]
        if weight != 0:
            a, b = values[rows[pairs.queries[pair]]], values[rows[pairs.neighbors[pair]]]
            for column in range(len(a)):
                gap = _cell_diff(a, b, column, ruler, complete)
                totals[column] += weight * (gap * gap if squared else gap)
