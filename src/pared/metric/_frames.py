"""The coordinates that a metric is learned in: scaled columns, and then their principal axes."""

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._numeric import Floats, Ints, require_memory

_TAIL_SHARE = 0.05
_MAX_RANGE = 3  # Times the range without the tails. Beyond that, outliers set the range.
_FARTHEST = 10  # Ranges from the median. One cell beyond would drown every other axis.
_NULL_VARIANCE = 1e-12  # Of the largest. Less is the rounding of float32.
_RIDGE = 0.1  # Of the mean variance.
_WORKING_COPIES = 6


class ScaledColumns(NamedTuple):
    """The columns that vary, centred, and scaled to a mean variance near 1."""

    values: Floats  # (n_rows, n_varying)
    center: Floats  # (n_features,)
    scale: Floats  # (n_features,), infinite for a constant column.


def scaled_columns(X: NDArray[Any], each_alone: bool) -> ScaledColumns:
    """Divide each column by its range, or all of them by the widest range."""
    require_memory(_WORKING_COPIES * 8 * X.size, "Learning a metric", "Fit on fewer rows.")
    center, ranges = _medians_and_ranges(X)
    varying = ranges > 0
    if not varying.any():
        raise ValueError("All the rows of X are the same, so there is no distance to learn.")
    ranges = ranges[varying] if each_alone else ranges.max()
    with np.errstate(over="ignore"):
        values = (np.compress(varying, X, axis=1) - center[varying]) / ranges
    # Rounding hides what an offset or a unit does to the last digits, which would decide ties.
    values = values.clip(-_FARTHEST, _FARTHEST).astype(np.float32).astype(np.float64, order="C")

    usual = values.clip(-1, 1)
    means, size = usual.mean(axis=0), np.sqrt(usual.var(axis=0).mean())
    center[varying] += means * ranges
    scale = np.full(len(center), np.inf)
    scale[varying] = ranges * size
    return ScaledColumns((values - means) / size, center, scale)


def _medians_and_ranges(X: NDArray[Any]) -> tuple[Floats, Floats]:
    tail = int(_TAIL_SHARE * len(X))
    places = [0, tail, len(X) // 2, -1 - tail, -1]
    lowest, low, median, high, highest = np.sort(X, axis=0)[places].astype(np.float64)
    with np.errstate(over="ignore"):
        limits = np.where(high > low, _MAX_RANGE * (high - low), np.inf)
        ranges = np.minimum(highest - lowest, limits)
    if not np.isfinite(ranges).all():
        raise ValueError("The range of a column of X is too large for float64. Scale X down.")
    return median, ranges


class Frame:
    """Rows in coordinates that suit a descent, and the way back to the columns.

    A factor is a matrix with a row for each output, or for a diagonal metric a vector. A matrix is
    learned on the principal axes that have any variance, of which wide data have few.
    """

    def __init__(self, columns: Floats, diagonal: bool) -> None:
        self._axes = None if diagonal else _principal_axes(columns)
        self.rows = columns if self._axes is None else columns @ self._axes.T
        self.width = self.rows.shape[1]

    def identity(self) -> Floats:
        return np.ones(self.width) if self._axes is None else np.eye(self.width)

    def start(self, labels: Ints, n_components: int | None, spread: float) -> Floats:
        """Return a projection under which the rows' covariance has the norm `spread`."""
        factor = self.identity()
        if factor.ndim == 2 and n_components is not None and n_components < self.width:
            factor = _telling_axes(self.rows, labels, n_components)
        points = apply(factor, self.rows)
        # Outliers would shrink the start until all the other rows looked alike.
        sizes = np.einsum("ij,ij->i", points, points)
        most = np.sort(sizes)[int((1 - _TAIL_SHARE) * (len(sizes) - 1))]
        usual = points[sizes <= most].var(axis=0)
        scaled: Floats = factor * np.sqrt(spread / max(float(np.linalg.norm(usual)), _RIDGE))
        return scaled

    def for_columns(self, factor: Floats) -> Floats:
        return factor if self._axes is None else factor @ self._axes


def apply(factor: Floats, rows: Floats) -> Floats:
    """Return the rows' coordinates."""
    return rows * factor if factor.ndim == 1 else rows @ factor.T


def _principal_axes(columns: Floats) -> Floats:
    is_wide = columns.shape[1] > len(columns)
    variances, vectors = np.linalg.eigh(columns @ columns.T if is_wide else columns.T @ columns)
    real = np.flatnonzero(variances > _NULL_VARIANCE * variances[-1])[::-1]
    axes: Floats = vectors.T[real]
    return (axes / np.sqrt(variances[real, None])) @ columns if is_wide else axes


def _telling_axes(rows: Floats, labels: Ints, count: int) -> Floats:
    """Return orthonormal axes: Fisher's discriminants, and after them those of most variance."""
    shares = 1 / np.sqrt(np.bincount(labels))[labels]
    sums = csr_array((shares, (labels, np.arange(len(rows))))) @ rows
    total = rows.T @ rows
    within = total - sums.T @ sums + _RIDGE * total.diagonal().mean() * np.eye(len(total))
    _, vectors = scipy.linalg.eigh(total, within)
    return np.linalg.qr(vectors[:, : -count - 1 : -1])[0].T
