"""The matrix A, whose columns are the atoms, in whichever form it came."""

import operator
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from pared._numeric import Floats, Ints, map_blocks, require_memory

Numbers: TypeAlias = NDArray[Any]  # float64 or complex128.
Product: TypeAlias = Callable[[Numbers], Numbers]

# Beyond this size, or its reciprocal, products of squares leave the range of float64.
_LARGEST = 1e75
_ADJOINT_MISMATCH = 1e-3  # Far above the rounding of an operator that works in float32.
_MAX_ROWS_READ = 2048
_N_PROBES = 256
_CELLS_WORTH_THREADS = 2**20
_SCATTERED_COST = 32  # Copying an atom out takes as long as multiplying by so many.
_COMPLEX_PROBE = np.exp(1j * np.arange(1.0, 4100) ** 2)


def as_numbers(values: Any, name: str) -> Numbers:
    """Return an array of float64 or complex128."""
    array = np.asarray(values)
    try:
        return array.astype(_double(array.dtype), copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real or complex numbers: {error}") from None


def require_finite(values: Numbers, name: str) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} contains {'NaN' if np.isnan(values).any() else 'infinity'}.")


def dense_product(matrix: Numbers, other: Numbers) -> Numbers:
    """Multiply in fixed blocks, so that the thread count changes no digit."""
    n_rows, n_terms = matrix.shape
    if n_rows * other.size < _CELLS_WORTH_THREADS:
        return matrix @ other
    quietly = np.errstate(over="ignore", invalid="ignore")  # The check of A names the cause.
    if n_terms > n_rows and other.ndim == 1 and matrix.flags.f_contiguous:
        # A block of these rows would be scattered over the whole matrix.
        some_terms = quietly(lambda start, stop: matrix[:, start:stop] @ other[start:stop])
        return np.asarray(np.sum(map_blocks(some_terms, n_terms, _block_length(n_terms)), axis=0))
    some_rows = quietly(lambda start, stop: matrix[start:stop] @ other)
    return np.concatenate(map_blocks(some_rows, n_rows, _block_length(n_rows)))


def _block_length(n_items: int) -> int:
    """Few blocks, since each may read a whole operand, or cut the rows of a transpose short."""
    return -(-n_items // (2 * (1 + n_items // 8192)))


def _double(dtype: Any) -> type[np.inexact[Any]]:
    return np.complex128 if dtype.kind == "c" else np.float64


def _as_matrix(A: Any) -> Any:
    if hasattr(A, "matvec"):
        return aslinearoperator(A)
    if hasattr(A, "tocsc"):
        return sparse.csc_array(A, dtype=_double(A.dtype)) if A.ndim == 2 else A
    array = as_numbers(A, "A")
    return array if array.flags.forc else array.copy()  # Or each product would copy it.


class Atoms:
    """Checks A and multiplies by it. `matrix` is an array, a CSC matrix or a LinearOperator."""

    def __init__(self, A: Any) -> None:
        self.matrix = _as_matrix(A)
        if len(self.matrix.shape) != 2 or 0 in self.matrix.shape:
            raise ValueError(
                "A must have a row for each measurement and a column for each atom, "
                f"but its shape is {self.matrix.shape}."
            )
        self.n_rows, self.n_atoms = map(int, self.matrix.shape)
        self.dtype = _double(self.matrix.dtype)
        self.is_dense = isinstance(self.matrix, np.ndarray)
        self.is_operator = isinstance(self.matrix, LinearOperator)
        self._forward: Product
        self._backward: Product
        if self.is_operator:
            self._forward, self._backward = self.matrix.matvec, self.matrix.rmatvec
        else:
            multiply = dense_product if self.is_dense else operator.matmul
            turned = self.matrix.T
            self._forward = partial(multiply, self.matrix)
            self._backward = lambda vector: multiply(turned, vector.conj()).conj()
        self.scale = self._checked_scale()

    def combine(self, coef: Numbers) -> Numbers:
        """Return A `coef`."""
        if self.is_dense and _SCATTERED_COST * np.count_nonzero(coef) < self.n_atoms:
            used = np.flatnonzero(coef)
            return coef[used] @ self.take(used)
        return self._product(self._forward, coef)

    def correlate(self, residual: Numbers) -> Numbers:
        """Return Aᴴ `residual`."""
        return self._product(self._backward, residual)

    def take(self, indices: Ints) -> Numbers:
        """Return a copy of some atoms, as rows."""
        if self.is_operator:
            return np.array([self.combine(np.eye(1, self.n_atoms, j)[0]) for j in indices])
        if not self.is_dense:
            return np.asarray(self.matrix[:, indices].T.toarray())
        # NumPy's `take` reads a matrix in row order fastest, but would copy one in column order.
        by_rows = self.matrix.flags.c_contiguous
        return np.asarray(
            self.matrix.take(indices, axis=1).T if by_rows else self.matrix.T[indices]
        )

    def as_matrix(self) -> "Atoms":
        """Return the same atoms in a form whose entries are at hand."""
        return Atoms(self.to_array()) if self.is_operator else self

    def as_dense(self) -> "Atoms":
        return self if self.is_dense else Atoms(self.to_array())

    def to_array(self) -> Numbers:
        if self.is_dense:
            return np.asarray(self.matrix)
        require_memory(
            float(self.n_rows * self.n_atoms * np.dtype(self.dtype).itemsize),
            f"A as a dense array of {self.n_rows:,} by {self.n_atoms:,}",
            "Pass some of its columns.",
        )
        if not self.is_operator:
            return np.asarray(self.matrix.toarray())
        array = np.empty((self.n_rows, self.n_atoms), self.dtype)
        for i in range(self.n_rows):
            array[i] = self._row(i)
        return array

    @cached_property
    def lengths(self) -> Floats:
        """Each atom's length. For a large operator it is an estimate, to about 5%."""
        squares = np.zeros(self.n_atoms)
        if self.is_dense:
            squares += np.einsum("ij,ij->j", self.matrix.conj(), self.matrix).real
        elif not self.is_operator:
            squares += self.matrix.multiply(self.matrix.conj()).sum(axis=0).real
        elif self.n_rows <= _MAX_ROWS_READ:
            squares += sum(np.abs(self._row(i)) ** 2 for i in range(self.n_rows))
        else:
            signs = np.random.default_rng(0).choice([-1.0, 1.0], (_N_PROBES, self.n_rows))
            squares += sum(np.abs(self.correlate(each)) ** 2 for each in signs) / _N_PROBES
        return np.sqrt(squares)

    def _row(self, index: int) -> Numbers:
        return self.correlate(np.eye(1, self.n_rows, index)[0]).conj()

    def _product(self, multiply: Product, vector: Numbers) -> Numbers:
        if self.dtype is np.float64 and vector.dtype.kind == "c":
            # NumPy would make a complex copy of A, and a real operator may drop a part.
            real, imaginary = vector.real.copy(), vector.imag.copy()
            return self._product(multiply, real) + 1j * self._product(multiply, imaginary)
        product = multiply(vector.astype(self.dtype, copy=False))
        if product.dtype.kind == "c" and self.dtype is np.float64:
            raise ValueError(
                "A has a real dtype but returns complex values. Give it dtype=complex."
            )
        return product.astype(self.dtype, copy=False)

    @np.errstate(over="ignore", invalid="ignore")
    def _checked_scale(self) -> float:
        """Return about the longest atom's length, from one product that also shows any NaN."""
        probe = _probe(self.n_rows, self.dtype)
        try:
            sums = self.correlate(probe)
        except NotImplementedError:
            raise ValueError("A is a LinearOperator without rmatvec. Give it one.") from None
        if not np.isfinite(sums).all():
            require_finite(self.matrix if self.is_dense else sums, "A")
        size = float(np.abs(sums).max())
        if size and not 1 / _LARGEST < size < _LARGEST:
            raise ValueError(f"A holds values near {size:.0e}, too far from 1. Rescale it.")
        if self.is_operator:
            self._check_adjoint(probe, sums)
        return size or 1.0

    def _check_adjoint(self, probe: Numbers, sums: Numbers) -> None:
        """A wrong adjoint would solve another problem, and pass the certificate too."""
        image = self.combine(sums)
        require_finite(image, "A")
        expected = float(np.linalg.norm(sums)) ** 2
        if abs(complex(np.vdot(probe, image)) - expected) > _ADJOINT_MISMATCH * expected:
            raise ValueError(
                "A's rmatvec is not the conjugate transpose of its matvec. Check its scale: "
                "SciPy's transforms need norm='ortho' for the inverse to be the adjoint."
            )


def _probe(size: int, dtype: Any) -> Numbers:
    """Return a fixed vector with no zero, and no pattern that a real matrix shares."""
    period = _COMPLEX_PROBE if dtype is np.complex128 else _COMPLEX_PROBE.imag
    return np.concatenate([period[:size]] * -(-size // len(period)))[:size]
