"""Online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2010).

Each step codes a batch of rows, adds the codes to two running sums that slowly forget, and moves
each atom in turn to where those sums put the least error.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pared._numeric import Floats, Ints, Matrix, kernel
from pared._numeric.coding import Coder, Rule
from pared._numeric.loops import dot, subtract_multiple

# Codes bend to the atoms that they were found on, which hides how far the atoms should move.
# Counting each residual nearly twice halves the steps needed, and below 2 it still descends.
_OVER_RELAXATION = 1.9
# Up to this many atoms, BLAS on dense codes beats skipping their zeros.
_MAX_ATOMS_FOR_DENSE_CODES = 64
_GROUP_ATOMS = 32
# An atom is idle if it is worth less than this share of the median atom. After the first batches
# that holds only for near copies: another may be right about something rare, unless it is dead.
_IDLE_SHARE = 0.3
_DEAD_SHARE = 0.02
_EXPLORING_BATCHES = 32
_COPY_COSINE = 0.85


class Learner:
    """Atoms of length 1, and what is remembered of the rows that shaped them."""

    def __init__(self, atoms: Floats, positive_atoms: bool) -> None:
        self.atoms = atoms
        self.batch_rows = max(2 * len(atoms), 256)
        self.n_steps = 0
        self.n_rows_seen = 0
        self._floor = 0.0 if positive_atoms else -math.inf
        self._next_review = 8  # In full batches, and then 12, 16, 24, 32, 48 and so on.
        self._n_batches = 0.0
        self._code_products = np.zeros((len(atoms), len(atoms)))  # The paper's A.
        self._row_products = np.zeros_like(atoms)  # The paper's B.

    def step(
        self,
        batch: NDArray[Any],
        rule: Rule,
        n_jobs: int | None,
        n_rows: float = math.inf,
        settling: bool = False,
    ) -> None:
        """Learn from a batch that was drawn from `n_rows` rows."""
        rows = np.ascontiguousarray(batch, np.float64)
        codes = self._code(rows, rule, n_jobs)
        residuals = rows - codes @ self.atoms if self._n_batches >= self._next_review else None
        self._remember(rows, codes, 1 - len(rows) / min(self._memory_rows(settling), n_rows))
        self._move_atoms()
        if residuals is not None:
            self._next_review += 2 ** (self._next_review.bit_length() - 2)
            self._replace_idle_atoms(residuals, rule.alpha)
        self._n_batches += len(rows) / min(self.batch_rows, n_rows)
        self.n_rows_seen += len(rows)
        self.n_steps += 1

    def objective(self, rows: Floats, rule: Rule, n_jobs: int | None) -> float:
        codes: Any = self._code(rows, rule, n_jobs)
        residuals = rows - codes @ self.atoms
        return float(np.vdot(residuals, residuals) / 2 + rule.alpha * abs(codes).sum())

    def turn(self, matrix: Floats) -> None:
        """Go on in the coordinates that multiplying each row by `matrix` gives."""
        self.atoms, self._row_products = self.atoms @ matrix, self._row_products @ matrix

    def _code(self, rows: Floats, rule: Rule, n_jobs: int | None) -> Matrix:
        coder = Coder(self.atoms)
        code = coder.dense if len(self.atoms) <= _MAX_ATOMS_FOR_DENSE_CODES else coder.sparse
        return code(rows, rule, n_jobs)

    def _remember(self, rows: Floats, codes: Matrix, kept_share: float) -> None:
        self._code_products *= kept_share
        self._row_products *= kept_share
        if isinstance(codes, csr_array):
            _add_products(codes.data, codes.indices, codes.indptr, self._code_products)
            stretched = _OVER_RELAXATION * rows - (_OVER_RELAXATION - 1) * (codes @ self.atoms)
            self._row_products += codes.T @ stretched
        else:  # The same sums, in the order that passes over wide rows only once.
            products = codes.T @ codes
            self._code_products += products
            self._row_products += (_OVER_RELAXATION * codes).T @ rows
            self._row_products -= (_OVER_RELAXATION - 1) * products @ self.atoms

    def _memory_rows(self, settling: bool) -> float:
        """A short memory lets the atoms move, and a long one lets them settle. So it grows."""
        n_batches = max(min(self._n_batches / 16, math.sqrt(self._n_batches)), 1)
        return n_batches * self.batch_rows * (8 if settling else 1)

    def _move_atoms(self) -> None:
        """The paper's Algorithm 2, a group of atoms at a time so that BLAS does most of it."""
        for start in range(0, len(self.atoms), _GROUP_ATOMS):
            group = slice(start, start + _GROUP_ATOMS)
            pulls = self._row_products[group] - self._code_products[group] @ self.atoms
            among = self._code_products[group, group].copy()
            _move_in_turn(self.atoms[group], pulls, among, self._floor)

    def _idle_atoms(self) -> Ints:
        """An atom's worth is the part of its work that no busier atom could take over."""
        usage = self._code_products.diagonal()
        overlaps = np.where(usage[:, None] < usage, (self.atoms @ self.atoms.T) ** 2, 0).max(axis=1)
        worth = usage * (1 - overlaps)
        is_suspect = (overlaps > _COPY_COSINE**2) | (self._n_batches <= _EXPLORING_BATCHES)
        shares = np.where(is_suspect, _IDLE_SHARE, _DEAD_SHARE)
        return np.flatnonzero(worth <= shares * np.median(worth))

    def _replace_idle_atoms(self, residuals: Floats, alpha: float) -> None:
        """Point them at what the batch left most unexplained."""
        idle = self._idle_atoms()
        residuals = np.maximum(residuals, self._floor)
        lengths = np.linalg.norm(residuals, axis=1)
        # A residual no longer than alpha would not pay for its own atom.
        n_replaced = min(len(idle), int(np.count_nonzero(lengths > 1.01 * alpha)))
        idle, worst = idle[:n_replaced], np.argsort(-lengths, kind="stable")[:n_replaced]
        # The remembered rows lose the idle atoms' part, or the others would bend to cover it.
        self._row_products -= self._code_products[:, idle] @ self.atoms[idle]
        self._code_products[idle] = self._code_products[:, idle] = self._row_products[idle] = 0
        self.atoms[idle] = residuals[worst] / lengths[worst, None]


@kernel(uncounted=True)
def _add_products(
    values: Floats, atoms: NDArray[Any], starts: NDArray[Any], products: Floats
) -> None:
    """Add CᵀC to `products`, for the CSR matrix C."""
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            value, sums = values[i], products[atoms[i]]
            for j in range(starts[row], starts[row + 1]):
                sums[atoms[j]] += value * values[j]


@kernel(uncounted=True)
def _move_in_turn(atoms: Floats, pulls: Floats, code_products: Floats, floor: float) -> None:
    """Put each atom at its best place on the unit sphere, given the others.

    An atom's pull is the downhill slope of the error. Each move changes the later atoms' pulls.
    """
    for j in range(len(atoms)):
        atom, moved, usage = atoms[j], pulls[j], code_products[j, j]
        if usage == 0:
            continue
        for k in range(len(atom)):
            value = atom[k] + moved[k] / usage
            moved[k] = value if value > floor else floor
        length = math.sqrt(dot(moved, moved))
        if not 0 < length < math.inf:
            continue
        for k in range(len(atom)):
            value = moved[k] / length
            atom[k], moved[k] = value, value - atom[k]
        for later in range(j + 1, len(atoms)):
            subtract_multiple(pulls[later], code_products[j, later], moved)
