"""Loops over whole slices. Counting from zero is what lets the compiler vectorise them."""

from pared._numeric import Floats, Singles, kernel


@kernel(inline=True, reassociate=True)
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel(inline=True, reassociate=True)
def shifted_dot(values: Floats | Singles, shift: float, factors: Floats) -> float:
    """Return `(values - shift) @ factors`."""
    total = 0.0
    for i in range(len(factors)):
        total += (values[i] - shift) * factors[i]
    return total


@kernel(inline=True, reassociate=True)
def subtract_multiple(target: Floats, factor: float, source: Floats | Singles) -> None:
    for i in range(len(target)):
        target[i] -= factor * source[i]


@kernel(reassociate=True)
def subtract_rows(rows: Floats, start: Floats, factors: Floats, result: Floats) -> None:
    """Set `result` to `start - factors @ rows`, reading only the rows whose factor is not zero."""
    for j in range(len(result)):
        result[j] = start[j]
    # Two rows at a time keep more loads in flight.
    waiting = -1
    for i in range(len(factors)):
        if factors[i] != 0 and waiting < 0:
            waiting = i
        elif factors[i] != 0:
            a, b, row_a, row_b = factors[waiting], factors[i], rows[waiting], rows[i]
            for j in range(len(result)):
                result[j] -= a * row_a[j] + b * row_b[j]
            waiting = -1
    if waiting >= 0:
        subtract_multiple(result, factors[waiting], rows[waiting])
