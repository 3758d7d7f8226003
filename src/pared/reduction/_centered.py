"""Products with centred rows, whatever their storage.

Rows are first moved by a `shift` that is near their mean, so that no large offset is left to
cancel. The small offset that remains is then taken out of each product.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from pared._numeric import Floats, aligned
from pared._numeric.eigen import SymmetricOperator


class CenteredRows(ABC):
    """The centred rows as a tall matrix T, (length, size): themselves, or if wide their transpose.

    T'T is then the smaller of the scatter matrix and the Gram matrix.
    """

    shift: Floats
    offset: Floats  # The mean of the shifted rows.
    trace: float  # Of T'T.
    n_free_vectors = 1  # A product with so many costs little more than with one.
    tolerance = 1e-12  # Of an eigenpair's residual, as a share of its value.

    def __init__(self, n_rows: int, n_columns: int) -> None:
        self.n_rows = n_rows
        self.is_wide = n_columns > n_rows
        self.size, self.length = sorted((n_rows, n_columns))

    @property
    def offset_squares(self) -> float:
        """What the offset adds to the sum of squares."""
        return self.n_rows * float(np.square(self.offset).sum())

    @property
    def operator(self) -> SymmetricOperator:
        """T'T as two products, which keeps the digits that forming it would lose."""
        return SymmetricOperator(self.size, self._square_times, self.n_free_vectors)

    @abstractmethod
    def square(self) -> Floats | SymmetricOperator:
        """Return T'T in the form that is quickest to solve."""

    def square_on(self, basis: Floats) -> Floats:
        """Return T'T within the span of orthonormal rows."""
        image = self.times(basis.T)
        return image.T @ image

    def times(self, vectors: Floats) -> Floats:
        """Return T times the columns of `vectors`."""
        if self.is_wide:
            return self._shifted_times(_less_mean(vectors))
        return _less_mean(self._shifted_times(vectors))

    def _less_offset(self, square: Floats) -> Floats:
        """Turn the square of the shifted rows into T'T, in place."""
        if self.is_wide:
            square -= square.mean(axis=0)
            square -= square.mean(axis=1, keepdims=True)
        else:
            square -= np.outer(self.offset, self.n_rows * self.offset)
        return square

    def _square_times(self, vectors: Floats) -> Floats:
        if self.is_wide:
            return _less_mean(self._there_and_back(_less_mean(vectors), np.zeros(vectors.shape[1])))
        return self._there_and_back(vectors, self.offset @ vectors)

    @abstractmethod
    def _shifted_times(self, vectors: Floats) -> Floats: ...

    @abstractmethod
    def _there_and_back(self, vectors: Floats, means: Floats) -> Floats:
        """Return `S.T @ (S @ vectors - means)`, where S is T with its offset still in it."""


def in_groups(
    multiply: Callable[[Floats, Floats], Floats], width: int, vectors: Floats, means: Floats
) -> Floats:
    """Apply `multiply(vectors, means)` to `width` vectors at a time. Zeros fill the last group."""
    size, product = len(vectors), np.empty(vectors.shape)
    for first in range(0, len(means), width):
        at, count = slice(first, first + width), min(len(means) - first, width)
        group = aligned(np.float64, size + 1, width)
        group[:size, :count], group[size, :count], group[:, count:] = vectors[:, at], means[at], 0.0
        product[:, at] = multiply(group[:size], group[size])[:size, :count]
    return product


def _less_mean(vectors: Floats) -> Floats:
    centered: Floats = vectors - np.einsum("ij->j", vectors) / len(vectors)
    return centered
