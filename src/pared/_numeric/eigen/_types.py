"""What the eigensolver takes and gives."""

from collections.abc import Callable
from typing import NamedTuple

from pared._numeric import Floats


class SymmetricOperator(NamedTuple):
    """A symmetric matrix that is known only by its products.

    `times` takes vectors as the columns of a C-ordered array, (size, b), and returns the matrix
    times them, with BLAS held to one thread. b is at least `block_size`, unless the matrix is
    small. Wider blocks mean fewer passes but more vectors in all: choose the widest that costs
    little more than one vector does. `rounding` is the error of its products as a share of its
    norm, where that is more than float64's.
    """

    size: int
    times: Callable[[Floats], Floats]
    block_size: int = 1
    rounding: float = 0.0


class Eigenpairs(NamedTuple):
    """Eigenvalues, highest first, and their orthonormal eigenvectors."""

    values: Floats  # (count,)
    vectors: Floats  # (count, size), one in each row
    converged: bool = True
