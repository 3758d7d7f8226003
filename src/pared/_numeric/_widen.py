"""A vector operation for kernels that read float32 and compute in float64."""

from typing import Any

from numba import types

from pared._numeric.simd import _intrinsic, _Vector


@_intrinsic
def widen(_: Any, vector: Any) -> Any:
    """Return a float32 or float64 vector as float64."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return _Vector(types.float64)(vector), build
