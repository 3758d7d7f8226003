"""The bottom eigenvectors of AᵀA, for A = I − W, as the top ones of its pseudo-inverse.

A itself is factored: its square has several times the fill, and half the digits. A is singular, as
each row of W sums to 1. Adding 1 to the diagonal at a root mends that, and changes no solution for
a right-hand side in A's range.
"""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import splu

from pared._numeric import Floats, require_memory, single_threaded_blas
from pared._numeric.eigen import SymmetricOperator, leading_eigenpairs

_TOLERANCE = 1e-10
_WEAKEST_ROOT = 1e-8  # Rounding errors grow as the root's share of the left null vector falls.
_WIDEST_RANGE = 1e-7  # Rounding in a larger eigenvalue would spoil one below this share of it.
_FEW_ROWS = 2000  # Their factors always fit, and take little time.
_NARROW_CUT_ROWS = 1000
_FACTOR_ENTRY_BYTES = 24  # At the peak, when SuperLU moves its arrays to grow them.


def require_factor_memory(n_rows: int, n_neighbors: int, cut_rows: int = 0) -> None:
    """Raise unless there is room for the factors, by an estimate.

    On a surface they grow as n log n. In more dimensions, the rows that it takes to cut the graph
    in two become a dense block.
    """
    n_entries = 0.5 * n_rows * n_neighbors * math.log2(n_rows) + 0.6 * cut_rows**2
    remedy = "Fit on a sample and transform the rest, or use Isomap, which has landmarks."
    require_memory(_FACTOR_ENTRY_BYTES * n_entries, f"LLE on {n_rows:,} rows", remedy)


def bottom_eigenpairs(weights: csr_array, root: int, count: int) -> tuple[Floats, Floats]:
    """Return the lowest eigenvalues and their vectors, (count, size), less the constant one.

    Following the weights must lead from every row to `root`.
    """
    size = weights.shape[0]
    cut_rows = _widest_front(weights, root) if size > _FEW_ROWS else 0
    require_factor_memory(size, weights.nnz // size, cut_rows)
    # Many columns at once repay their upkeep only where the factors have large dense blocks.
    panel_size = 4 if cut_rows < _NARROW_CUT_ROWS else None
    with single_threaded_blas():
        inverse = _PseudoInverse(weights, root, panel_size)
        if abs(inverse.left_null[root]) < _WEAKEST_ROOT * np.abs(inverse.left_null).max():
            root = int(np.abs(inverse.left_null).argmax())
            del inverse
            inverse = _PseudoInverse(weights, root, panel_size)
        operator = SymmetricOperator(size, inverse.times, block_size=2)
        values, vectors = np.empty(0), np.full((1, size), 1 / math.sqrt(size))
        while len(values) < count:
            pairs = leading_eigenpairs(
                operator, count - len(values), orthogonal_to=vectors, tolerance=_TOLERANCE
            )
            sure = pairs.values >= _WIDEST_RANGE * pairs.values[0]
            sure[0] = True
            values = np.append(values, 1 / pairs.values[sure])
            vectors = np.vstack([vectors, pairs.vectors[sure]])
    return values, vectors[1:]


class _PseudoInverse:
    def __init__(self, weights: csr_array, root: int, panel_size: int | None) -> None:
        size = weights.shape[0]
        at_root = np.zeros(size)
        at_root[root] = 1.0
        diagonal = csr_array((1 + at_root, np.arange(size), np.arange(size + 1)))
        # The pattern is nearly symmetric, so an order for a symmetric matrix fills in least.
        self._transposed: Any = splu(  # SciPy's stubs lack the transposed solve.
            (diagonal - weights).T,
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=1e-3,
            relax=1,
            panel_size=panel_size,
            options={"SymmetricMode": True, "Equil": False},
        )
        self.left_null = self._transposed.solve(at_root)
        self.left_null /= np.linalg.norm(self.left_null)

    def times(self, block: Floats) -> Floats:
        """Solve AᵀA y = x, up to a constant, for columns x that sum to zero."""
        halfway = self._transposed.solve(block)
        halfway -= np.outer(self.left_null @ halfway, self.left_null).T
        return np.asarray(self._transposed.solve(halfway, "T"))


def _widest_front(weights: csr_array, root: int) -> int:
    """Return the longest queue of a breadth-first search, which is a cut through the graph."""
    order, parents = breadth_first_order(weights, root, directed=False)
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    return int((ranks[order[1:]] - ranks[parents[order[1:]]]).max())
