"""Counting the lanes that a comparison of `simd` has marked."""

from typing import Any

from numba import types

from pared._numeric.simd import _intrinsic


@_intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """Return the number of set bits. The compiler does not always see a loop for this."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), build
