"""How well a matrix suits compressed sensing: its coherence and its isometry constants."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pared._estimator import check_count
from pared._numeric import Floats, Ints
from pared.sparse._sensing._atoms import Atoms, Numbers

_BLOCK_CELLS = 2**20
_SMALL_SUBSET = 10  # Up to this size, an eigenvalue problem costs about the same.
_N_STARTS = 8
_GROWTH = 1 / 8
_EQUAL = 1e-12


@dataclass(frozen=True, eq=False)
class IsometryConstant:
    """What is known of δ_k.

    Attributes
    ----------
    lower_bound, upper_bound : float
        Equal if `exact`.
    exact : bool
    columns : ndarray of shape (k,)
        Columns of A that stretch or shrink some vector's square by `lower_bound`.
    """

    lower_bound: float
    upper_bound: float
    exact: bool
    columns: Ints


def mutual_coherence(A: Any) -> float:
    """Return the largest |cosine| between two columns of A. Columns of zeros are left out.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (n_measurements, n_atoms)

    Examples
    --------
    >>> mutual_coherence([[1.0, 0.0, 3.0], [0.0, 1.0, 4.0]])
    0.8
    """
    atoms = Atoms(A).as_dense()
    units = atoms.matrix.T / np.where(atoms.lengths > 0, atoms.lengths, 1)[:, None]
    return min(max(float(block.max()) for block in _overlaps(units, both_sides=False)), 1.0)


def restricted_isometry(A: Any, k: int, *, max_subsets: int = 500_000) -> IsometryConstant:
    """Find the least δ with (1 − δ)‖s‖² ≤ ‖As‖² ≤ (1 + δ)‖s‖² for every s with k nonzeros.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (n_measurements, n_atoms)
        Taken as it is: scale its columns to length 1 first, if that is what you mean.
    k : int
        Any k above the number of atoms stands for that number.
    max_subsets : int
        δ is found exactly if there are no more sets of k columns than this. A set of more than 10
        columns counts as (k / 10)² sets. Otherwise a search gives the lower bound, and the
        columns' coherence the upper one.

    Returns
    -------
    IsometryConstant

    Examples
    --------
    >>> delta = restricted_isometry([[1.0, 0.0, 0.6], [0.0, 1.0, 0.8]], k=2)
    >>> delta.exact, round(delta.upper_bound, 9), delta.columns
    (True, 0.8, array([1, 2]))
    """
    k, max_subsets = check_count(k, "k"), check_count(max_subsets, "max_subsets", at_least=0)
    atoms = Atoms(A).as_dense()
    rows, k = np.ascontiguousarray(atoms.matrix.T), min(k, atoms.n_atoms)
    excess = atoms.lengths**2 - 1
    # With one column the bounds meet, and need no Gram matrix.
    if k > 1 and math.comb(len(rows), k) * max(k, _SMALL_SUBSET) ** 2 <= (
        max_subsets * _SMALL_SUBSET**2
    ):
        delta, columns = _try_every_subset(rows, k)
        return IsometryConstant(delta, delta, True, columns)

    radii = _gershgorin_radii(rows, k)
    lower, columns = max(
        (
            _search(rows, excess, k, int(start), sign)
            for sign in (1, -1)
            for start in np.argsort(-sign * excess - radii, kind="stable")[:_N_STARTS]
        ),
        key=lambda found: found[0],
    )
    upper = float((np.abs(excess) + radii).max())
    exact = k == len(rows) or upper - lower <= _EQUAL * (1 + upper)
    return IsometryConstant(lower, lower if exact else upper, exact, np.sort(columns))


def _overlaps(rows: Numbers, both_sides: bool = True) -> Iterator[Floats]:
    """Yield the sizes in the Gram matrix, with zeros on its diagonal, some rows at a time."""
    step = max(_BLOCK_CELLS // len(rows), 16)
    for start in range(0, len(rows), step):
        first = 0 if both_sides else start
        block = np.abs(rows[start : start + step].conj() @ rows[first:].T)
        np.fill_diagonal(block[:, start - first :], 0)
        yield block


def _gershgorin_radii(rows: Numbers, k: int) -> Floats:
    """Sum each atom's k − 1 largest overlaps. With unit atoms that is at most (k − 1)·coherence."""
    if k == 1:
        return np.zeros(len(rows))
    return np.concatenate(
        [np.partition(block, 1 - k)[:, 1 - k :].sum(axis=1) for block in _overlaps(rows)]
    )


def _distortion(rows: Numbers) -> Numbers:
    gram: Numbers = rows.conj() @ rows.T
    return gram - np.eye(len(rows))


def _try_every_subset(rows: Numbers, k: int) -> tuple[float, Ints]:
    distortion, subsets = _distortion(rows), itertools.combinations(range(len(rows)), k)
    delta, worst = 0.0, np.arange(k)
    while batch := list(itertools.islice(subsets, 1 + _BLOCK_CELLS // 4 // k**2)):
        columns = np.array(batch)
        values = np.linalg.eigvalsh(distortion[columns[:, :, None], columns[:, None]])
        deltas = np.abs(values).max(axis=1)
        if deltas.max() > delta:
            delta, worst = float(deltas.max()), columns[deltas.argmax()].copy()
    return delta, worst


def _search(rows: Numbers, excess: Floats, k: int, start: int, sign: int) -> tuple[float, Ints]:
    """Grow a set that stretches (sign 1) or shrinks (−1) the most, then trade its weakest atoms."""
    columns, best = np.array([start]), (-math.inf, np.arange(k))
    while True:
        values, vectors = np.linalg.eigh(sign * _distortion(rows[columns]))
        value, vector = float(values[-1]), vectors[:, -1]
        if len(columns) == k:
            if value <= best[0] + _EQUAL:
                return best
            best = value, columns
            if k in (1, len(rows)):
                return best
        # Up to a constant, the larger eigenvalue on the plane of that vector and one more atom.
        coupling = np.abs(rows @ (vector @ rows[columns]).conj())
        gains = sign * excess + np.hypot(value - sign * excess, 2 * coupling)
        gains[columns] = -np.inf
        if len(columns) == k:
            columns = np.delete(columns, np.abs(vector).argmin())
        n_added = min(k - len(columns), 1 + int(_GROWTH * len(columns)))
        columns = np.append(columns, np.argsort(-gains, kind="stable")[:n_added])
