"""How the loops over text are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Indices = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])

_compile: Any = partial(njit, cache=True, nogil=True, error_model="numpy")


def kernel(function: Function) -> Function:
    """It makes no array, so references need no counting."""
    return _compile(forceinline=True, _nrt=False)(function)


def allocating_kernel(function: Function) -> Function:
    return _compile(_nrt=True)(function)


def read_only(text: Bytes) -> Bytes:
    """A kernel that was given both kinds of array would be compiled twice."""
    if text.flags.writeable:
        text = text.view()
        text.flags.writeable = False
    return text


@kernel
def at(text: Bytes, position: int) -> int:
    """Unsigned, an index is not tested for counting from the end."""
    return text[np.uint64(position)]
