"""The Cholesky factor of a Gram matrix that gains and loses one column at a time.

The leading `size` rows and columns of `factor` hold an upper triangle R, and RᵀR is the Gram
matrix. Every loop runs along a row of R.
"""

import math

from pared._numeric import Floats, kernel
from pared._numeric.loops import dot, subtract_multiple

# A column lies in the span of others if no more than this share of its squared length lies outside.
DEPENDENT = 1e-13


@kernel
def solve_forward(factor: Floats, size: int, vector: Floats) -> None:
    """Replace `vector` by R⁻ᵀ `vector`."""
    for i in range(size):
        vector[i] /= factor[i, i]
        subtract_multiple(vector[i + 1 : size], vector[i], factor[i, i + 1 : size])


@kernel
def solve_backward(factor: Floats, size: int, vector: Floats) -> None:
    """Replace `vector` by R⁻¹ `vector`."""
    for i in range(size - 1, -1, -1):
        vector[i] = (vector[i] - dot(factor[i, i + 1 : size], vector[i + 1 : size])) / factor[i, i]


@kernel
def stage_column(factor: Floats, size: int, products: Floats, squared_length: float) -> float:
    """Write a new last column of R, which joins the factor once the caller counts it in `size`.

    `products` holds the new column's products with the others, and is left holding R⁻ᵀ of them.
    Returns the squared distance from the span of the others, or 0 if the column cannot join.
    """
    solve_forward(factor, size, products)
    remainder = squared_length - dot(products[:size], products[:size])
    if remainder <= DEPENDENT * squared_length:
        return 0.0
    for i in range(size):
        factor[i, size] = products[i]
    factor[size, size] = math.sqrt(remainder)
    return remainder


@kernel
def remove_column(factor: Floats, size: int, place: int) -> None:
    """Close the gap that a column leaves, and restore the triangle with Givens rotations."""
    for i in range(size):
        row = factor[i, max(place, i - 1) : size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(place, size - 1):
        upper, lower = factor[i, i : size - 1], factor[i + 1, i : size - 1]
        length = math.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cosine, sine = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            above, below = upper[j], lower[j]
            upper[j] = cosine * above + sine * below
            lower[j] = cosine * below - sine * above
