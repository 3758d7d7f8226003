"""Vectors of int32 whose lanes hold two int16 each, so that an instruction does twice as much."""

from typing import Any

from llvmlite import ir
from numba import types

from pared._numeric.simd import LANES, Vector, intrinsic

_HALVES = ir.VectorType(ir.IntType(16), 2 * LANES)
_WIDENED = ir.VectorType(ir.IntType(32), 2 * LANES)


@intrinsic
def halves_minimum(_: Any, a: Any, b: Any) -> Any:
    """Return the lower of each pair of halves."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second = (builder.bitcast(each, _HALVES) for each in arguments)
        lower = builder.select(builder.icmp_signed("<", first, second), first, second)
        return builder.bitcast(lower, arguments[0].type)

    return a(a, a), build


@intrinsic
def halves_multiply_add(_: Any, a: Any, b: Any, sums: Any) -> Any:
    """Add to each lane of `sums` the products of both its halves in `a` and `b`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *factors, total = arguments
        products = builder.mul(
            *(builder.sext(builder.bitcast(f, _HALVES), _WIDENED) for f in factors)
        )
        even, odd = (
            builder.shuffle_vector(products, products, total.type(list(range(half, 2 * LANES, 2))))
            for half in (0, 1)
        )
        return builder.add(total, builder.add(even, odd))

    return sums(sums, sums, sums), build


@intrinsic
def to_singles(_: Any, vector: Any) -> Any:
    """Return an int32 vector as float32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(signature.return_type))

    return Vector(types.float32)(vector), build
