"""A dense matrix, read where it lies: a pass over it costs far less than a centred copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import Floats, Ints, block_length, kernel, map_blocks
from pared._numeric.loops import shifted_dot
from pared.sparse._solver._design import Design, require_finite
from pared.sparse._solver._panels import weighted_gram

_ROWS_TRANSPOSED_AT_ONCE = 256


class DenseDesign(Design):
    def __init__(
        self, X: NDArray[Any], weights: Floats | None, centre: bool, n_jobs: int | None
    ) -> None:
        super().__init__(X.shape, weights, centre)
        self.n_jobs = n_jobs
        self.X = X.view() if X.flags.forc else np.ascontiguousarray(X)
        self.X.flags.writeable = False  # One compiled version serves read-only input too.
        self.anchor = X[self._anchor_row].astype(np.float64) if centre else self.means.copy()

    def correlate(self, residual: Floats) -> Floats:
        # The residual is centred, so any shift of a column gives the same product as its mean.
        return self._anchored_sums(residual * self.root_weights)

    def gram(self, columns: Ints) -> Floats:
        taken = self.take(columns)
        return taken @ taken.T

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        return coef @ self.take(columns)

    def take(self, columns: Ints) -> Floats:
        """Return some columns, as rows."""
        taken = np.empty((len(columns), self.n_rows))
        self.take_into(taken, np.arange(len(columns)), columns)
        return taken

    def take_into(self, rows: Floats, places: Ints, columns: Ints) -> None:
        """Write some columns over `rows[places]`."""

        def fill(start: int, stop: int) -> None:
            some_places, some_columns = places[start:stop], columns[start:stop]
            _gather(self.X, some_columns, self.anchor, rows, some_places)
            shifts = np.zeros(stop - start)
            _centre_and_weight(rows, some_places, self.root_weights, self.centre, shifts)
            self.means[some_columns] = self.anchor[some_columns] + shifts

        # A scattered cell costs about as much as eight in a row.
        map_blocks(fill, len(columns), block_length(len(columns), 8 * self.n_rows), self.n_jobs)

    def transposed(self) -> NDArray[Any]:
        """Return Xᵀ in row order, as it came: neither centred nor weighted."""
        if self.X.flags.f_contiguous:
            return self.X.T
        rows = np.empty(self.X.shape[::-1], self.X.dtype)

        def fill(start: int, stop: int) -> None:
            rows[:, start:stop] = self.X[start:stop].T

        map_blocks(fill, self.n_rows, _ROWS_TRANSPOSED_AT_ONCE, self.n_jobs)
        rows.flags.writeable = False
        return rows

    def covariance(self, targets: Floats) -> Floats:
        """Return the Gram matrix of all columns followed by the targets."""
        if self.centre:
            self.means[:] = self.anchor + self._anchored_sums(self.weights)
        covariance = weighted_gram(self.X, self.means, self.root_weights, targets, self.n_jobs)
        require_finite(covariance.diagonal(), self.X)
        return covariance

    def _anchored_sums(self, factors: Floats) -> Floats:
        """Return `factors @ (X - anchor)`."""
        X, anchor = self.X, self.anchor

        def of_rows(start: int, stop: int) -> Floats:
            sums = np.zeros(self.n_columns)
            _add_rows(X[start:stop], anchor, factors[start:stop], sums)
            return sums

        def of_columns(start: int, stop: int) -> Floats:
            sums = np.empty(stop - start)
            _sum_columns(X.T[start:stop], anchor[start:stop], factors, sums)
            return sums

        n, d = X.shape
        if X.flags.c_contiguous:
            sums: Floats = np.sum(map_blocks(of_rows, n, block_length(n, d), self.n_jobs), axis=0)
        else:
            sums = np.concatenate(map_blocks(of_columns, d, block_length(d, n), self.n_jobs))
        require_finite(sums, X)
        return sums


@kernel
def _add_rows(X: NDArray[Any], anchor: Floats, factors: Floats, sums: Floats) -> None:
    # Four rows at a time, or reading and writing the sums would take longer than reading X.
    n_whole = len(X) - len(X) % 4
    for i in range(0, n_whole, 4):
        a, b, c, d = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
        row_a, row_b, row_c, row_d = X[i], X[i + 1], X[i + 2], X[i + 3]
        for j in range(len(sums)):
            first = a * (row_a[j] - anchor[j]) + b * (row_b[j] - anchor[j])
            sums[j] += first + (c * (row_c[j] - anchor[j]) + d * (row_d[j] - anchor[j]))
    for i in range(n_whole, len(X)):
        for j in range(len(sums)):
            sums[j] += factors[i] * (X[i, j] - anchor[j])


@kernel(reassociate=True, uncounted=True)
def _sum_columns(columns: NDArray[Any], anchor: Floats, factors: Floats, sums: Floats) -> None:
    for j in range(len(columns)):
        sums[j] = shifted_dot(columns[j], anchor[j], factors)


@kernel
def _gather(X: NDArray[Any], columns: Ints, anchor: Floats, rows: Floats, places: Ints) -> None:
    # Few enough rows at once that what is read stays in the cache.
    band = len(X) if X.strides[0] < X.strides[1] else 32
    for first in range(0, len(X), band):
        for c, j in enumerate(columns):
            source, target = X[first : first + band, j], rows[places[c], first : first + band]
            shift = anchor[j]
            for i in range(len(source)):
                target[i] = source[i] - shift


@kernel(reassociate=True)
def _centre_and_weight(
    rows: Floats, places: Ints, root_weights: Floats, centre: bool, means: Floats
) -> None:
    for c, place in enumerate(places):
        row, mean = rows[place], 0.0
        if centre:
            for i in range(len(row)):
                mean += row[i] * root_weights[i] ** 2
        for i in range(len(row)):
            row[i] = (row[i] - mean) * root_weights[i]
        means[c] = mean
