"""How much two cells of a column differ, from 0 to 1. A distance is the sum over the columns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._numeric import Bools, Floats, Matrix, kernel

# Times this, any gap between two categories passes 1, where a difference is capped.
_CATEGORY_SCALE = 1e300
_MIN_TOLERANCE, _MAX_TOLERANCE = 1e-10, 1e-5


class Ruler(NamedTuple):
    """For each column, the last three arguments of `diff`."""

    scale: Floats  # One over the range.
    middle: Floats  # Of the range. Infinite for categories, which have none.
    unknown: Floats  # The difference between two missing cells.


@kernel(inline=True)
def known_diff(a: float, b: float, scale: float) -> float:
    """Return the difference between two cells, neither of which is missing."""
    gap = abs(a - b) * scale
    return gap if gap < 1.0 else 1.0


@kernel(inline=True)
def diff(a: float, b: float, scale: float, middle: float, unknown: float) -> float:
    """Return the difference between two cells.

    As in Weka, a missing number is at the far end of the range, and a missing category is any of
    the column's V categories, which gives 1 − 1/V.
    """
    farthest = 0.5 + abs((b if np.isnan(a) else a) - middle) * scale
    if np.isnan(a) | np.isnan(b):
        return farthest if farthest < unknown else unknown
    return known_diff(a, b, scale)


class Columns:
    """The extent and kind of each column. A constant one differs nowhere, even where missing."""

    def __init__(self, values: Matrix, categorical: Bools) -> None:
        self.low, high, self.incomplete = _extent(values)
        with np.errstate(all="ignore"):
            self.span = high - self.low
            self.per_span = np.where(self.span > 0, 1 / self.span, 0)
        if (unusable := ~np.isfinite(self.span + self.per_span)).any():
            raise ValueError(
                f"Column {unusable.argmax()} of X holds infinity, or has a range that float64 "
                "cannot hold. Use NaN for a missing cell."
            )
        self.categorical = categorical & (self.span > 0)
        self.ruler = Ruler(
            scale=np.where(self.categorical, _CATEGORY_SCALE, self.per_span),
            middle=np.where(self.categorical, np.inf, self.low + self.span / 2),
            unknown=(self.span > 0).astype(np.float64),
        )
        counted = np.flatnonzero(self.categorical & self.incomplete)
        self.ruler.unknown[counted] -= 1 / _count_categories(values, counted)
        magnitudes = np.maximum(high, -self.low) * self.per_span * ~categorical
        self.tolerance = _tolerance(magnitudes, values.dtype)


def _extent(values: Matrix) -> tuple[Floats, Floats, Bools]:
    """Return each column's lowest and highest value (0 if it has none), and whether it has gaps."""
    if isinstance(values, csr_array):
        n_columns = values.shape[1]
        has_zero = np.bincount(values.indices, minlength=n_columns) < values.shape[0]
        low = np.where(has_zero, 0, np.nan).astype(values.dtype)
        high = low.copy()
        np.fmin.at(low, values.indices, values.data)
        np.fmax.at(high, values.indices, values.data)
        incomplete = np.bincount(values.indices[np.isnan(values.data)], minlength=n_columns) > 0
    else:
        low, high = values.min(axis=0), np.fmax.reduce(values)
        incomplete = np.isnan(low)
        if incomplete.any():
            low = np.fmin.reduce(values)
    low, high = (np.where(np.isnan(end), 0, end).astype(np.float64) for end in (low, high))
    return low, high, incomplete


def _count_categories(values: Matrix, which: NDArray[Any]) -> Floats:
    """Count the distinct values in some columns, each of which has a missing cell."""
    if isinstance(values, csr_array):
        by_column = values[:, which].tocsc()
        stored = np.split(by_column.data, by_column.indptr[1:])[:-1]
        columns: Any = (np.append(cells, [0] * (len(cells) < values.shape[0])) for cells in stored)
    else:
        columns = (values[:, column] for column in which)
    return np.array([len(np.unique(cells)) - 1 for cells in columns], np.float64)


def _tolerance(magnitudes: Floats, dtype: Any) -> float:
    """Return how far apart two distances can be and still tie.

    0.3 − 0.2 is not 0.2 − 0.1 in floating point, and an offset or a new unit rounds every cell
    anew. Two distances hold four cells of each column, and the columns' errors are independent.
    """
    rounding = 4 * float(np.finfo(dtype).eps) * float(np.linalg.norm(magnitudes))
    return min(max(rounding, _MIN_TOLERANCE), _MAX_TOLERANCE)
