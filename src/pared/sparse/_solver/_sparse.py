"""A sparse matrix, centred implicitly so that it stays sparse."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pared._numeric import Floats, Ints, kernel
from pared.sparse._solver._descent import SWEEPS_PER_ITERATION
from pared.sparse._solver._design import Design, require_finite
from pared.sparse._solver._optimality import optimise

# Implicit centring cancels digits in a column whose mean makes up more than this share of its
# squared length. Such a column has next to no zeros, so centring it outright costs no memory.
_MOSTLY_MEAN = 0.99
_MAX_GRAM_COLUMNS = 2048  # 32 MB.
_MAX_GRAM_COST = 50  # Or descent would use up max_iter first.


class _Columns(NamedTuple):
    """Weighted but uncentred columns, in compressed form."""

    values: Floats
    rows: NDArray[Any]  # Unsigned, which spares each look-up a test for negative indices.
    starts: NDArray[Any]


class SparseDesign(Design):
    """Column j stands for its stored values less `offsets[j]` times the root weights."""

    def __init__(self, X: sparse.csc_array, weights: Floats | None, centre: bool) -> None:
        super().__init__(X.shape, weights, centre)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        squares = self._store(X)
        offset = np.flatnonzero(self.offsets**2 > _MOSTLY_MEAN * squares)
        if len(offset):
            self.means[offset] = X[:, offset][[self._anchor_row]].toarray()[0]
            anchors = sparse.csc_array(np.ones((self.n_rows, 1))) @ sparse.csc_array([self.means])
            squares = self._store(sparse.csc_array(X - anchors))
        self.means += self.offsets
        self.lengths: Floats = np.sqrt(np.maximum(squares - self.offsets**2, 0))

    def _store(self, X: sparse.csc_array) -> Floats:
        """Weight the columns and find their offsets. Return their uncentred squared lengths."""
        self.shifted = X  # With the columns that had large offsets moved near zero.
        unsigned = f"u{X.indices.itemsize}"
        self.columns = _Columns(
            X.data.astype(np.float64), X.indices.view(unsigned), X.indptr.astype(np.uint64)
        )
        self.offsets, squares = np.empty(self.n_columns), np.empty(self.n_columns)
        _weight(self.columns, self.root_weights, self.offsets, squares)
        require_finite(squares, X.data)
        self.offsets *= self.centre
        return squares

    def correlate(self, residual: Floats, columns: Ints | None = None) -> Floats:
        columns = np.arange(self.n_columns) if columns is None else columns
        correlations = np.empty(len(columns))
        _multiply(self.columns, columns, residual, correlations)
        return correlations

    def gram(self, columns: Ints) -> Floats:
        values, rows, starts = self.columns
        signed = f"i{rows.itemsize}"
        shape = (self.n_rows, self.n_columns)
        taken = sparse.csc_array((values, rows.view(signed), starts.astype(signed)), shape)
        taken, offsets = taken[:, columns], self.offsets[columns]
        gram: Floats = (taken.T @ taken).toarray(order="C") - np.outer(offsets, offsets)
        np.fill_diagonal(gram, self.lengths[columns] ** 2)
        return gram

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        if coef.ndim > 1:
            return np.array([self.combine(columns, each) for each in coef])
        combination: Floats = -(coef @ self.offsets[columns]) * self.root_weights
        _add_columns(self.columns, columns, coef, combination)
        return combination

    def gram_cost(self, columns: Ints) -> float:
        """Return how many iterations of descent cost as much as solving with the Gram matrix."""
        if len(columns) > _MAX_GRAM_COLUMNS:
            return np.inf
        n_stored = int((self.columns.starts[columns + 1] - self.columns.starts[columns]).sum())
        work = n_stored**2 / self.n_rows + len(columns) ** 3 / 50
        return min(work / (SWEEPS_PER_ITERATION * n_stored + 1e4), _MAX_GRAM_COST)

    def sweep(
        self, columns: Ints, alpha: float, positive: bool, coef: Floats, residual: Floats
    ) -> float:
        """Optimise each column's coefficient in turn, and keep the residual up to date."""
        moved, drift = _sweep(
            self.columns, columns, self.offsets, self.lengths, alpha, positive, coef, residual
        )
        residual -= drift * self.root_weights
        return moved


@kernel(inline=True, reassociate=True)
def _column_dot(columns: _Columns, j: int, vector: Floats) -> float:
    total = 0.0
    for entry in range(columns.starts[j], columns.starts[j + 1]):
        total += columns.values[entry] * vector[columns.rows[entry]]
    return total


@kernel(inline=True)
def _add_column(columns: _Columns, j: int, factor: float, vector: Floats) -> None:
    for entry in range(columns.starts[j], columns.starts[j + 1]):
        vector[columns.rows[entry]] += factor * columns.values[entry]


@kernel
def _weight(columns: _Columns, root_weights: Floats, means: Floats, squares: Floats) -> None:
    values, rows, starts = columns
    for j in range(len(means)):
        mean = square = 0.0
        for entry in range(starts[j], starts[j + 1]):
            scale = root_weights[rows[entry]]
            values[entry] *= scale
            mean += values[entry] * scale
            square += values[entry] ** 2
        means[j], squares[j] = mean, square


@kernel
def _multiply(columns: _Columns, chosen: Ints, vector: Floats, products: Floats) -> None:
    for place in range(len(chosen)):
        products[place] = _column_dot(columns, chosen[place], vector)


@kernel
def _add_columns(columns: _Columns, chosen: Ints, coef: Floats, vector: Floats) -> None:
    for place in range(len(chosen)):
        if coef[place] != 0:
            _add_column(columns, chosen[place], coef[place], vector)


@kernel
def _sweep(
    columns: _Columns,
    chosen: Ints,
    offsets: Floats,
    lengths: Floats,
    alpha: float,
    positive: bool,
    coef: Floats,
    residual: Floats,
) -> tuple[float, float]:
    """Sweep, letting the residual's mean drift, since centring it would touch every row."""
    moved = drift = 0.0
    for place in range(len(chosen)):
        j = chosen[place]
        correlation = _column_dot(columns, j, residual) - offsets[j] * drift
        step = optimise(coef, place, correlation, lengths[j], alpha, positive)
        if step != 0:
            _add_column(columns, j, -step, residual)
        drift -= step * offsets[j]
        moved += (step * lengths[j]) ** 2
    return moved, drift
