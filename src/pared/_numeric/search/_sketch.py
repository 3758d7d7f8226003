"""Float32 sketches of rows, and the bound on how far apart the sketches of near rows can be.

A sketch is the row less a centre, times a power of two, clipped, rounded to float32, and perhaps
projected on m orthonormal axes. Let u = 2⁻²⁴, and γ(n) = (1 + u)ⁿ − 1 be the error of n roundings.

Clipping and projecting bring no two points farther apart. Rounding moves a point x by at most
δ‖x‖, with δ = γ(2) unprojected and δ = √m γ(d + 4) projected. A row within D of the query q (both
centred and scaled) has ‖x‖ ≤ ‖q‖ + D, so their sketches x′ and q′ are within

    reach = (1 + δ) D + 2δ‖q‖.

`stretch` and `drift` are these two coefficients with δ doubled, which covers the axes' own
rounding and the error of D, and with the error of a float32 sum over the sketch added. The bound
depends on no other row, so an outlier loosens only its own search.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Singles, kernel
from pared._numeric.search._distance import MANHATTAN

_MOST_SAMPLED, _ROWS_PER_SAMPLED = 15, 40
_UNDERFLOW = 2.0**-50  # More than everything that float32 can lose near zero.
_MAX_EXPONENT = 900
_HEADROOM_BITS = 2  # Whole numbers are clipped at a few times a typical row's largest.


def rounding_error(n_roundings: int) -> float:
    """Return γ(n) for float32."""
    return math.expm1(n_roundings * 2.0**-24)


class Sketcher:
    """Makes sketches, in a frame taken from a few of the rows. Any frame gives a valid bound."""

    clip = 2.0**40  # No sum of squares overflows float32. Typical rows are scaled to about 1.

    def __init__(self, rows: NDArray[Any], metric: int, axes: Singles | None = None) -> None:
        self.metric, self.axes = metric, axes
        self.center, self.scale = _frame(rows)
        n_columns = rows.shape[1]
        self.width = n_columns if axes is None else axes.shape[1]
        if axes is None:
            self._shift = 2 * rounding_error(2)
        else:
            self._shift = 2 * math.sqrt(self.width) * rounding_error(n_columns + 4)
        self.stretch = self.scale * (1 + self._shift) * (1 + rounding_error(self.width + 4))

    def __call__(self, rows: NDArray[Any]) -> tuple[Singles, Floats]:
        """Return the rows' sketches, and the drift of each."""
        sketches = np.empty(rows.shape, np.float32)
        drift = np.empty(len(rows))
        manhattan = self.metric == MANHATTAN
        _standardize(rows, self.center, self.scale, self.clip, manhattan, sketches, drift)
        drift *= 2 * self._shift * (1 + rounding_error(self.width + 4))
        drift += _UNDERFLOW
        return (sketches if self.axes is None else sketches @ self.axes), drift


class WholeSketcher(Sketcher):
    """Makes sketches of whole numbers, no longer than 2¹⁴, for the Euclidean distance or cosine.

    Rounding to whole numbers moves a sketch of width w by ½√w at most, so the drift grows by √w.
    """

    def __init__(self, rows: NDArray[Any], metric: int) -> None:
        super().__init__(rows, metric)
        self.clip = float(math.isqrt(2**28 // self.width))
        steps = 2.0 ** (int(math.log2(self.clip)) - _HEADROOM_BITS)
        self.scale *= steps
        self.stretch *= steps

    def __call__(self, rows: NDArray[Any]) -> tuple[Singles, Floats]:
        sketches, drift = super().__call__(rows)
        drift += math.sqrt(self.width) * (1 + self._shift)
        return np.rint(sketches, out=sketches), drift


def _frame(rows: NDArray[Any]) -> tuple[Floats, float]:
    """Return a centre and a scale. Medians keep outliers from setting them."""
    n_sampled = min(len(rows) // _ROWS_PER_SAMPLED + 3, _MOST_SAMPLED)
    sample = rows[:: -(-len(rows) // n_sampled)].astype(np.float64)
    center = np.sort(sample, axis=0)[len(sample) // 2]
    spreads = np.abs(sample / 2 - center / 2).max(axis=1, initial=0)
    spreads = np.sort(spreads[spreads > 0])
    _, exponent = math.frexp(spreads[len(spreads) // 2] if len(spreads) else 1)
    return center, 2.0 ** -min(max(exponent, -_MAX_EXPONENT), _MAX_EXPONENT)


@kernel(reassociate=True)
def _standardize(
    rows: NDArray[Any],
    center: Floats,
    scale: float,
    clip: float,
    manhattan: bool,
    out: Singles,
    norms: Floats,
) -> None:
    for row in range(rows.shape[0]):
        norm = 0.0
        for column in range(rows.shape[1]):
            value = _clipped(rows[row, column], center[column], scale, clip)
            out[row, column] = value
            norm += abs(value) if manhattan else value * value
        norms[row] = norm if manhattan else math.sqrt(norm)


@kernel(inline=True)
def _clipped(value: float, center: float, scale: float, clip: float) -> float:
    return min(max((value - center) * scale, -clip), clip)
