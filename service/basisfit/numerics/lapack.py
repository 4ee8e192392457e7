"""The LAPACK routines that numpy lacks. scipy's wrappers hold the GIL, so a large call would stall the server."""

import ctypes
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from basisfit.numerics.blas import serial_blas
from basisfit.numerics.compiled import Floats


def cholesky(matrix: Floats, *, is_upper: bool) -> bool:
    """Overwrites one triangle of a C-ordered matrix with its factor. False if there is none."""
    return not _call("dpotrf", b"L" if is_upper else b"U", len(matrix), matrix, len(matrix))


def invert(triangle: Floats, *, is_upper: bool) -> bool:
    """In place, for a C-ordered matrix. False if it is singular."""
    return not _call("dtrtri", b"L" if is_upper else b"U", b"N", len(triangle), triangle, len(triangle))


@serial_blas()
def update_factor(r: Floats, block: Floats, *, is_triangle: bool) -> None:
    """Overwrites R with that of [R; block'], keeping its diagonal positive. `is_triangle` says that block' is one."""
    (size, rows), columns, width = block.shape, r.T.copy(), 32
    arrays = (columns, size, block.copy(), rows, np.empty(width * size), width, np.empty(width * size))
    _call("dtpqrt", rows, size, size * is_triangle, width, *arrays)
    np.multiply(columns.T, np.copysign(1.0, columns.diagonal())[:, None], out=r)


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
