"""Orthogonal matching pursuit on one signal.

Coding many short rows pays for a Gram matrix of all atoms. One long signal does not, and an
operator has none, so this keeps orthonormal axes for the chosen atoms instead.
"""

from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg

from pared._estimator import check_count
from pared._numeric import Floats, require_memory, single_threaded_blas
from pared.sparse._sensing._atoms import Atoms, Numbers, dense_product
from pared.sparse._sensing._problem import Problem, Recovery, length
from pared.sparse._sensing._square import as_square

_NEGLIGIBLE = 1e-14  # An atom shorter than this share of the longest is a rounded zero.
_TIE = 1 - 1e-12
_ORTHOGONAL = 1e-10  # The cosine below which an atom has nothing to say about the residual.
_FIRST_ROOM = 256
_CELLS_WORTH_A_SCREEN = 2**18
_STEPS_WORTH_A_SCREEN = 16


def matching_pursuit(
    A: Any, y: ArrayLike, n_nonzero_coefs: int | None = None, noise: float = 0.0
) -> Recovery:
    """Fit y with few atoms, by orthogonal matching pursuit.

    Each step adds the atom at the smallest angle to the residual, the first of any that tie, and
    refits them all by least squares.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (n_measurements, n_atoms)
        Real or complex. The atoms need not have equal lengths.
    y : array of shape (n_measurements,)
    n_nonzero_coefs : int, optional
        The most atoms to use. Fewer are used if they fit y, or if no other would help.
    noise : float
        Stop once ‖As − y‖₂ is this small.

    Returns
    -------
    Recovery
        Never `optimal`, since a greedy choice proves nothing.

    Examples
    --------
    >>> import numpy as np
    >>> A = np.random.default_rng(0).standard_normal((20, 50))
    >>> recovery = matching_pursuit(A, 3 * A[:, 7] - A[:, 30], n_nonzero_coefs=5)
    >>> np.flatnonzero(recovery.coef), recovery.residual < 1e-12
    (array([ 7, 30]), True)
    """
    # BLAS's idle threads would spin beside ours. An operator may want them.
    with nullcontext() if hasattr(A, "matvec") else single_threaded_blas():
        return greedy_fit(Problem(Atoms(A), y, noise), n_nonzero_coefs)


def greedy_fit(problem: Problem, n_nonzero_coefs: int | None) -> Recovery:
    atoms = problem.atoms
    limit = min(atoms.n_rows, atoms.n_atoms)
    if n_nonzero_coefs is not None:
        limit = min(limit, check_count(n_nonzero_coefs, "n_nonzero_coefs"))
    stand_in = as_square(problem, n_nonzero_coefs and limit)
    A, y, noise = stand_in or (atoms, problem.y, problem.noise)
    coef = _pursue(A, y, limit, enough=max(noise, problem.rounding))
    return Recovery(coef * problem.unit, problem.misfit(coef) * problem.unit, optimal=False)


def _pursue(atoms: Atoms, y: Numbers, limit: int, enough: float) -> Numbers:
    """Return the coefficients of `limit` atoms, or of fewer that leave a residual of `enough`."""
    chooser, span = _Chooser(atoms, y.dtype, limit), _Span(atoms)
    chosen, residual = list[int](), y.copy()
    while len(chosen) < limit and (misfit := length(residual)) > enough:
        best, cosine = chooser.take_closest(residual / misfit)
        if cosine <= _ORTHOGONAL + _NEGLIGIBLE / misfit:
            break
        axis = span.add(atoms.take(np.array([best]))[0], limit)
        residual -= np.vdot(axis, residual) * axis
        chosen.append(best)

    coef = np.zeros(atoms.n_atoms, y.dtype)
    coef[chosen] = span.express(y)
    return coef


class _Chooser:
    """Finds the atom at the smallest angle. A float32 copy of a large array narrows the search."""

    def __init__(self, atoms: Atoms, dtype: Any, n_steps: int) -> None:
        self._atoms = atoms
        lengths = atoms.lengths
        self._weights = 1 / np.where(lengths > _NEGLIGIBLE * lengths.max(), lengths, np.inf)
        self._screen: NDArray[Any] | None = None
        is_large = atoms.is_dense and atoms.matrix.size >= _CELLS_WORTH_A_SCREEN
        if is_large and n_steps >= _STEPS_WORTH_A_SCREEN:
            single = np.float32 if dtype == np.float64 else np.complex64
            units = np.empty_like(atoms.matrix, single)
            self._screen = np.multiply(atoms.matrix, self._weights, out=units)

    def take_closest(self, direction: Numbers) -> tuple[int, float]:
        """Return the best atom not yet taken, and its cosine with a vector of length 1."""
        if self._screen is None:
            cosines = np.abs(self._atoms.correlate(direction))
        else:
            cosines = self._screened_products(self._screen, direction)
        cosines *= self._weights
        best = int((cosines >= _TIE * cosines.max()).argmax())
        self._weights[best] = 0
        return best, float(cosines[best])

    def _screened_products(self, screen: NDArray[Any], direction: Numbers) -> Floats:
        """Return the size of each atom's product, or zero where its angle cannot be the least."""
        rough = np.abs(dense_product(screen.T, direction.conj().astype(screen.dtype)))
        # This bounds the rounding error in a product of two unit vectors, real or complex.
        error = (len(direction) + 4) * np.finfo(np.float32).eps
        contenders = np.flatnonzero(rough >= rough.max() - 2 * error)
        sizes = np.zeros(len(rough))
        sizes[contenders] = np.abs(self._atoms.take(contenders) @ direction.conj())
        return sizes


class _Span:
    """The QR factors of the chosen atoms, by Gram-Schmidt."""

    def __init__(self, atoms: Atoms) -> None:
        self._axes: Numbers = np.empty((0, atoms.n_rows), atoms.dtype)
        self._coordinates: Numbers = np.empty((0, 0), atoms.dtype)  # A row for each atom.
        self._size = 0

    def add(self, atom: Numbers, limit: int) -> Numbers:
        """Return the new axis. `limit` is the most atoms that will ever be added."""
        size = self._size
        if size == len(self._axes):
            self._grow(min(max(size, _FIRST_ROOM), limit - size))
        axes, coordinates, outside = self._axes[:size], self._coordinates[size], length(atom)
        for _ in range(2):  # Twice is enough, and once if little of the atom cancelled.
            overlaps = dense_product(axes, atom.conj()).conj()
            atom -= dense_product(axes.T, overlaps)
            coordinates[:size] += overlaps
            before, outside = outside, length(atom)
            if outside > before / 2:
                break
        coordinates[size] = outside
        axis = self._axes[size] = atom / outside
        self._size += 1
        return axis

    def express(self, y: Numbers) -> Numbers:
        """Return the least-squares coefficients of the atoms."""
        size = self._size
        along = (self._axes[:size] @ y.conj()).conj()
        return linalg.solve_triangular(self._coordinates[:size, :size].T, along, check_finite=False)

    def _grow(self, extra: int) -> None:
        old, n_rows = self._axes.shape
        room = old + extra
        require_memory(
            float(self._axes.itemsize * room * (n_rows + room)),
            f"Matching pursuit with {room:,} atoms of {n_rows:,} rows",
            "Lower n_nonzero_coefs, or use basis_pursuit, which stores no atoms of an operator.",
        )
        axes = np.empty((room, n_rows), self._axes.dtype)
        coordinates = np.zeros((room, room), self._axes.dtype)
        axes[:old], coordinates[:old, :old] = self._axes, self._coordinates
        self._axes, self._coordinates = axes, coordinates
