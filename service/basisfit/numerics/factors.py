"""Making and inverting triangular factors. Narrow ones go to our kernels, and wide ones to LAPACK's blocked code."""

from functools import reduce

import numpy as np

from basisfit.numerics import lapack, triangular
from basisfit.numerics.blas import serial_blas
from basisfit.numerics.compiled import Floats, Integers

WIDE = 150


def absorb(factors: Floats, block: Floats, bounds: Integers) -> None:
    """Updates each R so that R'R grows by the Gram matrix of its rows. See `triangular.absorb`."""
    if len(block) < WIDE or factors.shape[1] < len(block):
        triangular.absorb(factors, block, bounds)
        return
    for s in range(len(bounds) - 1):
        if _is_much(bounds[s + 1] - bounds[s], len(block)):
            lapack.update_factor(factors[s], block[:, bounds[s] : bounds[s + 1]], is_triangle=False)
        else:
            triangular.absorb(factors[s : s + 1], block, bounds[s : s + 2])


def _is_much(rows: int, size: int) -> bool:
    """The kernel stops once a few rows are used up, where LAPACK goes on through every column."""
    return 3 * rows > size


def merged(factors: Floats, others: Floats) -> Floats:
    """For two stacks of factors, those of the rows of both."""
    both, size = factors.copy(), factors.shape[1]
    if size < WIDE:
        triangular.absorb(both, np.ascontiguousarray(others.reshape(-1, size).T), np.arange(len(both) + 1) * size)
        return both
    for r, other in zip(both, others):
        if _is_much(len(rows := other.diagonal().nonzero()[0]), size):
            lapack.update_factor(r, other.T, is_triangle=True)
        else:
            triangular.absorb(r[None], other[rows].T.copy(), np.array([0, len(rows)]))
    return both


def pooled(factors: Floats) -> Floats:
    """That of the rows of a whole stack, as a stack of one."""
    size = factors.shape[1]
    return reduce(merged, factors[:, None]) if size >= WIDE else triangle_of(factors.reshape(-1, size))[None]


def triangle_of(rows: Floats) -> Floats:
    """R, with R'R the Gram matrix of the columns of `rows`."""
    r = np.zeros((1, rows.shape[1], rows.shape[1]))
    absorb(r, np.ascontiguousarray(rows.T), np.array([0, len(rows)]))
    return r[0]


def cholesky(grams: Floats) -> Floats:
    """R for each matrix, of which only the upper triangle is read. A failed pivot leaves a row of 0."""
    if grams.shape[1] >= WIDE:
        factors = np.triu(grams)
        with serial_blas():
            if all(lapack.cholesky(r, is_upper=True) for r in factors):
                return factors
    triangular.cholesky(factors := grams.copy())
    return factors


def invert(factors: Floats, size: int | None = None) -> Floats:
    """The inverse of each factor, or of its first `size` rows and columns. A singular one gives infinities or NaN."""
    size = factors.shape[1] if size is None else size
    if size < WIDE:
        triangular.invert(factors, inverses := np.zeros((len(factors), size, size)))
        return inverses
    inverses = factors[:, :size, :size].copy()
    with serial_blas():
        for s, inverse in enumerate(inverses):
            if triangular.repeats_last(factors, s, size):
                inverse[:] = inverses[s - 1]
            elif not lapack.invert(inverse, is_upper=True):
                inverse[:] = np.nan
    return inverses
