"""From a signal to few measurements, and back."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from pared._estimator import check_count, random_generator
from pared.sparse._sensing._atoms import Atoms, Numbers, as_numbers, require_finite
from pared.sparse._sensing._basis_pursuit import CHEAP_CELLS, MAX_ITER, TOL, least_l1
from pared.sparse._sensing._matching_pursuit import greedy_fit
from pared.sparse._sensing._problem import Problem
from pared.sparse._sensing._transforms import basis_of, measurement_of


class CompressedSensing:
    """Measure a signal x as y = Φx, and recover it as x = Ψs with few nonzeros in s.

    Parameters
    ----------
    shape : int or tuple of int
        Of one signal.
    n_measurements : int
        At most the number of values in a signal.
    measurement : {"transform", "gaussian", "bernoulli"}
        Φ. "transform" shuffles the signal, flips random signs and keeps random frequencies of its
        DCT; it stores no matrix. The others are dense, with normal or ±1 entries. All are scaled
        so that y is about as long as x.
    basis : {"identity", "dct"}, array of shape (n_atoms, n_values), or a fitted dictionary
        Ψ. "dct" is orthonormal, along every axis. A dictionary's `components_` are its atoms.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same Φ.

    Attributes
    ----------
    A : ndarray or LinearOperator of shape (n_measurements, n_atoms)
        ΦΨ, for `basis_pursuit`, `matching_pursuit` or `restricted_isometry`.

    Examples
    --------
    >>> import numpy as np
    >>> signal = np.cos(np.pi * 9 * (np.arange(500) + 0.5) / 500)
    >>> sensing = CompressedSensing(500, 25, basis="dct", random_state=0)
    >>> y = sensing.measure(signal)
    >>> y.shape, np.allclose(sensing.recover(y), signal)
    ((25,), True)
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        n_measurements: int,
        *,
        measurement: str = "transform",
        basis: Any = "identity",
        random_state: Any = None,
    ) -> None:
        sides = shape if isinstance(shape, Sequence) and len(shape) else [shape]
        self.shape = tuple(check_count(side, "Each side of shape") for side in sides)
        self.n_measurements = check_count(n_measurements, "n_measurements")
        self._size = math.prod(self.shape)
        if n_measurements > self._size:
            raise ValueError(
                f"n_measurements is {n_measurements}, but a signal has only {self._size} values."
            )
        self._basis = basis_of(basis, self.shape)
        rng = random_generator(random_state)
        self._measurement = measurement_of(measurement, self.n_measurements, self._size, rng)
        sample = self._correlate(np.zeros(self.n_measurements))
        self._n_atoms, self._dtype = len(sample), sample.dtype
        self._is_dense = measurement != "transform" or not isinstance(basis, str)

    @cached_property
    def A(self) -> Any:
        shape = self.n_measurements, self._n_atoms
        if self._is_dense or math.prod(shape) <= CHEAP_CELLS:
            return self._correlate(np.eye(self.n_measurements)).conj()
        return LinearOperator(
            shape,
            matvec=lambda coef: self._measurement.forward(self._basis.forward(coef.ravel())),
            rmatvec=lambda y: self._correlate(y.ravel()),
            dtype=self._dtype,
        )

    def measure(self, signal: ArrayLike) -> Numbers:
        """Take signals of shape (..., *shape) to measurements of shape (..., n_measurements)."""
        signal = _checked(signal, "signal", self.shape)
        return self._measurement.forward(
            signal.reshape(*signal.shape[: -len(self.shape)], self._size)
        )

    def recover(
        self,
        y: ArrayLike,
        noise: float = 0.0,
        *,
        n_nonzero_coefs: int | None = None,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
    ) -> Numbers:
        """Take measurements of shape (..., n_measurements) to signals of shape (..., *shape).

        Each signal is found by `basis_pursuit`, which warns unless it is optimal. Given
        `n_nonzero_coefs`, it is found by `matching_pursuit`. The parameters are theirs.
        """
        given = np.asarray(y)  # Its dtype tells the solvers what is rounding error.
        atoms = Atoms(self.A)
        y = _checked(given, "y", (self.n_measurements,))
        coef = np.empty((*y.shape[:-1], self._n_atoms), np.result_type(y, self._dtype))
        for index in np.ndindex(y.shape[:-1]):
            problem = Problem(atoms, given[index], noise)
            if n_nonzero_coefs is None:
                coef[index] = least_l1(problem, tol, max_iter).coef
            else:
                coef[index] = greedy_fit(problem, n_nonzero_coefs).coef
        return self.synthesize(coef)

    def synthesize(self, coef: ArrayLike) -> Numbers:
        """Take coefficients of shape (..., n_atoms) to signals of shape (..., *shape)."""
        coef = _checked(coef, "coef", (self._n_atoms,))
        return self._basis.forward(coef).reshape(*coef.shape[:-1], *self.shape)

    def _correlate(self, y: Numbers) -> Numbers:
        return self._basis.adjoint(self._measurement.adjoint(y))


def _checked(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Numbers:
    array = as_numbers(values, name)
    if array.shape[-len(shape) :] != shape:
        raise ValueError(f"{name} has shape {array.shape}, which does not end in {shape}.")
    require_finite(array, name)
    return array
