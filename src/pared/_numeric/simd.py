"""Vectors of 16 floats for kernels, which LLVM maps onto whatever registers the processor has.

A compiler vectorises one loop at a time, and will not keep a whole tile of sums in registers.
With these a kernel says so itself. Vectors support `+`, `-`, `*`, `/` and `abs`. Nothing here
checks bounds, and nothing can be called outside a kernel.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"vector({dtype})")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


register_model(Vector)(_VectorModel)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point at `array[index]`, the first two arguments, as at a vector."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    if isinstance(index_type, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True))
    else:
        parts = [(arguments[1], index_type)]
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(Vector(array_type.dtype)).as_pointer())


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any, fastmath: Any = ()) -> Any:
    """Call the LLVM function that is overloaded on the last argument's vector type."""
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(result, [argument.type for argument in arguments]),
        f"llvm.{name}.v{LANES}{arguments[-1].type.element.intrinsic_name}",
    )
    return builder.call(function, arguments, fastmath=fastmath)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return 16 values along the last axis of a C-contiguous array, from `index` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return (Vector(array.dtype)(array, index), build) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector along the last axis of a C-contiguous array, from `index` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, index, vector), build) if fits else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching a place in a flat array into the cache. It may lie past the end."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        for_reading, into_second_cache, as_data = map(cgutils.int32_t, (0, 2, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, into_second_cache, as_data])

    return types.void(array, types.intp), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Return a vector with a float32 or float64 value in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(empty, arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, LANES)(None))

    return Vector(value)(value), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = arguments[0].type.element
        return call_llvm(
            builder, "vector.reduce.fadd", lane, lane(0), arguments[0], fastmath=("reassoc",)
        )

    return vector.dtype(vector), build


@intrinsic
def widen(_: Any, vector: Any) -> Any:
    """Return a float32 or float64 vector as float64."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return Vector(types.float64)(vector), build


@intrinsic
def smallest(_: Any, vector: Any) -> Any:
    """Return the smallest of the lanes, none of which may be NaN."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = arguments[0].type.element
        return call_llvm(
            builder, "vector.reduce.fmin", lane, arguments[0], fastmath=("nnan", "nsz")
        )

    return vector.dtype(vector), build


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`, in one instruction where the processor has it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call_llvm(builder, "fmuladd", arguments[0].type, *arguments)

    return a(a, a, a), build


@intrinsic
def at_most(_: Any, a: Any, b: Any) -> Any:
    """Return an integer whose bit i says whether `a <= b` in lane i."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, a), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Return the place of the lowest set bit. `bits &= bits - 1` then clears it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), build


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """Return the number of set bits. The compiler does not always see a loop for this."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), build


def _lane_by_lane(emit: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Make an operation on two vectors from the instructions that `emit` builds."""

    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, arguments: emit(builder, *arguments)

    return operation


def _choose(comparison: str) -> Callable[..., Any]:
    return _lane_by_lane(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
    )


minimum = _choose("<")
maximum = _choose(">")


def _define_operators(emit: Callable[[Any, Any, Any], Any], *operators: Any) -> None:
    operation = _lane_by_lane(emit)

    def implement(a: Any, b: Any) -> Callable[[Any, Any], Any] | None:
        def on_vectors(a: Any, b: Any) -> Any:
            return operation(a, b)

        return on_vectors if isinstance(a, Vector) and a == b else None

    for each in operators:
        overload(each)(implement)


_define_operators(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define_operators(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define_operators(ir.IRBuilder.fmul, operator.mul, operator.imul)
_define_operators(ir.IRBuilder.fdiv, operator.truediv, operator.itruediv)


@intrinsic
def _magnitude(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call_llvm(builder, "fabs", arguments[0].type, *arguments)

    return vector(vector), build


def _implement_abs(vector: Any) -> Callable[[Any], Any] | None:
    def on_vector(vector: Any) -> Any:
        return _magnitude(vector)

    return on_vector if isinstance(vector, Vector) else None


overload(abs)(_implement_abs)
