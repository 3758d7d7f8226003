"""Coding rows on a dictionary, a block at a time."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._numeric import Floats, aligned, map_blocks, require_memory, single_threaded_blas
from pared._numeric.active_set import ActiveSet
from pared._numeric.coding._codes import Codes
from pared._numeric.coding._lasso import code_by_lasso
from pared._numeric.coding._pursuit import Basis, code_by_least_angle, code_by_pursuit
from pared._numeric.coding._strips import whole_strips

Result = TypeVar("Result")

ALGORITHMS = ("lasso", "omp", "ols", "lars", "threshold")

# Blocks are sized by their rows' products with the atoms. Small ones spread a batch over the
# threads, and large ones make them wait less often for the GIL.
_MIN_BLOCK_PRODUCTS, _MAX_BLOCK_PRODUCTS = 2**15, 2**17
_CELLS_PER_PRODUCT = 8  # Reading so many cells of a long row costs as much as coding one product.
_WANTED_BLOCKS = 16
_MIN_BLOCK_ROWS = 32


class Rule(NamedTuple):
    """Which code is wanted."""

    algorithm: str
    alpha: float = 0.0  # For "lasso" and "threshold", as is `positive`.
    positive: bool = False
    max_atoms: int = 1  # For the others.
    tolerance: float = 0.0  # The squared error that is enough, for "omp" and "ols".


class Coder:
    """A dictionary, (n_atoms, n_columns), made ready to code rows."""

    def __init__(self, atoms: NDArray[Any]) -> None:
        self.n_atoms, n_columns = atoms.shape
        self._max_independent = min(self.n_atoms, n_columns)
        lengths = np.sqrt(squared_lengths(np.asarray(atoms, np.float64), "The dictionary"))
        self._lengths = np.where(lengths > 0, lengths, 1.0)
        self._units = atoms / self._lengths[:, None]
        # The kernels work on whole strips. Atoms of zeros fill the last, and never join a code.
        self._width = whole_strips(self.n_atoms)

    @cached_property
    def _gram(self) -> Floats:
        """The products of the unit atoms with each other."""
        require_memory(
            8.0 * self._width**2,
            f"The Gram matrix of {self.n_atoms:,} atoms",
            "Use fewer atoms, or code each row with Lasso or matching_pursuit, which need none.",
        )
        return self._products(self._units, self._width)

    def _products(self, rows: Floats, height: int) -> Floats:
        """Return the rows' products with the unit atoms, filled with zeros to (height, width)."""
        products = aligned(np.float64, height, self._width)
        products[len(rows) :] = products[:, self.n_atoms :] = 0
        np.matmul(rows, self._units.T, out=products[: len(rows), : self.n_atoms])
        return products

    def dense(self, rows: NDArray[Any], rule: Rule, n_jobs: int | None = None) -> Floats:
        """Return the codes of the rows, (n_rows, n_atoms)."""
        require_memory(
            8.0 * len(rows) * self.n_atoms,
            f"A dense array of {len(rows):,} codes on {self.n_atoms:,} atoms",
            "Ask for sparse output.",
        )
        dense = np.zeros((len(rows), self.n_atoms))

        def spread(start: int, codes: Codes) -> None:
            dense[start:][codes.owners(), codes.atoms] = codes.values

        self._each_block(rows, rule, n_jobs, spread)
        return dense

    def sparse(self, rows: NDArray[Any], rule: Rule, n_jobs: int | None = None) -> csr_array:
        """Return the codes of the rows as a sparse matrix."""
        codes = Codes.stacked(self._each_block(rows, rule, n_jobs, lambda _, codes: codes))
        return csr_array(tuple(codes), shape=(len(rows), self.n_atoms))

    def _each_block(
        self,
        rows: NDArray[Any],
        rule: Rule,
        n_jobs: int | None,
        keep: Callable[[int, Codes], Result],
    ) -> list[Result]:
        def work(start: int, stop: int) -> Result:
            block = np.ascontiguousarray(rows[start:stop], np.float64)
            squares = squared_lengths(block, "X")
            products = self._products(block, len(block))
            if rule.algorithm == "threshold":
                return keep(start, self._threshold(products, rule))
            solve = self._lasso if rule.algorithm == "lasso" else self._greedy
            return keep(start, solve(products, squares, rule).trimmed())

        n_products = max(len(rows) * self._width // _WANTED_BLOCKS, _MIN_BLOCK_PRODUCTS)
        row_cells = max(self._width, rows.shape[1] // _CELLS_PER_PRODUCT)
        block_rows = max(min(n_products, _MAX_BLOCK_PRODUCTS) // row_cells, _MIN_BLOCK_ROWS)
        with single_threaded_blas():
            if rule.algorithm != "threshold":
                _ = self._gram  # Or every thread would compute it.
            return map_blocks(work, len(rows), block_rows, n_jobs)

    def _lasso(self, products: Floats, squares: Floats, rule: Rule) -> Codes:
        active = ActiveSet.with_room(self._max_independent)
        penalties = np.zeros(self._width)
        penalties[: self.n_atoms] = rule.alpha / self._lengths
        codes = Codes.with_room(len(products), len(active.members))
        if not code_by_lasso(
            self._gram, self._lengths, products, squares, penalties, rule.positive, active, codes
        ):
            raise ArithmeticError(
                "Rounding error keeps an L1 code from settling. Raise alpha, or drop atoms that "
                "are nearly combinations of a few others."
            )
        return codes

    def _greedy(self, products: Floats, squares: Floats, rule: Rule) -> Codes:
        room = min(rule.max_atoms, self._max_independent)
        rows = aligned(np.float64, room + 1, self._width)
        basis = Basis(
            members=np.empty(room, np.int64),
            coordinates=np.empty(room),
            factor=np.empty((room + 1, room)),
            column=np.empty(room),
            in_order=np.arange(room),
            axes=rows[:room],
            per_atom=rows[room],
        )
        codes = Codes.with_room(len(products), room)
        if rule.algorithm == "lars":
            code_by_least_angle(self._gram, self._lengths, products, basis, codes)
        else:
            look_ahead, tolerance = rule.algorithm == "ols", rule.tolerance or -math.inf
            code_by_pursuit(
                self._gram, self._lengths, products, squares, tolerance, look_ahead, basis, codes
            )
        return codes

    def _threshold(self, products: Floats, rule: Rule) -> Codes:
        products = products[:, : self.n_atoms] * self._lengths
        kept = (products if rule.positive else np.abs(products)) > rule.alpha
        values = products[kept] - np.copysign(rule.alpha, products[kept])
        return Codes(values, kept.nonzero()[1], np.append(0, kept.sum(axis=1).cumsum()))


def squared_lengths(rows: Floats, name: str) -> Floats:
    """Return the squared length of each row, or raise unless all are finite."""
    squares: Floats = np.einsum("ij,ij->i", rows, rows)
    if not squares.max() < math.inf:
        if np.isfinite(rows).all():
            raise ValueError(f"{name} holds values too large to square. Scale it below 1e150.")
        raise ValueError(f"{name} contains {'NaN' if np.isnan(rows).any() else 'infinity'}.")
    return squares
