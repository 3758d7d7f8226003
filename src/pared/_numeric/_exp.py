"""The exponential of a vector of `simd`, in float32 or float64."""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from pared._numeric._kernel import kernel
from pared._numeric.simd import LANES, call_llvm, intrinsic

# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LN2_HEAD = 0.693359375
_LN2_TAIL = -2.121944400546905827679e-4
_DEGREES = {32: 7, 64: 13}  # Where the Taylor series falls below rounding, for |r| ≤ ln 2 / 2.


@kernel(inline=True)
def exp(vector: Any) -> Any:
    """Return e to the power of each lane, to within two units in the last place.

    Powers below -87.7 in float32 (-708.8 in float64) give zero, powers above 88.3 (709.4) may
    give infinity, and NaN stays NaN. As a kernel of its own, it is safe from its caller's
    `reassociate`.
    """
    return _exp(vector)


@intrinsic
def _exp(_: Any, vector: Any) -> Any:
    number = np.finfo(vector.dtype.name)
    return vector(vector), lambda context, builder, signature, x: _emit(builder, x[0], number)


def _emit(builder: Any, x: Any, number: np.finfo[Any]) -> Any:
    """Split x into n ln 2 + r, and return 2ⁿ times the series for eʳ (Cody and Waite, 1980)."""
    bias, words = number.maxexp - 1, ir.VectorType(ir.IntType(number.bits), LANES)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return call_llvm(builder, "fmuladd", x.type, a, b, c)

    def constant(value: float) -> Any:
        return x.type([value] * LANES)

    # At these ends the exponent's bits spell zero and infinity.
    for comparison, end in ((">", -bias), ("<", bias + 1)):
        limit = constant(end * math.log(2))
        x = builder.select(builder.fcmp_ordered(comparison, limit, x), limit, x)

    # Adding so large a number rounds to an integer, and leaves n + bias in the lowest bits.
    rounder = constant(1.5 * 2.0**number.nmant + bias)
    rounded = multiply_add(x, constant(1 / math.log(2)), rounder)
    n = builder.fsub(rounded, rounder)
    power_of_two = builder.shl(builder.bitcast(rounded, words), words([number.nmant] * LANES))

    r = multiply_add(n, constant(-_LN2_TAIL), multiply_add(n, constant(-_LN2_HEAD), x))
    degree = _DEGREES[number.bits]
    series = constant(1 / math.factorial(degree))
    for power in reversed(range(degree)):
        series = multiply_add(series, r, constant(1 / math.factorial(power)))
    return builder.fmul(series, builder.bitcast(power_of_two, x.type))
