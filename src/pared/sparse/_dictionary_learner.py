"""Online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2010).

Each step codes a batch of rows, adds the codes to two running sums that slowly forget, and moves
each atom in turn to where those sums put the least error.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from pared._numeric import Floats, Ints, Matrix, kernel
from pared._numeric._uncounted import uncounted
from pared._numeric.coding import Coder, Rule
from pared.sparse._solver._vectors import dot, subtract_rows

# Codes bend to the atoms that they were found on, which hides how far the atoms should move.
# Counting each residual nearly twice halves the steps needed, and below 2 it still descends.
_OVER_RELAXATION = 1.9
# Up to this many atoms, BLAS on dense codes beats skipping their zeros.
_MAX_ATOMS_FOR_DENSE_CODES = 64
# An atom is idle if it is worth less than this share of the median atom.
_IDLE_SHARE = 0.3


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

    def step(self, rows: Floats, rule: Rule, n_jobs: int | None, n_rows: float = math.inf) -> None:
        """Learn from a batch that was drawn from `n_rows` rows."""
        codes, residuals = self._code(rows, rule, n_jobs)
        self._forget(len(rows), n_rows)
        if isinstance(codes, csr_array):
            _add_products(codes.data, codes.indices, codes.indptr, self._code_products)
        else:
            self._code_products += codes.T @ codes
        self._row_products += codes.T @ (rows + (_OVER_RELAXATION - 1) * residuals)
        scratch = np.empty(rows.shape[1])
        _move_atoms(self._code_products, self._row_products, self._floor, self.atoms, scratch)

        if self._n_batches >= self._next_review:
            self._next_review += 2 ** (self._next_review.bit_length() - 2)
            self._replace_idle_atoms(residuals, rule.alpha)
        self._n_batches += len(rows) / min(self.batch_rows, n_rows)
        self.n_rows_seen += len(rows)
        self.n_steps += 1

    def objective(self, rows: Floats, rule: Rule, n_jobs: int | None) -> float:
        codes, residuals = self._code(rows, rule, n_jobs)
        return float(np.vdot(residuals, residuals) / 2 + rule.alpha * abs(codes).sum())

    def _code(self, rows: Floats, rule: Rule, n_jobs: int | None) -> tuple[Matrix, Floats]:
        coder = Coder(self.atoms)
        code = coder.dense if len(self.atoms) <= _MAX_ATOMS_FOR_DENSE_CODES else coder.sparse
        codes = code(rows, rule, n_jobs)
        return codes, rows - codes @ self.atoms

    def _forget(self, n_new: int, n_rows: float) -> None:
        """A short memory lets the atoms move, and a long one lets them settle. So it grows."""
        n_batches = max(min(self._n_batches / 16, math.sqrt(self._n_batches)), 1)
        kept = 1 - n_new / min(n_batches * self.batch_rows, n_rows)
        self._code_products *= kept
        self._row_products *= kept

    def _replace_idle_atoms(self, residuals: Floats, alpha: float) -> None:
        """Point the atoms that are unused, or copy a busier one, at what is worst explained."""
        usage = self._code_products.diagonal()
        overlaps = np.where(usage[:, None] < usage, (self.atoms @ self.atoms.T) ** 2, 0)
        worth = usage * (1 - overlaps.max(axis=1))
        idle = np.flatnonzero(worth <= _IDLE_SHARE * np.median(worth))

        residuals = np.maximum(residuals, self._floor)
        lengths = np.linalg.norm(residuals, axis=1)
        # A residual no longer than alpha would not pay for its own atom.
        n_replaced = min(len(idle), int(np.count_nonzero(lengths > 1.01 * alpha)))
        idle, worst = idle[:n_replaced], np.argsort(-lengths, kind="stable")[:n_replaced]
        # The remembered rows lose the idle atoms' part, or the others would bend to cover it.
        self._row_products -= self._code_products[:, idle] @ self.atoms[idle]
        self._code_products[idle] = self._code_products[:, idle] = self._row_products[idle] = 0
        self.atoms[idle] = residuals[worst] / lengths[worst, None]


@uncounted
@kernel
def _add_products(values: Floats, atoms: Ints, starts: Ints, products: Floats) -> None:
    """Add CᵀC to `products`, for the CSR matrix C."""
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            for j in range(starts[row], starts[row + 1]):
                products[atoms[i], atoms[j]] += values[i] * values[j]


@uncounted
@kernel
def _move_atoms(
    code_products: Floats, row_products: Floats, floor: float, atoms: Floats, moved: Floats
) -> None:
    """Put each atom at its best place on the unit sphere, given the others: Algorithm 2."""
    for j in range(len(atoms)):
        usage = code_products[j, j]
        if usage == 0:
            continue
        subtract_rows(atoms, row_products[j], code_products[j], moved)
        for k in range(len(moved)):
            value = atoms[j, k] + moved[k] / usage
            moved[k] = value if value > floor else floor
        length = math.sqrt(dot(moved, moved))
        if 0 < length < math.inf:
            for k in range(len(moved)):
                atoms[j, k] = moved[k] / length
