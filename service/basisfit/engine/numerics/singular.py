"""Singular values that stay accurate when columns differ hugely in length."""

import math

import numpy as np

from basisfit.engine.numerics.compiled import EPSILON, Floats, allocating_kernel, dot, kernel
from basisfit.engine.numerics.graded import swap
from basisfit.engine.numerics.lapack import jacobi_svd
from basisfit.engine.numerics.triangular import SMALL, UNDERFLOW, column_lengths

GRADED = 1e4  # the ratio of column lengths from which an ordinary SVD loses the small singular values


def orthogonalize(vectors: Floats, cancellation: float = 1.0) -> tuple[Floats, Floats]:
    """For each matrix A (g, k, n), an orthogonal U such that UA has orthogonal rows: the pair UA, U.

    This is the SVD, with the singular values left in the rows, in no particular order. `cancellation` tells how
    far the entries of a row fall in size.
    """
    if vectors.shape[1] <= SMALL:
        return _jacobi_pairs(vectors)
    images, axes = np.empty(vectors.shape), np.empty((len(vectors), vectors.shape[1], vectors.shape[1]))
    for s, matrix in enumerate(np.where(np.isfinite(vectors), vectors, 0).mT):
        images[s].T[:], axes[s].T[:] = _orthogonalize_large(matrix, cancellation > GRADED or _is_graded(matrix))
    return images, axes


def singular_values(matrix: Floats) -> Floats:
    """One for each column of a square matrix, largest first."""
    if len(matrix) <= SMALL:
        return _jacobi_values(matrix)
    if not _is_graded(matrix):
        return np.linalg.svdvals(matrix)
    return np.sort(np.linalg.norm(orthogonalize(matrix.T[None])[0][0], axis=1))[::-1]


def _jacobi_pairs(matrices: Floats) -> tuple[Floats, Floats]:
    count, size, rows = matrices.shape
    vectors = np.empty((count, size, rows + size))
    vectors[..., :rows], vectors[..., rows:] = matrices, np.eye(size)
    _jacobi(vectors, rows)
    return vectors[..., :rows], vectors[..., rows:]


def _is_graded(matrix: Floats) -> bool:
    lengths = [length for length in column_lengths(np.ascontiguousarray(matrix)[None])[0].tolist() if length > 0]
    return bool(lengths) and max(lengths) > GRADED * min(lengths)


def _orthogonalize_large(matrix: Floats, is_graded: bool) -> tuple[Floats, Floats]:
    size = matrix.shape[1]
    images, used = np.zeros(matrix.shape), np.flatnonzero(matrix.any(axis=1))
    if is_graded:
        left, values, right = jacobi_svd(np.vstack([matrix[used], np.zeros((max(size - len(used), 0), size))]))
        images[used] = left[: len(used)] * values
        return images, right
    left, values, right = np.linalg.svd(matrix[used], full_matrices=len(used) < size)
    images[used, : len(values)] = left * values
    return images, right.T


@allocating_kernel
def _jacobi_values(matrix: Floats) -> Floats:
    size = len(matrix)
    vectors, values = np.empty((1, size, size)), np.empty(size)
    for i in range(size):
        for j in range(size):
            vectors[0, i, j] = matrix[j, i]
    _jacobi(vectors, size)
    for i in range(size):  # an insertion sort
        value, place = math.sqrt(dot(vectors[0, i], vectors[0, i])), i
        while place and values[place - 1] < value:
            values[place], place = values[place - 1], place - 1
        values[place] = value
    return values


@kernel
def _jacobi(vectors: Floats, length: int) -> None:
    """Rotates pairs of rows of each matrix until their first `length` entries are all orthogonal (Hestenes)."""
    for a in vectors:
        # With the longest first, a short row is rid of them before it meets its equals, which keeps its small entries.
        for i in range(len(a)):
            for j in range(i, 0, -1):
                if not dot(a[j, :length], a[j]) > dot(a[j - 1, :length], a[j - 1]):
                    break
                swap(a[j], a[j - 1])
        for _ in range(60):
            settled = True
            for i in range(len(a)):
                for j in range(i):
                    first = second = cross = 0.0
                    for n in range(length):
                        first, second, cross = first + a[i, n] ** 2, second + a[j, n] ** 2, cross + a[i, n] * a[j, n]
                    limit = 8 * EPSILON * math.sqrt(first) * math.sqrt(second)
                    if abs(cross) > limit and min(first, second) > UNDERFLOW:
                        settled = False
                        slant = (second - first) / (2 * cross)
                        radius = math.sqrt(1 + slant * slant) if abs(slant) < 1e100 else abs(slant)
                        tangent = math.copysign(1 / (abs(slant) + radius), slant)
                        cosine = 1 / math.sqrt(1 + tangent * tangent)
                        sine = cosine * tangent
                        for n in range(a.shape[1]):
                            a[i, n], a[j, n] = cosine * a[i, n] - sine * a[j, n], sine * a[i, n] + cosine * a[j, n]
            if settled:
                break
