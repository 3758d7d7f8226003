"""A list of pairs of rows: their lengths, and the gradient of a weighted sum of those."""

import numpy as np

from pared._numeric import Floats, Ints, kernel


class Pairs:
    """Pairs of row indices, (n_pairs, 2), which the caller has checked."""

    def __init__(self, ends: Ints) -> None:
        self._ends = np.ascontiguousarray(ends, np.int64)

    def __len__(self) -> int:
        return len(self._ends)

    def squared_lengths(self, points: Floats) -> Floats:
        lengths = np.empty(len(self))
        _measure(points, self._ends, lengths)
        return lengths

    def gradient(self, points: Floats, weights: Floats) -> Floats:
        """Return the gradient, by the points, of the weighted sum of squared lengths."""
        gradient = np.zeros_like(points)
        _pull(points, self._ends, weights, gradient)
        return gradient

    def spreads(self, points: Floats, weights: Floats) -> Floats:
        """Return each column's part of the weighted sum of squared lengths."""
        gradient = self.gradient(points, weights)
        parts: Floats = np.maximum(np.einsum("ij,ij->j", points, gradient) / 2, 0)
        return parts


@kernel(reassociate=True)
def _measure(points: Floats, ends: Ints, lengths: Floats) -> None:
    for pair in range(len(ends)):
        first, second, total = ends[pair, 0], ends[pair, 1], 0.0
        for column in range(points.shape[1]):
            step = points[first, column] - points[second, column]
            total += step * step
        lengths[pair] = total


@kernel
def _pull(points: Floats, ends: Ints, weights: Floats, gradient: Floats) -> None:
    for pair in range(len(ends)):
        if weights[pair] == 0:
            continue
        for side in range(2):
            own, other, weight = ends[pair, side], ends[pair, 1 - side], 2 * weights[pair]
            for column in range(points.shape[1]):
                gradient[own, column] += weight * (points[own, column] - points[other, column])
