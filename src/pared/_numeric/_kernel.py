"""The decorator that compiles a hot loop."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, overload

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher

from pared._numeric import simd

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, inline: bool = False, reassociate: bool = False, uncounted: bool = False
) -> Callable[[Function], Function]: ...
def kernel(
    function: Callable[..., Any] | None = None,
    /,
    *,
    inline: bool = False,
    reassociate: bool = False,
    uncounted: bool = False,
) -> Any:
    """Compile a function on its first call. It releases the GIL and is cached on disk.

    Numba's `parallel=True` aborts the process when two threads call it or after a fork, and
    `fastmath=True` hides NaN and infinity, so neither is offered. Use `map_blocks` for threads.

    Parameters
    ----------
    inline
        Paste the body into the kernels that call it.
    reassociate
        Let sums be reordered and fused with products, so that they vectorise. For finite values.
    uncounted
        Count no references to arrays. Counting takes an atomic instruction for each array passed
        to a kernel, even an inlined one, and threads fight over the count. Without it a kernel
        can neither make nor return an array.
    """
    options = {
        "nopython": True,
        "nogil": True,
        "error_model": "numpy",  # No test for zero before each division.
        "fastmath": {"reassoc", "contract"} if reassociate else False,
        "forceinline": inline,
        "no_cfunc_wrapper": True,
    }
    if uncounted:
        options["_nrt"] = False
    compile_lazily = functools.partial(_Kernel, targetoptions=options)
    return compile_lazily if function is None else compile_lazily(function)


class _Kernel(CPUDispatcher):
    def __init__(self, function: Any, locals: Any = None, targetoptions: Any = None) -> None:
        super().__init__(function, {}, targetoptions)
        # Numba raises when no cache folder is writable. Each process then compiles for itself.
        with contextlib.suppress(RuntimeError):
            self._cache = _CalleeAwareCache(function)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """Kernels call a twin that has no wrapper for Python, and so compiles sooner."""
        self._twin = CPUDispatcher(
            self.py_func, {}, self.targetoptions | {"no_cpython_wrapper": True}
        )
        return self._twin._numba_type_


class _CalleeAwareCache(FunctionCache):
    """Numba's cache, which by itself would miss an edit to a callee in another file."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba compares an index's version before it reads the rest, whose classes may be gone.
        module = sys.modules[self._py_func.__module__]
        self._cache_file._version = numba.__version__, _source_digest(module)
        return super().load_overload(signature, context)


@functools.cache
def _source_digest(module: ModuleType) -> str:
    """Hash a module's source, this file, and the source of every kernel that the module imports."""
    compiled = _Kernel, type(simd.load)
    callees = {value.__module__ for value in vars(module).values() if isinstance(value, compiled)}
    digest = hashlib.sha256()
    for part in (module, simd, sys.modules[__name__]):
        digest.update(Path(inspect.getfile(part)).read_bytes())
    for name in sorted(callees - {module.__name__}):
        digest.update(_source_digest(sys.modules[name]).encode())
    return digest.hexdigest()
