"""The map of dictionary learning."""

import math
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from pared._maps._record import Record
from pared._numeric import Floats
from pared._numeric.coding import ALGORITHMS, Coder, Rule


class SparseCodeMap(Record, frozen=True, tag="sparse-code"):
    """Writes a row as a weighted sum of a few atoms. The weights are its coordinates."""

    atoms: Floats  # (n_atoms, n_inputs)
    split_sign: bool  # Give the positive parts of the weights, and then the negative parts.
    # The fields of a `Rule`.
    algorithm: str
    alpha: float
    positive: bool
    max_atoms: int
    tolerance: float

    def __post_init__(self) -> None:
        self.check_array("atoms", np.float64, None, None)
        if self.atoms.size == 0:
            raise ValueError("SparseCodeMap.atoms is empty")
        if self.algorithm not in ALGORITHMS:
            raise ValueError(f"SparseCodeMap.algorithm is not one of {', '.join(ALGORITHMS)}")
        if self.max_atoms < 1:
            raise ValueError("SparseCodeMap.max_atoms is below 1")
        if not (0 <= self.alpha < math.inf and 0 <= self.tolerance < math.inf):
            raise ValueError(
                "SparseCodeMap.alpha or tolerance is not a finite number of at least 0"
            )

    @property
    def n_inputs(self) -> int:
        return int(self.atoms.shape[1])

    @property
    def n_outputs(self) -> int:
        return len(self.atoms) * (2 if self.split_sign else 1)

    @property
    def rule(self) -> Rule:
        return Rule(self.algorithm, self.alpha, self.positive, self.max_atoms, self.tolerance)

    def __call__(self, rows: Floats, n_jobs: int | None = None) -> Floats:
        if self.split_sign:
            return self.sparse(rows, n_jobs).toarray()
        return self._coder.dense(rows, self.rule, n_jobs)

    def sparse(self, rows: Floats, n_jobs: int | None = None) -> csr_array:
        """Return the same coordinates as a sparse matrix."""
        codes = self._coder.sparse(rows, self.rule, n_jobs)
        return hstack([codes, -codes], format="csr").maximum(0) if self.split_sign else codes

    @cached_property
    def _coder(self) -> Coder:
        return Coder(self.atoms)
