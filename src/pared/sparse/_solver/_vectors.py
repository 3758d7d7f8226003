"""Loops over whole slices. Counting from zero is what lets the compiler vectorise them."""

from pared._numeric import Floats, kernel


@kernel(inline=True, reassociate=True)
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel(inline=True, reassociate=True)
def subtract_multiple(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] -= factor * source[i]
