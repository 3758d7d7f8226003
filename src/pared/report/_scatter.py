"""The first two coordinates of some rows, as SVG."""

import io
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import RcKeyType

from pared._numeric import Floats

_MAX_POINTS = 50_000  # More would only cover each other.
_MAX_VECTOR_POINTS = 2_000
_MAX_LABELS = 60
_MAX_LEGEND = 20
_MAX_CHARACTERS = 40
_GREY = "#bbbbbb"

_STYLE: dict[RcKeyType, object] = {
    "svg.fonttype": "none",  # The viewer's fonts draw the text, so any script shows.
    "svg.hashsalt": "pared",  # The same picture gives the same bytes.
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Colouring(NamedTuple):
    """A number for each row, or with `levels` a category's code. NaN is missing."""

    name: str
    values: Floats
    levels: Sequence[str] = ()


def scatter_svg(
    coordinates: Floats, title: str, labels: Sequence[str] = (), colouring: Colouring | None = None
) -> bytes:
    """Draw each row as a point. A single coordinate is drawn against the row's number."""
    n_rows, n_dimensions = coordinates.shape
    points = np.column_stack([coordinates[:, :2], np.arange(1, n_rows + 1)])[:, :2]
    # In a sorted table the last class would otherwise be painted over the rest.
    shown = np.random.default_rng(0).permutation(n_rows)[:_MAX_POINTS]
    if len(shown) < n_rows:
        title += f" ({len(shown):,} of {n_rows:,} rows)"

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(8, 6), layout="constrained")
        axes = figure.add_subplot(xlabel="dim1", ylabel="dim2" if n_dimensions > 1 else "row")
        axes.set_title(_caption(title, 100), loc="left")
        if n_dimensions > 1:
            axes.set_aspect("equal", adjustable="datalim")
        _draw_points(
            axes, points[shown], colouring and colouring._replace(values=colouring.values[shown])
        )
        if 0 < len(labels) <= _MAX_LABELS:
            for label, point in zip(labels, points, strict=True):
                axes.annotate(
                    _caption(label), point, (4, 3), textcoords="offset points", fontsize=8
                )
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    return svg.getvalue()


def _draw_points(axes: Axes, points: Floats, colouring: Colouring | None) -> None:
    area = float(np.clip(20_000 / len(points), 2, 30))
    dots = axes.scatter(
        points[:, 0],
        points[:, 1],
        s=area,
        linewidths=0,
        rasterized=len(points) > _MAX_VECTOR_POINTS,
    )
    if colouring is None:
        return
    name, values, levels = colouring
    dots.set_array(np.ma.masked_invalid(values))
    if not levels:
        dots.set_cmap(matplotlib.colormaps["viridis"].with_extremes(bad=_GREY))
        axes.figure.colorbar(dots, ax=axes, label=_caption(name))
        return
    few = len(levels) <= _MAX_LEGEND
    palette = matplotlib.colormaps["tab10" if len(levels) <= 10 else "tab20" if few else "turbo"]
    dots.set_cmap(palette.with_extremes(bad=_GREY))
    dots.set_clim(-0.5, (palette.N if few else len(levels)) - 0.5)
    if few:
        keys = [axes.scatter([], [], color=palette(code)) for code in range(len(levels))]
        captions = list(map(_caption, levels))
        axes.figure.legend(keys, captions, title=_caption(name), loc="outside right upper")


def _caption(text: str, max_characters: int = _MAX_CHARACTERS) -> str:
    """XML cannot hold control characters, and long text would squeeze the picture out."""
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= max_characters else text[: max_characters - 1] + "…"
