"""Measurements and bases. Each acts along the last axis, so that it takes many signals at once."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from pared._estimator import check_choice
from pared._numeric import require_memory
from pared.sparse._sensing._atoms import Numbers, as_numbers, require_finite


class Transform(NamedTuple):
    forward: Callable[[Numbers], Numbers]
    adjoint: Callable[[Numbers], Numbers]


def measurement_of(kind: str, n_rows: int, size: int, rng: np.random.Generator) -> Transform:
    """Draw a Φ that keeps a signal's squared length, on average."""
    check_choice(kind, "measurement", ("transform", "gaussian", "bernoulli"))
    if kind == "transform":
        return _subsampled_dct(n_rows, size, rng)
    require_memory(
        24.0 * n_rows * size,  # Φ, A, and a copy on the way from one to the other.
        f"A dense measurement matrix of {n_rows:,} by {size:,}",
        "Pass measurement='transform', which stores no matrix.",
    )
    shape = (size, n_rows)
    entries = rng.standard_normal(shape) if kind == "gaussian" else rng.choice([-1.0, 1.0], shape)
    entries /= math.sqrt(n_rows)
    return _product_with(entries)


def basis_of(basis: Any, shape: tuple[int, ...]) -> Transform:
    """Return the Ψ that takes coefficients to flattened signals."""
    if isinstance(basis, str):
        check_choice(basis, "basis", ("identity", "dct"))
        return _dct(shape) if basis == "dct" else Transform(np.asarray, np.asarray)
    if hasattr(basis, "fit") and not hasattr(basis, "components_"):
        raise ValueError(f"basis is a {type(basis).__name__} without components_. Fit it first.")
    atoms = as_numbers(getattr(basis, "components_", basis), "basis").copy()
    if atoms.shape[1:] not in (shape, (math.prod(shape),)) or not len(atoms):
        raise ValueError(
            f"basis has shape {atoms.shape}, but it needs a row for each atom, with the "
            f"{math.prod(shape)} values of a signal."
        )
    require_finite(atoms, "basis")
    return _product_with(atoms.reshape(len(atoms), -1))


def _product_with(matrix: Numbers) -> Transform:
    return Transform(lambda rows: rows @ matrix, lambda rows: (rows.conj() @ matrix.T).conj())


def _dct(shape: tuple[int, ...]) -> Transform:
    def along_each_axis(transform: Callable[..., Any]) -> Callable[[Numbers], Numbers]:
        def apply(rows: Numbers) -> Numbers:
            signals = rows.reshape(-1, *shape)
            result: Numbers = transform(signals, axes=range(1, signals.ndim), norm="ortho")
            return result.reshape(rows.shape)

        return apply

    return Transform(along_each_axis(fft.idctn), along_each_axis(fft.dctn))


def _subsampled_dct(n_rows: int, size: int, rng: np.random.Generator) -> Transform:
    """Random signs spread any signal over all frequencies, even one that is sparse in the DCT.

    A shuffle does the same for a signal whose few nonzeros lie side by side.
    """
    order = rng.permutation(size)
    undo = np.argsort(order)
    signs = rng.choice([-1.0, 1.0], size) * math.sqrt(size / n_rows)
    kept = np.sort(rng.choice(size, n_rows, replace=False))

    def forward(signals: Numbers) -> Numbers:
        spectra: Numbers = fft.dct(signals.take(order, -1) * signs, norm="ortho", overwrite_x=True)
        return spectra.take(kept, -1)

    def adjoint(measurements: Numbers) -> Numbers:
        spectra = np.zeros((*measurements.shape[:-1], size), measurements.dtype)
        spectra[..., kept] = measurements
        signals: Numbers = fft.idct(spectra, norm="ortho", overwrite_x=True) * signs
        return signals.take(undo, -1)

    return Transform(forward, adjoint)
