"""The checks of a matrix of distances or kernel values that the user has made."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_array

from pared._estimator import MapTransformer
from pared._maps._kernel import NEGATIVE_ROUNDING, require_no_negative
from pared._numeric import Matrix, kernel, map_blocks
from pared._numeric.pairwise import TILE

# As a share of the largest entry. It lets through the rounding of float32, and of printing.
_ROUNDING = 1e-5
_LONGEST_DISTANCE = 1e150  # Sums of its square are finite.
_SURVEY_COLUMNS = 128


class PairTransformer(MapTransformer):
    """Names NaN before a wrong width, which scikit-learn requires where X may be precomputed."""

    def _validate_rows(self, X: Any, *, reset: bool, check_finite: bool = True) -> Matrix:
        try:
            return super()._validate_rows(X, reset=reset, check_finite=check_finite)
        except ValueError as error:
            refusal = error
        if "features as input" in str(refusal):
            check_array(X, accept_sparse="csr", input_name="X")
        raise refusal


def check_symmetric(matrix: NDArray[Any], what: str) -> tuple[float, float]:
    """Raise unless a matrix is finite, square and symmetric. Return its lowest and highest."""
    size = _side_of(matrix, what)
    strips = np.array(map_blocks(partial(_survey, matrix), size, TILE))
    lowest, highest, mismatch = strips[:, 0].min(), strips[:, 1].max(), strips[:, 2].max()
    if mismatch > _ROUNDING * max(highest, -lowest):
        assert_all_finite(matrix, input_name="X")
        top = TILE * int(strips[:, 2].argmax())
        gaps = np.abs(matrix[top : top + TILE] / 2 - matrix[:, top : top + TILE].T / 2)
        row, column = divmod(top * size + int(gaps.argmax()), size)
        raise ValueError(
            f"A precomputed {what} matrix must be symmetric, but X[{row}, {column}] is "
            f"{matrix[row, column]:g} and X[{column}, {row}] is {matrix[column, row]:g}. "
            "Correct them, or pass (X + X.T) / 2."
        )
    return float(lowest), float(highest)


def check_distances(matrix: Matrix) -> None:
    """Raise unless a matrix is non-negative and, if dense, symmetric with a diagonal of zeros."""
    if not isinstance(matrix, np.ndarray):
        _side_of(matrix, "distance")
        require_no_negative(matrix)
        return
    lowest, highest = check_symmetric(matrix, "distance")
    if lowest < -NEGATIVE_ROUNDING * highest:
        row, column = divmod(int(matrix.argmin()), len(matrix))
        raise ValueError(
            f"Negative values in data: distances must be non-negative, but X[{row}, {column}] is "
            f"{matrix[row, column]:g}."
        )
    check_squarable(highest)
    row = int(matrix.diagonal().argmax())
    if matrix[row, row] > _ROUNDING**0.5 * highest:  # It is the square that counts.
        raise ValueError(
            f"A distance matrix must have zeros on its diagonal, but X[{row}, {row}] is "
            f"{matrix[row, row]:g}. If these are similarities, use KernelPCA(kernel='precomputed')."
        )


def check_squarable(longest_distance: float) -> None:
    """Raise unless float64 can hold the squares of the distances."""
    if longest_distance > _LONGEST_DISTANCE:
        raise ValueError("The distances are too large to be squared in float64. Scale X down.")


def _side_of(matrix: Matrix, what: str) -> int:
    if matrix.shape[0] != matrix.shape[1]:
        assert_all_finite(matrix, input_name="X")
        raise ValueError(
            f"A precomputed {what} matrix must be square, but X has shape {matrix.shape}. "
            "Pass the value of every row with every other."
        )
    return int(matrix.shape[0])


@kernel
def _survey(matrix: NDArray[Any], top: int, bottom: int) -> tuple[float, float, float]:
    """Return a strip's lowest and highest up to the diagonal, and its worst gap to its mirror.

    The gap is infinite if a cell is not finite. A few columns at a time, the mirror stays in cache.
    """
    lowest, highest, mismatch = np.inf, -np.inf, 0.0
    for left in range(0, bottom, _SURVEY_COLUMNS):
        for row in range(top, bottom):
            cells = matrix[row, left : left + _SURVEY_COLUMNS]
            mirror = matrix[left : left + _SURVEY_COLUMNS, row]
            for column in range(len(cells)):
                cell, gap = cells[column], abs(cells[column] - mirror[column])
                if not gap < np.inf:
                    return lowest, highest, np.inf
                lowest, highest = min(lowest, cell), max(highest, cell)
                mismatch = max(mismatch, gap)
    return lowest, highest, mismatch
