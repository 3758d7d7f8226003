"""Axes and marks, ready for the `chart` macro to write as SVG.

A chart has no size of its own. Marks lie on a grid that is stretched over whatever room the page
gives it, while text and strokes keep their size, so one drawing suits a phone, a desk and paper.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pared._numeric import Floats

_GRID = 1000  # The macro's viewBox.
_MARGIN = 0.05
_MAX_TICK_LENGTH = 7
_ALL_DIGITS = 12  # Any more would show rounding errors.
_SUFFIXES = ((1e15, ""), (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


class Axis(NamedTuple):
    """Runs from `start` to `end`, which may be the smaller."""

    start: float
    end: float
    title: str = ""
    log: bool = False
    n_ticks: int = 6  # At most.

    @classmethod
    def around(cls, values: ArrayLike, title: str = "", n_ticks: int = 6) -> Self:
        low, high = float(np.min(values)), float(np.max(values))
        margin = _MARGIN * (high - low or abs(high) or 1)
        return cls(low - margin, high + margin, title, n_ticks=n_ticks)

    def __neg__(self) -> Self:
        """Return the axis reversed. SVG measures from the top."""
        return self._replace(start=self.end, end=self.start)

    def share(self, values: ArrayLike) -> Floats:
        """Return how far along each value lies, from 0 to 1. What lies outside is at an end."""
        scale = np.log if self.log else np.asarray
        start, end = scale([self.start, self.end])
        return np.asarray(np.clip((scale(values) - start) / (end - start), 0, 1))

    def percent(self, value: float) -> str:
        return f"{self.share(value):.1%}"

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Return round values with their labels, which count from `origin`."""
        origin = self.origin
        return [(origin + value, number(value, _ALL_DIGITS)) for value in self._round(origin)]

    @property
    def origin(self) -> float:
        """0, unless the values are so close for their size that labels would not fit."""
        values = self._round(0)
        labels = {number(value, _ALL_DIGITS) for value in values}
        if len(labels) == len(values) and all(len(each) <= _MAX_TICK_LENGTH for each in labels):
            return 0
        return (
            0 if self.log or self.start * self.end <= 0 else float(f"{values[0]:.{_ALL_DIGITS}g}")
        )

    def _round(self, origin: float) -> list[float]:
        low, high = sorted([self.start - origin, self.end - origin])
        find = _powers if self.log else _multiples
        return find(low, high, self.n_ticks) if self.n_ticks else []


class Mark(NamedTuple):
    style: str  # Classes of chart.css.
    path: str
    colour: str = ""


class Label(NamedTuple):
    text: str
    x: float  # Shares of the chart, from its top left.
    y: float
    side: int  # 1 to the right of the point, -1 to the left.
    above: bool


@dataclass(frozen=True)
class Chart:
    description: str  # For those who cannot see it.
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def dots(self, xs: ArrayLike, ys: ArrayLike, style: str, colour: str = "") -> None:
        # A stroke of almost no length is all cap: a dot in a dozen bytes.
        path = "".join(f"M{point}h.1" for point in self._on_grid(xs, ys))
        self.marks.append(Mark(f"dots {style}", path, colour))

    def line(self, xs: ArrayLike, ys: ArrayLike, style: str, colour: str = "") -> None:
        self.marks.append(Mark(style, "M" + " ".join(self._on_grid(xs, ys)), colour))

    def level(self, y: float) -> None:
        """Draw a dashed line across."""
        self.line([self.x.start, self.x.end], [y, y], "dashed")

    def _on_grid(self, xs: ArrayLike, ys: ArrayLike) -> list[str]:
        cells = np.column_stack([self.x.share(xs), (-self.y).share(ys)]) * _GRID
        return [f"{x} {y}" for x, y in cells.round().astype(int).tolist()]


def _multiples(low: float, high: float, at_most: int) -> list[float]:
    least = (high - low) / at_most
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    return [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _powers(low: float, high: float, at_most: int) -> list[float]:
    """Return powers of ten, with 3 times each if there is room."""
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    factors = (1, 3) if 2 * math.log10(high / low) < at_most else (1,)
    values = [
        k * 10.0**power for power in powers for k in factors if low <= k * 10.0**power <= high
    ]
    return values[:: math.ceil(len(values) / at_most) or 1]


def number(value: float, digits: int = 3) -> str:
    """Write a number shortly, as in 0.25, −1200 or 180k."""
    unit, suffix = next((each for each in _SUFFIXES if abs(value) >= each[0]), (1, ""))
    if not suffix or abs(value) < 1e4:
        unit, suffix = 1, ""
    rounded = float(f"{value / unit:.{digits}g}") + 0.0  # Adding 0 takes the sign off −0.
    return f"{rounded:.{_ALL_DIGITS}g}{suffix}".replace("-", "−")
