"""How inner loops are compiled, and the two that all others use."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit, types
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

EPSILON = 2.0**-53


class _QuickCache(FunctionCache):
    """numba's own first sets up the whole compiler, which takes a fifth of a second and which loading does not need."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)  # type: ignore[no-untyped-call]


def _compile(function: Any, **options: Any) -> Any:
    usual: Any = {"nogil": True, "error_model": "numpy", "fastmath": False, "forceinline": False, "_nrt": False}
    dispatcher = njit(**usual | options)(function)
    dispatcher._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
    return dispatcher


def kernel(function: Function) -> Function:
    """Compiled with every operation rounded as written, and without counting references, which makes slices free.

    It must not make an array, nor take one from a kernel that does.
    """
    return _compile(function)


def allocating_kernel(function: Function) -> Function:
    """One that may make arrays. Each slice then costs as much as a short loop, so its inner loops belong elsewhere."""
    return _compile(function, _nrt=True)


def column_kernel(function: Function) -> Function:
    """For a function of a caller's column, a table of integers and an index. Any layout of column will do."""
    dispatcher = _compile(function)
    for number in (types.float64, types.float32):
        column = types.Array(number, 1, "A", readonly=True, aligned=False)
        dispatcher.compile((column, types.int64[:, ::1], types.int64))
    dispatcher.disable_compile()
    return dispatcher


def inlined_kernel(function: Function) -> Function:
    """Compiled afresh into each kernel that calls it, so that constant arguments shape its loops."""
    return _compile(function, forceinline=True)


def summing_kernel(function: Function) -> Function:
    """Compiled with leave to reorder sums, which lets them use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


@summing_kernel
def dot(left: Floats, right: Floats) -> float:
    """Over the length of `left`."""
    total = 0.0
    for n in range(len(left)):
        total += left[n] * right[n]
    return total


@summing_kernel
def subtract_multiple(target: Floats, multiple: float, source: Floats) -> None:
    """target -= multiple * source, over the length of `target`."""
    for n in range(len(target)):
        target[n] -= multiple * source[n]


@kernel
def copy(target: Floats, source: Floats) -> None:
    """Over the length of `target`. numba's slice assignment is slow to compile and to run."""
    for n in range(len(target)):
        target[n] = source[n]
