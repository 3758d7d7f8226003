"""The Cholesky factor of a Gram matrix that gains and loses one column at a time.

The leading `size` rows and columns of `factor` hold an upper triangle R, and RᵀR is the Gram
matrix. Every loop runs along a row of R. Unsigned indices cannot count from the end, which lets
those loops vectorise without the cost of a slice.
"""

import math

from numpy import uintp

from pared._numeric import Floats, kernel

# A column lies in the span of others if no more than this share of its squared length lies outside.
DEPENDENT = 1e-13


@kernel(reassociate=True)
def solve_forward(factor: Floats, size: int, vector: Floats) -> None:
    """Replace `vector` by R⁻ᵀ `vector`."""
    for i in range(size):
        # The reciprocal need not wait for the entry before, as a division would.
        vector[i] = value = vector[i] * (1 / factor[i, i])
        for j in range(uintp(i + 1), uintp(size)):
            vector[j] -= value * factor[i, j]


@kernel(reassociate=True)
def solve_backward(factor: Floats, size: int, vector: Floats) -> None:
    """Replace `vector` by R⁻¹ `vector`."""
    for i in range(size - 1, -1, -1):
        known = 0.0
        for j in range(uintp(i + 1), uintp(size)):
            known += factor[i, j] * vector[j]
        vector[i] = (vector[i] - known) * (1 / factor[i, i])


@kernel
def stage_column(factor: Floats, size: int, products: Floats, squared_length: float) -> float:
    """Write a new last column of R, which joins the factor once the caller counts it in `size`.

    `products` holds the new column's products with the others, and is left holding R⁻ᵀ of them.
    Returns the squared distance from the span of the others, or 0 if the column cannot join.
    """
    solve_forward(factor, size, products)
    remainder = squared_length
    for i in range(size):
        remainder -= products[i] * products[i]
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
        for j in range(uintp(max(place, i - 1)), uintp(size - 1)):
            factor[i, j] = factor[i, j + uintp(1)]
    for i in range(place, size - 1):
        above, below = factor[i, i], factor[i + 1, i]
        length = math.sqrt(above * above + below * below)
        cosine, sine = above / length, below / length
        for j in range(uintp(i), uintp(size - 1)):
            above, below = factor[i, j], factor[i + 1, j]
            factor[i, j] = cosine * above + sine * below
            factor[i + 1, j] = cosine * below - sine * above
