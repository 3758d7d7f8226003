"""Rows as points on a map."""

from collections.abc import Sequence

import numpy as np

from pared._numeric import Floats, Ints
from pared.report._chart import Axis, Chart
from pared.report._colours import DISTINCT, GREY, Key, Swatch

_ASPECT = 4 / 3  # That of a chart in page.css and picture.svg.
# Colours take turns in layers of so many points, or the last would be painted over the rest.
_LAYER_POINTS = 250


def scatter(chart: Chart, points: Floats, rows: Ints, key: Key | None = None) -> Chart:
    """Add points, (n, 2) in random order, coloured as their `rows` are in the key."""
    size = "large" if len(points) <= 100 else "medium" if len(points) <= 600 else "small"
    if key is None:
        key, rows = Key("", [Swatch("", DISTINCT[0])], np.zeros(1, np.int64)), np.zeros_like(rows)
    places = key.of_rows[rows]
    greys = np.array([swatch.colour == GREY for swatch in key.swatches])[places]
    layers = np.where(greys, -1, np.arange(len(points)) // _LAYER_POINTS)
    for layer, place in np.unique(np.column_stack([layers, places]), axis=0):
        _, colour, shape = key.swatches[place]
        xs, ys = points[(layers == layer) & (places == place)].T
        chart.dots(xs, ys, f"{size} {shape}", colour)
    return chart


def true_to_scale(points: Floats, titles: Sequence[str]) -> Chart:
    """Return an empty chart on which a unit is as long across as it is up."""
    x, y = (Axis.around(each, title) for each, title in zip(points.T, titles, strict=True))
    width = max(x.end - x.start, (y.end - y.start) * _ASPECT)
    x, y = _spanning(x, width), _spanning(y, width / _ASPECT)
    return Chart(f"The rows by {x.title} and {y.title}", x, y)


def _spanning(axis: Axis, span: float) -> Axis:
    middle = (axis.start + axis.end) / 2
    return axis._replace(start=middle - span / 2, end=middle + span / 2)
