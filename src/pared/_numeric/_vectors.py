"""Two more operations on the vectors of `simd`."""

from typing import Any

from numba import types

from pared._numeric.simd import _call, _intrinsic, _Vector


@_intrinsic
def widen(_: Any, vector: Any) -> Any:
    """Return a float32 or float64 vector as float64."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return _Vector(types.float64)(vector), build


@_intrinsic
def smallest(_: Any, vector: Any) -> Any:
    """Return the smallest of the lanes, none of which may be NaN."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = arguments[0].type.element
        return _call(builder, "vector.reduce.fmin", lane, arguments[0], fastmath=("nnan", "nsz"))

    return vector.dtype(vector), build
