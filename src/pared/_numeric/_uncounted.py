"""Kernels that count no references to their arrays."""

from typing import Any, cast

from pared._numeric._kernel import Function


def uncounted(compiled: Function) -> Function:
    """Compile a `@kernel` without Numba's runtime. It can then neither make nor return an array.

    Otherwise each call that passes an array counts a reference with an atomic instruction, even
    when inlined, and threads that share the array fight over the count.
    """
    cast(Any, compiled).targetoptions["_nrt"] = False
    return compiled
