"""Coding rows on a dictionary, a block at a time."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._numeric import (
    Floats,
    aligned,
    map_blocks,
    read_only,
    require_memory,
    single_threaded_blas,
)
from pared._numeric.active_set import ActiveSet
from pared._numeric.coding._codes import Codes
from pared._numeric.coding._gram import (
    Gram,
    adopt_rows,
    multiply,
    squared_lengths,
    to_scales,
)
from pared._numeric.coding._labels import MAX_PLACES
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
_MULTIPLICATIONS_WORTH_THREADS = 2**18


class Rule(NamedTuple):
    """Which code is wanted."""

    algorithm: str
    alpha: float = 0.0  # For "lasso" and "threshold", as is `positive`.
    positive: bool = False
    max_atoms: int = 1  # For the others.
    tolerance: float = 0.0  # The squared error that is enough, for "omp" and "ols".


class Coder:
    """A dictionary, (n_atoms, n_columns), made ready to code rows.

    One for a `single_use` computes only the rows of the Gram matrix that a few codes read.
    """

    def __init__(self, atoms: NDArray[Any], single_use: bool = False) -> None:
        self.n_atoms, self._max_independent = len(atoms), min(atoms.shape)
        self._atoms, self._is_single_use = read_only(atoms, np.float64), single_use
        self._scales = squared_lengths(self._atoms, "The dictionary")
        to_scales(self._scales)
        # The kernels work on whole strips. Atoms of zeros fill the last, and never join a code.
        self._width = whole_strips(self.n_atoms)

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
        n_read = len(rows) * self._room(rule)
        is_lazy = self._is_single_use and 2 * n_read <= self.n_atoms <= MAX_PLACES

        def work(start: int, stop: int) -> Result:
            return keep(start, self._code(read_only(rows[start:stop], np.float64), rule, is_lazy))

        if is_lazy:
            block_rows = 1 + 2 * _MULTIPLICATIONS_WORTH_THREADS // self._atoms.size
            return map_blocks(work, len(rows), block_rows, n_jobs)
        n_products = max(len(rows) * self._width // _WANTED_BLOCKS, _MIN_BLOCK_PRODUCTS)
        row_cells = max(self._width, rows.shape[1] // _CELLS_PER_PRODUCT)
        block_rows = max(min(n_products, _MAX_BLOCK_PRODUCTS) // row_cells, _MIN_BLOCK_ROWS)
        is_small = max(len(rows), self.n_atoms) * self._atoms.size < _MULTIPLICATIONS_WORTH_THREADS
        with nullcontext() if is_small else single_threaded_blas():
            if rule.algorithm != "threshold":
                _ = self._gram  # Or every thread would compute it.
            return map_blocks(work, len(rows), block_rows, n_jobs)

    def _code(self, block: Floats, rule: Rule, is_lazy: bool) -> Codes:
        squares = squared_lengths(block, "X")
        products = aligned(np.float64, len(block), self._width)
        if is_lazy:
            multiply(block, self._atoms, products)
        else:
            np.matmul(block, self._atoms.T, out=products[:, : self.n_atoms])
        if rule.algorithm == "threshold":
            return _threshold(products[:, : self.n_atoms], rule)
        if rule.algorithm == "lasso":  # It also reads the rows of atoms that leave again.
            gram = self._empty_gram(self.n_atoms) if is_lazy else self._gram
            return self._lasso(gram, products, squares, rule).trimmed()
        gram = self._empty_gram(len(block) * self._room(rule)) if is_lazy else self._gram
        return self._greedy(gram, products, squares, rule).trimmed()

    def _room(self, rule: Rule) -> int:
        """Return the most atoms that a code can have, unless it is by "threshold"."""
        is_greedy = rule.algorithm not in ("lasso", "threshold")
        return min(rule.max_atoms, self._max_independent) if is_greedy else self._max_independent

    def _empty_gram(self, n_rows: int) -> Gram:
        require_memory(
            8.0 * n_rows * self._width,
            f"The Gram matrix of {self.n_atoms:,} atoms",
            "Use fewer atoms, or code each row with Lasso or matching_pursuit, which need none.",
        )
        rows = aligned(np.float64, n_rows, self._width)
        return Gram(rows, np.full(self.n_atoms + 1, -1), self._atoms, self._scales)

    @cached_property
    def _gram(self) -> Gram:
        gram = self._empty_gram(self.n_atoms)
        np.matmul(self._atoms, self._atoms.T, out=gram.rows[:, : self.n_atoms])
        adopt_rows(gram, 0, self.n_atoms)
        return gram

    def _lasso(self, gram: Gram, products: Floats, squares: Floats, rule: Rule) -> Codes:
        active = ActiveSet.with_room(self._room(rule))
        penalties = np.zeros(self._width)
        penalties[: self.n_atoms] = rule.alpha * self._scales
        codes = Codes.with_room(len(products), len(active.members))
        if not code_by_lasso(gram, products, squares, penalties, rule.positive, active, codes):
            raise ArithmeticError(
                "Rounding error keeps an L1 code from settling. Raise alpha, or drop atoms that "
                "are nearly combinations of a few others."
            )
        return codes

    def _greedy(self, gram: Gram, products: Floats, squares: Floats, rule: Rule) -> Codes:
        room = self._room(rule)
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
            code_by_least_angle(gram, products, basis, codes)
        else:
            look_ahead, tolerance = rule.algorithm == "ols", rule.tolerance or -math.inf
            code_by_pursuit(gram, products, squares, tolerance, look_ahead, basis, codes)
        return codes


def _threshold(products: Floats, rule: Rule) -> Codes:
    kept = (products if rule.positive else np.abs(products)) > rule.alpha
    values = products[kept] - np.copysign(rule.alpha, products[kept])
    return Codes(values, kept.nonzero()[1], np.append(0, kept.sum(axis=1).cumsum()))
