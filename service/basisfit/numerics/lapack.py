"""The LAPACK routines that numpy lacks. scipy's wrappers hold the GIL, so a large call would stall the server."""

import ctypes
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from basisfit.numerics.compiled import Floats


def cholesky(matrix: Floats) -> bool:
    """Overwrites the lower triangle of a C-ordered matrix with C, where CC' is that matrix. False if there is none."""
    return not _call("dpotrf", b"U", len(matrix), matrix, len(matrix))


def invert_lower(matrix: Floats) -> None:
    """In place, for a C-ordered matrix."""
    _call("dtrtri", b"U", b"N", len(matrix), matrix, len(matrix))


def pivot_order(tall: Floats) -> list[int]:
    """The rows, starting with those that Gaussian elimination takes as pivots."""
    (rows, size), swaps = tall.shape, np.empty(tall.shape[1], np.intc)
    _call("dgetrf", rows, size, np.array(tall, order="F"), rows, swaps)
    order = list(range(rows))
    for row, other in enumerate((swaps - 1).tolist()):
        order[row], order[other] = order[other], order[row]
    return order


def jacobi_svd(tall: Floats) -> tuple[Floats, Floats, Floats]:
    """U, the singular values and V. Their accuracy does not depend on the lengths of the rows and columns."""
    rows, size = tall.shape
    values, left, right = np.empty(size), np.empty((rows, size), order="F"), np.empty((size, size), order="F")
    work, counts = np.empty(2 * rows + 70 * size + 2 * size * size), np.empty(rows + 3 * size + 3, np.intc)
    arrays = (np.array(tall, order="F"), rows, values, left, rows, right, size, work, len(work), counts)
    _call("dgejsv", b"F", b"U", b"V", b"N", b"N", b"N", rows, size, *arrays)
    return left, values * (work[0] / work[1]), right


def _call(name: str, *arguments: Any) -> int:
    """Passes each argument by reference, and returns INFO."""
    info = ctypes.c_int()
    pointers = [
        ctypes.byref(ctypes.c_int(value)) if type(value) is int else getattr(value, "ctypes", value)
        for value in arguments
    ]
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (len(pointers) + 1))(address)(*pointers, ctypes.byref(info))
    return info.value


def solve_lower(lower: Floats, vectors: Floats) -> None:
    """Overwrites each row v of `vectors` with C⁻¹v, for the lower triangle C. Both are C-ordered."""
    _call("dtrtrs", b"U", b"T", b"N", len(lower), len(vectors), lower, len(lower), vectors, len(lower))
